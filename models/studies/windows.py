"""Cuts the pre-network's 15x20 grey windows out of labelled pictures."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from ...detector.cascade.candidates import COLUMNS, HEIGHT, WIDTH, X, Y, corners
from ...detector.cascade.pyramid import FACE_HEIGHT, FACE_SIZE, FACE_WIDTH, STRIDE, WINDOW_HEIGHT, WINDOW_WIDTH
from ...errors import DataError
from ..datasets.coco import LabelledImage, read_coco
from ..training.examples import BACKGROUND
from ..training.matching import identify_among

PIXELS = WINDOW_WIDTH * WINDOW_HEIGHT
MID_GREY, DEVIATION = 128, 40  # what a window's mean and standard deviation become
MIN_FACE = 20
# A face's own window and its neighbours in a pyramid: shifts across and down, in window pixels, and a zoom.
NEARBY = list(itertools.product(*[(-STRIDE, 0, STRIDE)] * 2, (0.8, 1, 1.25)))
_MOST_TILT = np.tan(np.radians(20))
_NOISE_FLOOR = 4  # added to a window's deviation, so that a blank wall's noise is not blown up
_TRIES_PER_FACE = 3  # for background, since some random boxes land on a face


class Windows(NamedTuple):
    """Rows of 300 bytes, evened out for brightness and contrast."""

    pixels: np.ndarray
    is_face: np.ndarray


class Sets(NamedTuple):
    learning: Windows
    validation: Windows
    test: Windows


def cut_sets(folders: Sequence[Path], count: int, rng: np.random.Generator) -> Sets:
    """Three sets of `count` faces and as many non-faces. No picture gives windows to two of them."""
    by_path = {image.path.resolve(): image for folder in sorted(folders) for image in read_coco(folder)}
    images = list(by_path.values())
    usable = sum(_usable(image).sum() for image in images)
    if usable < 3 * count:
        raise DataError(f"the study needs {3 * count} upright faces at least {MIN_FACE} px wide; the data has {usable}")
    shuffled = (images[index] for index in rng.permutation(len(images)))
    with tqdm(total=3 * count, desc="cutting windows", unit="face", disable=None) as progress:
        return Sets(*(_fill(shuffled, count, rng, progress) for _ in Sets._fields))


def cut_scan(folder: Path, tries: int, rng: np.random.Generator) -> Windows:
    """The NEARBY windows of each face in turn, then the background among `tries` random windows.

    Another set draws its boxes in another way, so a face counts as found if any window near it passes, as in a scan.
    """
    images = read_coco(folder)
    faces, background = [], []
    for image in images:
        grey = cv2.cvtColor(image.read(), cv2.COLOR_BGR2GRAY)
        for x, y, step in _places(image.boxes[_wide_enough(image)]):
            faces += [_window(grey, x + i * step, y + j * step, step * zoom) for i, j, zoom in NEARBY]
        background += _background(image, grey, tries // len(images) + 1, rng)
    if not (faces and background):
        raise DataError(f"{folder} needs both background and faces at least {MIN_FACE} px wide")
    return _labelled(faces, background)


def _fill(images: Iterator[LabelledImage], count: int, rng: np.random.Generator, progress: tqdm) -> Windows:
    faces: list[np.ndarray] = []
    background: list[np.ndarray] = []
    for image in images:
        grey = cv2.cvtColor(image.read(), cv2.COLOR_BGR2GRAY)
        places = _places(image.boxes[_usable(image)])[: count - len(faces)]
        faces += [_window(grey, *place) for place in places]
        background += _background(image, grey, _TRIES_PER_FACE * max(len(places), 1), rng)
        progress.update(len(places))
        if min(len(faces), len(background)) >= count:
            return _labelled(faces, [background[index] for index in rng.permutation(len(background))[:count]])
    raise DataError(f"too few pictures for three separate sets of {count} faces and {count} non-faces")


def _wide_enough(image: LabelledImage) -> np.ndarray:
    return image.boxes[:, 2] - image.boxes[:, 0] >= MIN_FACE


def _usable(image: LabelledImage) -> np.ndarray:
    """The paper's faces are front views and turned ones. Where landmarks tell, leave out profiles and tilted heads."""
    left_eye, right_eye, nose = image.landmarks.swapaxes(0, 1)[:3]
    tilted = abs(right_eye[:, 1] - left_eye[:, 1]) > _MOST_TILT * (right_eye[:, 0] - left_eye[:, 0])
    profile = (nose[:, 0] < left_eye[:, 0]) | (nose[:, 0] > right_eye[:, 0])
    return _wide_enough(image) & ~tilted & ~profile


def _places(boxes: np.ndarray) -> list[list[float]]:
    """For each box, its centre and the picture's pixels to a pixel of its window."""
    sizes = boxes[:, 2:] - boxes[:, :2]
    return np.column_stack([boxes[:, :2] + sizes / 2, np.sqrt(sizes.prod(axis=1)) / FACE_SIZE]).tolist()


def _background(image: LabelledImage, grey: np.ndarray, tries: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Those of `tries` random windows that touch no label, with sizes as common as they are in a pyramid."""
    boxes = np.zeros((tries, COLUMNS), np.float32)
    boxes[:, Y], boxes[:, X] = rng.uniform(0, grey.shape, (tries, 2)).T
    boxes[:, WIDTH] = np.minimum(MIN_FACE / np.sqrt(1 - rng.random(tries)), min(grey.shape))
    boxes[:, HEIGHT] = boxes[:, WIDTH] * FACE_HEIGHT / FACE_WIDTH
    clear = boxes[identify_among(boxes, image.boxes, image.ignored) == BACKGROUND]
    return [_window(grey, *place) for place in _places(corners(clear))]


def _window(grey: np.ndarray, x: float, y: float, step: float) -> np.ndarray:
    step = min(step, max(grey.shape) / WINDOW_WIDTH * 2)  # a wild label must not ask for a huge patch
    size = max(round(WINDOW_WIDTH * step), 1), max(round(WINDOW_HEIGHT * step), 1)
    shift = np.array([[1, 0, -round(x - size[0] / 2)], [0, 1, -round(y - size[1] / 2)]], float)
    patch = cv2.warpAffine(grey, shift, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    window = cv2.resize(patch, (WINDOW_WIDTH, WINDOW_HEIGHT), interpolation=cv2.INTER_AREA)
    mean, deviation = (value.item() for value in cv2.meanStdDev(window))
    gain = DEVIATION / (deviation + _NOISE_FLOOR)
    return cv2.addWeighted(window, gain, window, 0, MID_GREY - mean * gain).ravel()


def _labelled(faces: list[np.ndarray], background: list[np.ndarray]) -> Windows:
    return Windows(np.array(faces + background), np.arange(len(faces) + len(background)) < len(faces))
