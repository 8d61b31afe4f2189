"""Turns the cascade's candidates into `Faces`."""

import numpy as np

from .cascade.candidates import LANDMARKS, LOGIT, WIDTH, X, landmark_roll
from .faces import Faces
from .simd import kernel


def as_faces(candidates: np.ndarray, frame: np.ndarray, min_score: float, ids: np.ndarray | None = None) -> Faces:
    """The candidates that reach `min_score` and show in the frame."""
    return unpack(candidates, frame, min_score, ids)[0]


def unpack(
    candidates: np.ndarray, frame: np.ndarray, min_score: float, ids: np.ndarray | None = None
) -> tuple[Faces, np.ndarray]:
    """`as_faces`, and the row that each face came from."""
    boxes, scores, landmarks, angles, rows = _unpack(candidates, frame.shape[1], frame.shape[0], min_score)
    return Faces(boxes, scores, landmarks, None if ids is None else ids[rows], angles), rows


@kernel
def _unpack(candidates: np.ndarray, width: int, height: int, min_score: float) -> tuple[np.ndarray, ...]:
    most, count = len(candidates), 0
    boxes, scores, angles = np.empty((most, 4), np.float32), np.empty(most, np.float32), np.empty(most, np.float32)
    landmarks, rows = np.empty((most, 5, 2), np.float32), np.empty(most, np.int64)
    for row in range(most):
        scores[count], rows[count] = 1 / (1 + np.exp(-candidates[row, LOGIT])), row
        angles[count] = np.degrees(landmark_roll(candidates, row))
        for axis, limit in enumerate((width, height)):
            centre, half = candidates[row, X + axis], candidates[row, WIDTH + axis] / 2
            boxes[count, axis], boxes[count, axis + 2] = max(centre - half, 0), min(centre + half, limit)
            for point in range(5):
                landmarks[count, point, axis] = candidates[row, LANDMARKS + 2 * point + axis]
        count += scores[count] >= min_score and boxes[count, 0] < boxes[count, 2] and boxes[count, 1] < boxes[count, 3]
    return boxes[:count], scores[:count], landmarks[:count], angles[:count], rows[:count]
