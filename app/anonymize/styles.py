"""The ways to hide what is in a box."""

import math
from functools import partial

import cv2
import numpy as np

from ...detector.canvas import Canvas, Plane
from ..outputs.overlay import Paint
from ..result import Result

# Along a mask's longer side, whatever its size. About three of them span the face.
_CELLS = 7
_BLACK = (0, 0, 0)


def _area(plane: Plane, box: list[float]) -> np.ndarray:
    """Every pixel that the box touches."""
    left, top, right, bottom = (max(edge * plane.scale, 0) for edge in box)
    return plane.pixels[math.floor(top) : math.ceil(bottom), math.floor(left) : math.ceil(right)]


def _coarsen(canvas: Canvas, result: Result, interpolation: int) -> None:
    """Only the mean of each cell is kept, so no filter can bring the detail back."""
    for mask in result.masks or ():
        box = mask.pixel_box
        left, top, right, bottom = box
        cell = max(right - left, bottom - top) / _CELLS
        for plane in canvas.planes:
            if (area := _area(plane, box)).size:
                size = area.shape[1::-1]
                grid = [max(1, math.floor(side / (cell * plane.scale) + 0.5)) for side in size]
                means = cv2.resize(area, grid, interpolation=cv2.INTER_AREA)
                area[:] = cv2.resize(means, size, interpolation=interpolation)


def _fill(canvas: Canvas, result: Result) -> None:
    for mask in result.masks or ():
        box = mask.pixel_box
        for plane in canvas.planes:
            _area(plane, box)[:] = plane.value_of(_BLACK)


STYLES: dict[str, Paint] = {
    "blur": partial(_coarsen, interpolation=cv2.INTER_LINEAR),
    "pixelate": partial(_coarsen, interpolation=cv2.INTER_NEAREST_EXACT),
    "fill": _fill,
}
