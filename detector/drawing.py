"""How faces are marked on a picture."""

import os
from typing import TYPE_CHECKING, overload

import numpy as np

from .faces import Face, Faces

if TYPE_CHECKING:
    from PIL import Image

    from .canvas import Canvas, Colour
    from .frames import ImageLike

# All light enough to carry dark text.
_PALETTE = ((0, 200, 255), (255, 200, 80), (120, 230, 90), (200, 130, 255), (70, 150, 255), (240, 240, 120))
_UNKNOWN = (200, 200, 200)
_POSE_DOTS = 6


@overload
def draw(image: np.ndarray | str | os.PathLike[str], faces: Faces, *, rgb: bool = False) -> np.ndarray: ...
@overload
def draw(image: "Image.Image", faces: Faces, *, rgb: bool = False) -> "Image.Image": ...
def draw(image: "ImageLike", faces: Faces, *, rgb: bool = False) -> "np.ndarray | Image.Image":
    """A copy of an image, which is anything that `detect` takes, with each face's box, landmarks and ID on it.

    Faces that have a person or a pose show those too.

    A PIL image gives an RGB one, and a path a BGR array. An array keeps its order of colours and its alpha, and a
    grey one gains colour.
    """
    # These bring OpenCV and Numba, which not every user of this file needs.
    from .canvas import Canvas, Plane
    from .frames import as_frame

    plain = as_frame(image, rgb)
    marked = plain.copy()
    draw_faces(Canvas(Plane(marked)), faces)
    if isinstance(image, str | os.PathLike):
        return marked
    if not isinstance(image, np.ndarray):
        from PIL import Image

        return Image.fromarray(marked[..., ::-1])
    colours = marked[..., ::-1] if rgb else marked
    if image.shape[2:] == (4,):
        colours = np.dstack([colours, np.where((marked != plain).any(axis=2), np.uint8(255), image[..., 3])])
    return np.ascontiguousarray(colours)


def draw_faces(canvas: "Canvas", faces: Faces) -> None:
    unit = mark_size(canvas)
    for face in faces:
        colour, (left, top, right, _) = colour_of(face.id if face.person is None else face.person), face.box
        canvas.box(face.box, colour, 2 * unit)
        for landmark in face.landmarks:
            canvas.dot(landmark, min(2 * unit, (right - left) / 40), colour)
        if face.pose is not None:
            _draw_pose(canvas, face, face.pose, colour, unit)
        if face.id is not None:
            text = str(face.id) if face.person is None else f"P{face.person or '?'} ({face.id})"
            canvas.label(text, (left - unit, top - unit), 20 * unit, colour)


def _draw_pose(canvas: "Canvas", face: Face, pose: np.ndarray, colour: "Colour", unit: float) -> None:
    """The angles under the box, and dots that grow from the nose in the direction that it points."""
    left, _, right, bottom = face.box
    canvas.label(" ".join(f"{round(angle):+}" for angle in pose), (left - unit, bottom + 17 * unit), 16 * unit, colour)
    yaw, pitch, roll = np.radians(pose)
    ray = complex(np.sin(yaw) * np.cos(pitch), np.sin(pitch)) * np.exp(1j * roll) * (right - left)
    for share in np.linspace(0, 1, _POSE_DOTS + 1)[1:]:
        radius = min(2 * unit, (right - left) / 40) * (1 + share)
        canvas.dot(face.landmarks[2] + share * np.array([ray.real, ray.imag]), radius, colour)


def colour_of(number: int | None) -> "Colour":
    """Of a track or a person. Person 0, who is not known yet, is grey."""
    return _UNKNOWN if number == 0 else _PALETTE[((number or 1) - 1) % len(_PALETTE)]


def mark_size(canvas: "Canvas") -> float:
    """Marks grow with the frame, so that they look the same when it is fitted to a screen."""
    return max(1, min(canvas.width, canvas.height) / 540)
