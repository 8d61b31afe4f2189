"""What is hidden in one frame, and how a face becomes the oval around its head."""

import math
from typing import NamedTuple

import numpy as np

from ...detector.faces import Face
from ..sources.frame import Frame

# A face that scores this much is probably real.
SURE = 0.5
_FACE_SHAPE = 1.3  # the usual height over width
_CUT_OFF = 0.15  # of a face's size, that is taken to lie beyond an edge of the frame that it touches


class HeadShape(NamedTuple):
    """The oval, in widths and heights of the face. One of 1.41 by 1.41 would just hold the corners of its box."""

    width: float = 1.32
    height: float = 1.36
    rise: float = 0.05  # towards the hair
    behind: float = 0.15  # more width in profile, for the back of the head
    doubt: float = 0.25  # more of both for a face that scores 0, since its box fits less well
    pixels: float = 4.0  # more of both, for the same reason, in pixels


HEAD = HeadShape()
# A photograph has one chance, with no other frames to refine a box.
PHOTO_HEAD = HeadShape(width=1.5, height=1.5, doubt=0.4, pixels=8.0)
_PROFILE = 0.3  # how far the nose is from the middle in profile, in widths


class Mask(NamedTuple):
    """The area to hide.

    Attributes:
        id: of its tracklet.
        box: x1, y1, x2, y2. It may reach outside the frame, so that a head at the edge is blurred as hard as any.
        score: that of the face, and 0 where none was seen and the mask stands on the frames around.
        slant: None for the whole box. Else the mask is the oval that touches the box's sides, and this is the
            correlation of x and y within it. Unlike an angle, it stays the same when the picture is stretched.
        certain: whose face it is, is not in doubt.
        person: the code of the tracklet's person, if it has one.
        faint: its whole track scored less than `SURE`.
    """

    id: int
    box: np.ndarray
    score: float = 0.0
    slant: float | None = None
    certain: bool = False
    person: str = ""
    faint: bool = False

    @property
    def pixel_box(self) -> list[float]:
        """The box grown to whole pixels, so that a track file gives back exactly what was hidden."""
        left, top, right, bottom = self.box.astype(np.float32).tolist()
        return [float(edge) for edge in (math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))]

    @property
    def face(self) -> "Mask":
        """About the face alone, without the hair and the margin."""
        return self.scaled(1 / HEAD.width)

    def scaled(self, factor: float) -> "Mask":
        return self._replace(box=scaled(np.array(self.pixel_box), factor))


def head_mask(number: int, face: Face, frame: Frame, shape: HeadShape = HEAD) -> Mask:
    """An oval along the face's angle."""
    aspect = float(frame.pixel_aspect)
    left, top, right, bottom = _uncut(face.box.tolist(), frame.image.shape, aspect)
    x, y = (left + right) / 2 * aspect, (top + bottom) / 2
    angle = math.radians(face.angle or 0)
    cos, sin = math.cos(angle), math.sin(angle)
    width, height = _own_size((right - left) * aspect, bottom - top, angle)

    nose_x, nose_y = face.landmarks[2].tolist()
    turn = min(max(((nose_x * aspect - x) * cos + (nose_y - y) * sin) / (_PROFILE * width), -1), 1)
    across, down = -turn * shape.behind * width / 2, -shape.rise * height
    x, y = x + across * cos - down * sin, y + across * sin + down * cos
    doubt = shape.doubt * (1 - face.score)
    a = (width * (shape.width + shape.behind * abs(turn) + doubt) + shape.pixels) / 2
    b = (height * (shape.height + doubt) + shape.pixels) / 2

    reach_x, reach_y = math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos)
    box = np.array([(x - reach_x) / aspect, y - reach_y, (x + reach_x) / aspect, y + reach_y])
    return Mask(number, box, face.score, round((a * a - b * b) * sin * cos / (reach_x * reach_y), 2) + 0.0)


def _uncut(box: list[float], shape: tuple[int, ...], aspect: float) -> tuple[float, float, float, float]:
    """A face's box as it might be had the frame's edges not cut it short."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    more_x = max(height / aspect / _FACE_SHAPE - width, _CUT_OFF * width)
    more_y = max(width * aspect * _FACE_SHAPE - height, _CUT_OFF * height)
    return (
        left - more_x * (left < 1),
        top - more_y * (top < 1),
        right + more_x * (right > shape[1] - 1),
        bottom + more_y * (bottom > shape[0] - 1),
    )


def _own_size(width: float, height: float, angle: float) -> tuple[float, float]:
    """The size of a face along its own axes. Near a diagonal its upright box does not tell the shape, so assume it."""
    total = width**2 + height**2
    usual = total * (1 - _FACE_SHAPE**2) / (1 + _FACE_SHAPE**2)
    difference = math.cos(2 * angle) * (width**2 - height**2) + math.sin(2 * angle) ** 2 * usual
    width, height = (math.sqrt(max(total + sign * difference, 0) / 2) for sign in (1, -1))
    return max(width, height / _FACE_SHAPE), max(height, width * 1.15)


def scaled(box: np.ndarray, factor: float) -> np.ndarray:
    """About its centre."""
    spread = (box[2:] - box[:2]) * (factor - 1) / 2
    return box + np.concatenate([-spread, spread])


def shared_area(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (np.minimum(box[2:], others[..., 2:]) - np.maximum(box[:2], others[..., :2])).clip(0).prod(axis=-1)


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)


def overlap(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The area that a box shares with each of the others, as a part of the larger of the two."""
    return shared_area(box, others) / np.maximum(area(box), area(others))


def shows_in(box: np.ndarray, image: np.ndarray) -> bool:
    (left, top, right, bottom), (height, width) = box, image.shape[:2]
    return bool(left < width and top < height and right > 0 and bottom > 0)
