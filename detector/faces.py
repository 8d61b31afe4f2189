"""What a detector or tracker returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Face(NamedTuple):
    """One row of `Faces`."""

    box: np.ndarray
    score: float
    landmarks: np.ndarray
    id: int | None


@dataclass(frozen=True, slots=True, eq=False)
class Faces:
    """The faces in one frame, as read-only arrays in the frame's pixels.

    Attributes:
        boxes: (N, 4) x1, y1, x2, y2, clipped to the frame.
        scores: (N,) from 0 to 1.
        landmarks: (N, 5, 2) the eyes, the nose tip and the mouth corners, left in the image first.
        ids: (N,) from a tracker, and None from a detector.
    """

    boxes: np.ndarray
    scores: np.ndarray
    landmarks: np.ndarray
    ids: np.ndarray | None = None

    def __post_init__(self) -> None:
        for array in (self.boxes, self.scores, self.landmarks, self.ids):
            if array is not None:
                array.setflags(write=False)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: int) -> Face:
        face_id = None if self.ids is None else int(self.ids[index])
        return Face(self.boxes[index], float(self.scores[index]), self.landmarks[index], face_id)

    def __iter__(self) -> Iterator[Face]:
        return (self[index] for index in range(len(self)))
