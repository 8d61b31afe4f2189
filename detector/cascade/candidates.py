"""Candidates are the rows of a float32 array that the stages hand on. This names its columns and measures its boxes."""

import numpy as np

from ..simd import LANES, inlined

# ANGLE is the face's roll, in radians clockwise. X and Y are the centre of an upright box, whatever the angle.
# Five x, y pairs start at LANDMARKS, in the order that they would have if the face were upright.
ANGLE, LOGIT, X, Y, WIDTH, HEIGHT, LANDMARKS = range(7)
COLUMNS = LANES
LEFT_EYE, RIGHT_EYE, NOSE, LEFT_MOUTH, RIGHT_MOUTH = range(LANDMARKS, COLUMNS, 2)
QUARTER_TURN = np.pi / 2


@inlined
def face_size(candidates: np.ndarray, row: int) -> float:
    return np.sqrt(candidates[row, WIDTH] * candidates[row, HEIGHT])


@inlined
def landmark_roll(rows: np.ndarray, row: int) -> float:
    """The angle that the landmarks show: of the lines across the eyes and mouth, and of those from one to the other."""
    x, y = rows[row], rows[row, 1:]
    across_x = x[RIGHT_EYE] - x[LEFT_EYE] + x[RIGHT_MOUTH] - x[LEFT_MOUTH]
    across_y = y[RIGHT_EYE] - y[LEFT_EYE] + y[RIGHT_MOUTH] - y[LEFT_MOUTH]
    down_x = x[LEFT_MOUTH] - x[LEFT_EYE] + x[RIGHT_MOUTH] - x[RIGHT_EYE]
    down_y = y[LEFT_MOUTH] - y[LEFT_EYE] + y[RIGHT_MOUTH] - y[RIGHT_EYE]
    return np.arctan2(across_y - down_x, across_x + down_y)


@inlined
def angle_between(first: float, second: float) -> float:
    """From 0 to pi."""
    difference = first - second
    return abs(difference - 2 * np.pi * np.rint(difference * (0.5 / np.pi)))


@inlined
def overlap(first: np.ndarray, i: int, second: np.ndarray, j: int) -> tuple[float, float]:
    """The area that two boxes share: over their union, and over the smaller of them."""
    shared = 1.0
    for centre, length in ((X, WIDTH), (Y, HEIGHT)):
        span = (first[i, length] + second[j, length]) / 2 - abs(first[i, centre] - second[j, centre])
        shared *= max(min(span, first[i, length], second[j, length]), 0.0)
    areas = first[i, WIDTH] * first[i, HEIGHT], second[j, WIDTH] * second[j, HEIGHT]
    return shared / (areas[0] + areas[1] - shared), shared / min(areas[0], areas[1])


def corners(candidates: np.ndarray) -> np.ndarray:
    """(N, 4) boxes as x1, y1, x2, y2."""
    centres, halves = candidates[:, X : Y + 1], candidates[:, WIDTH : HEIGHT + 1] / 2
    return np.hstack([centres - halves, centres + halves])
