"""Asks more of a small face that stands alone in a large frame.

False boxes grow with the number of places searched, and faces do not: twelve megapixels of foliage offer a hundred
thousand places for a tiny face, and most such pictures hold none. Where some faces of a size are found, others are
likely, so a crowd loses nothing.
"""

import numpy as np

from ..simd import inlined, kernel
from .candidates import LOGIT, face_size

_FREE_PLACES = 2000  # for each face, that cost nothing: a 20 px face in a frame of one megapixel
_MOST_PENALTY = 4.0
_SIZE_BINS = 32  # of half an octave


@kernel
def penalise_lone_faces(faces: np.ndarray, known: np.ndarray, frame_area: int, weight: float) -> bool:
    """Lower the logits of `faces` in place, and return whether any changed. `known` are others in the same frame."""
    company = np.zeros(_SIZE_BINS + 2)
    for group in (faces, known):
        for row in range(len(group)):
            company[_size_bin(group, row)] += _sureness(group, row)
    changed = False
    for row in range(len(faces)):
        size = _size_bin(faces, row)
        others = company[size - 1] + company[size] + company[size + 1] - _sureness(faces, row)
        places = frame_area / face_size(faces, row) ** 2 / (1 + others)
        if places > _FREE_PLACES:
            faces[row, LOGIT] -= weight * min(np.log(places / _FREE_PLACES), _MOST_PENALTY)
            changed = True
    return changed


@inlined
def _size_bin(faces: np.ndarray, row: int) -> int:
    return min(max(int(2 * np.log2(face_size(faces, row))), 1), _SIZE_BINS)


@inlined
def _sureness(faces: np.ndarray, row: int) -> float:
    """Nothing up to a score of a half, so that false boxes do not vouch for one another."""
    return min(max(faces[row, LOGIT] / 3, 0.0), 1.0)
