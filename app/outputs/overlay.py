"""What is painted on a frame on its way out."""

from collections.abc import Callable

import numpy as np

from ...detector.canvas import Canvas, Plane
from ...detector.drawing import draw_faces, mark_size
from ..result import Result

# A writer may skip it for a frame with neither faces nor masks.
Paint = Callable[[Canvas, Result], None]

_WHITE = (255, 255, 255)
_SURVIVOR = (60, 60, 255)


def paint_faces(canvas: Canvas, result: Result) -> None:
    draw_faces(canvas, result.faces)


def paint_nothing(canvas: Canvas, result: Result) -> None:
    """For frames that are to be written as they are."""


def painted(result: Result, paint: Paint) -> np.ndarray:
    copy = result.frame.image.copy()
    paint(Canvas(Plane(copy)), result)
    return copy


def draw_survivors(canvas: Canvas, boxes: np.ndarray) -> None:
    for box in boxes:
        canvas.box(box, _SURVIVOR, 1)


def draw_status(canvas: Canvas, text: str) -> None:
    canvas.label(text, (0, canvas.height), 18 * mark_size(canvas), _WHITE)
