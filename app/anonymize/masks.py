"""What is hidden in one frame, and how a face's box becomes a head's."""

import math
from typing import NamedTuple

import numpy as np

from ...detector.faces import Face

# A face that scores this much is probably real.
SURE = 0.5
_FACE_SHAPE = 1.3  # the usual height over width
# In widths and heights of the face. In profile, the back of the head lies to one side of it.
_BESIDE, _BEHIND, _ABOVE, _BELOW = 0.3, 0.55, 0.5, 0.18
_PROFILE = 0.3  # how far the nose is then from the middle, in widths


class Mask(NamedTuple):
    """The area to hide.

    Attributes:
        box: x1, y1, x2, y2. It may reach outside the frame, so that a head at the edge is blurred as hard as any.
        score: that of the face, and 0 where none was seen and the mask stands on the frames around.
        certain: whose face it is, is not in doubt.
    """

    id: int
    box: np.ndarray
    score: float = 0.0
    certain: bool = False

    @property
    def pixel_box(self) -> list[float]:
        """The box grown to whole pixels, so that a track file gives back exactly what was hidden."""
        left, top, right, bottom = self.box.astype(np.float32).tolist()
        return [float(edge) for edge in (math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))]


def head_box(face: Face, pixel_aspect: float = 1.0) -> np.ndarray:
    """A box around the hair, ears and chin as well."""
    x1, y1, x2, y2 = face.box
    _, _, (nose_x, _), _, _ = face.landmarks
    width, height = x2 - x1, y2 - y1
    turn = np.clip((nose_x - (x1 + x2) / 2) / (_PROFILE * width), -1, 1)
    # The frame's edge may have cut the face short in either direction.
    shape = _FACE_SHAPE * pixel_aspect
    width, height = max(width, height / shape), max(height, width * shape)
    left, right = (_BESIDE + _BEHIND * max(side, 0) for side in (turn, -turn))
    return face.box + np.array([-left * width, -_ABOVE * height, right * width, _BELOW * height])


def overlap(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The area that a box shares with each of the others, as a part of the larger of the two."""
    shared = (np.minimum(box[2:], others[..., 2:]) - np.maximum(box[:2], others[..., :2])).clip(0).prod(axis=-1)
    return shared / np.maximum(np.prod(box[2:] - box[:2]), (others[..., 2:] - others[..., :2]).prod(axis=-1))


def shows_in(box: np.ndarray, image: np.ndarray) -> bool:
    (left, top, right, bottom), (height, width) = box, image.shape[:2]
    return bool(left < width and top < height and right > 0 and bottom > 0)
