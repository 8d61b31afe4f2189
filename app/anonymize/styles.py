"""The ways to hide what is in a box."""

import math
from functools import partial

import cv2
import numpy as np

from facesieve.app.outputs.canvas import Canvas, Paint, Plane
from facesieve.faces import Faces

# Along a mask's longer side, whatever its size. About three of them span the face.
_CELLS = 7
_BLACK = (0, 0, 0)


def _area(plane: Plane, box: np.ndarray) -> np.ndarray:
    """Every pixel that the box touches."""
    limits = plane.pixels.shape[1::-1]
    left, top = np.floor(box[:2] * plane.scale).clip(0, limits).astype(int)
    right, bottom = np.ceil(box[2:] * plane.scale).clip(0, limits).astype(int)
    return plane.pixels[top:bottom, left:right]


def _coarsen(canvas: Canvas, masks: Faces, interpolation: int) -> None:
    """Only the mean of each cell is kept, so no filter can bring the detail back."""
    for box in masks.boxes:
        cell = float(max(box[2:] - box[:2])) / _CELLS
        for plane in canvas.planes:
            if (area := _area(plane, box)).size:
                size = area.shape[1::-1]
                grid = [max(1, math.floor(side / (cell * plane.scale) + 0.5)) for side in size]
                means = cv2.resize(area, grid, interpolation=cv2.INTER_AREA)
                area[:] = cv2.resize(means, size, interpolation=interpolation)


def _fill(canvas: Canvas, masks: Faces) -> None:
    for box in masks.boxes:
        for plane in canvas.planes:
            _area(plane, box)[:] = plane.ink(_BLACK)


STYLES: dict[str, Paint] = {
    "blur": partial(_coarsen, interpolation=cv2.INTER_LINEAR),
    "pixelate": partial(_coarsen, interpolation=cv2.INTER_NEAREST_EXACT),
    "fill": _fill,
}
