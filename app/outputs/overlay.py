"""How tracked faces are shown."""

import numpy as np

from ...detector.faces import Faces
from .canvas import Canvas, Colour

# All light enough to carry dark text.
_PALETTE = ((0, 200, 255), (255, 200, 80), (120, 230, 90), (200, 130, 255), (70, 150, 255), (240, 240, 120))
_WHITE = (255, 255, 255)
_SURVIVOR = (60, 60, 255)


def colour_of(face_id: int | None) -> Colour:
    return _PALETTE[((face_id or 1) - 1) % len(_PALETTE)]


def draw_faces(canvas: Canvas, faces: Faces) -> None:
    unit = _unit(canvas)
    for face in faces:
        colour = colour_of(face.id)
        canvas.box(face.box, colour, 2 * unit)
        for landmark in face.landmarks:
            canvas.dot(landmark, min(2 * unit, (face.box[2] - face.box[0]) / 40), colour)
        if face.id is not None:
            canvas.label(str(face.id), face.box[:2] - unit, 20 * unit, colour)


def draw_survivors(canvas: Canvas, boxes: np.ndarray) -> None:
    for box in boxes:
        canvas.box(box, _SURVIVOR, 1)


def draw_status(canvas: Canvas, text: str) -> None:
    canvas.label(text, (0, canvas.height), 18 * _unit(canvas), _WHITE)


def _unit(canvas: Canvas) -> float:
    """Marks grow with the frame, so that they look the same when it is fitted to a screen."""
    return max(1, min(canvas.width, canvas.height) / 540)
