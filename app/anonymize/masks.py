"""What is hidden in one frame, and how a face's box becomes a head's."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...detector.faces import Face, Faces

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


def head_of(face: Face, pixel_aspect: float = 1.0) -> np.ndarray:
    """A box around the hair, ears and chin as well."""
    width, height = face.box[2:] - face.box[:2]
    turn = np.clip((face.landmarks[2, 0] - (face.box[0] + face.box[2]) / 2) / (_PROFILE * width), -1, 1)
    # The frame's edge may have cut the face short in either direction.
    shape = _FACE_SHAPE * pixel_aspect
    width, height = max(width, height / shape), max(height, width * shape)
    left, right = (_BESIDE + _BEHIND * max(side, 0) for side in (turn, -turn))
    return face.box + np.array([-left * width, -_ABOVE * height, right * width, _BELOW * height])


def shared_part(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The area that a box shares with each of the others, as a part of the larger of the two."""
    shared = (np.minimum(box[2:], others[..., 2:]) - np.maximum(box[:2], others[..., :2])).clip(0).prod(axis=-1)
    return shared / np.maximum(np.prod(box[2:] - box[:2]), (others[..., 2:] - others[..., :2]).prod(axis=-1))


def shows_in(box: np.ndarray, image: np.ndarray) -> bool:
    return bool(box[0] < image.shape[1] and box[1] < image.shape[0] and box[2] > 0 and box[3] > 0)


def as_faces(masks: Iterable[Mask]) -> Faces:
    """For the outputs. The boxes are whole pixels, so that a track file gives them back exactly."""
    rows = list(masks)
    boxes = np.array([mask.box for mask in rows], np.float32).reshape(-1, 4)
    return Faces(
        np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]),
        np.array([mask.score for mask in rows], np.float32),
        np.empty((len(rows), 0, 2), np.float32),
        np.array([mask.id for mask in rows], int),
    )
