"""A coarse colour sketch of someone's face, hair and chest, to tell them from the others in view.

It cannot recognise anyone, and it lives only as long as its track.
"""

import numpy as np

from ..cascade.candidates import ANGLE, X, Y, face_size
from ..cascade.crops import crop_angle, grid_pattern, luma, sample
from ..simd import LANES, WORD, clip, floats, inlined, ints, kernel, load, load_words, store, total

# In face sizes from the centre. Each part keeps well inside the outline, since the background changes.
_FACE = grid_pattern(np.linspace(-0.28, 0.28, 6), np.linspace(-0.42, 0.45, 8))
_HAIR = grid_pattern(np.linspace(-0.24, 0.24, 8), np.array([-0.68, -0.58]))
_CHEST = grid_pattern(np.linspace(-0.6, 0.6, 8), np.linspace(0.95, 1.55, 4))
_PATTERN = np.hstack([_FACE, _HAIR, _CHEST])
_FACE_POINTS, _POINTS = _FACE.shape[1], _PATTERN.shape[1]
APPEARANCE_SIZE = 3 * _POINTS

# The differences at which two points have nothing in common: in brightness against the face's, and in hue.
_SHADE_RANGE, _HUE_RANGE = 0.2, 0.16
_DARK = 8  # grey levels, below which ratios are noise


@kernel
def appearances_of(frame: np.ndarray, detections: np.ndarray) -> np.ndarray:
    """An appearance for each detection: three ratios for each point, so that the light's strength drops out."""
    appearances, crop = np.empty((len(detections), APPEARANCE_SIZE), np.float32), np.empty(_POINTS * WORD, np.uint8)
    pattern = _PATTERN.copy()  # a global is read-only, which would make Numba compile `sample` again
    bounds = (0, 0, frame.shape[1], frame.shape[0])
    for row in range(len(detections)):
        size, angle = np.float64(face_size(detections, row)), crop_angle(detections[row, ANGLE])
        cos, sin = size * np.cos(angle), size * np.sin(angle)
        centre = np.float64(detections[row, X]), np.float64(detections[row, Y])
        sample(frame, bounds, pattern, centre, (cos, -sin, sin, cos), crop, 0)
        face = ints(0)
        for i in range(0, _FACE_POINTS, LANES):
            face += luma(load_words(crop, i * WORD))
        for i in range(0, _POINTS, LANES):
            pixels, at = load_words(crop, i * WORD), row * APPEARANCE_SIZE + 3 * i
            grey, green = floats(luma(pixels)), pixels >> 8 & 255
            both = grey + total(face) / _FACE_POINTS + _DARK
            store(appearances, at, grey / both / _SHADE_RANGE)
            store(appearances, at + LANES, floats((pixels & 255) - green) / both / _HUE_RANGE)
            store(appearances, at + 2 * LANES, floats((pixels >> 16 & 255) - green) / both / _HUE_RANGE)
    return appearances


@inlined
def similarity(first: np.ndarray, second: np.ndarray) -> float:
    """From 0 to 1. No point can count against more than its share, so a part that is hidden does little harm."""
    shared = ints(0)
    for at in range(0, APPEARANCE_SIZE, 3 * LANES):
        agreement = floats(ints(1))
        for i in range(at, at + 3 * LANES, LANES):
            difference = load(first, i) - load(second, i)
            agreement -= clip(difference, 0 - difference, np.inf)
        shared += ints(clip(agreement, 0, 1) * 1024)
    return total(shared) / 1024 / _POINTS
