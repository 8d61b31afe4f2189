"""Tells which labelled face a candidate is, if any."""

import numpy as np

from ...detector.cascade.candidates import COLUMNS, HEIGHT, WIDTH, X, overlap
from ...detector.simd import kernel
from .examples import BACKGROUND
from .pages import Pages

UNDECIDED = -2
_MATCH, _TOUCH = 0.35, 0.2  # overlaps from which a box is a face's, and below which it is not


def identify(pages: Pages, page: int, candidates: np.ndarray) -> np.ndarray:
    """For each candidate, the index of its face, or BACKGROUND, or UNDECIDED."""
    faces = pages.faces_on(page)
    found = identify_among(candidates, pages.boxes[faces], pages.ignored_on(page))
    return np.where(found >= 0, found + faces.start, found)


def identify_among(candidates: np.ndarray, boxes: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """The same for the labels of any one picture."""
    return _identify(candidates, _as_candidates(boxes), _as_candidates(ignored))


def _as_candidates(boxes: np.ndarray) -> np.ndarray:
    candidates = np.zeros((len(boxes), COLUMNS), np.float32)
    candidates[:, X : HEIGHT + 1] = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
    return candidates


@kernel
def _identify(candidates: np.ndarray, faces: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    found = np.full(len(candidates), BACKGROUND)
    for row in range(len(candidates)):
        area = candidates[row, WIDTH] * candidates[row, HEIGHT]
        for region in range(len(ignored)):
            union, nested = overlap(candidates, row, ignored, region)
            if union >= _TOUCH or (nested >= 0.5 and area < ignored[region, WIDTH] * ignored[region, HEIGHT]):
                found[row] = UNDECIDED
        best = _TOUCH
        for face in range(len(faces)):
            union = overlap(candidates, row, faces, face)[0]
            if union >= best:
                best, found[row] = union, face if union >= _MATCH else UNDECIDED
    return found
