"""The ways to hide what is under a mask."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import cv2
import numpy as np

from ...detector.canvas import Canvas, Plane
from ..outputs.overlay import Paint
from ..result import Result
from .box_grid import BoxGrid
from .masks import Mask

# Along a mask's longer side, whatever its size.
CELLS = 4
SOFT_EDGE = 0.08  # of an oval's radius. It lies outside the oval, all of which is opaque
_DISC_RADIUS = 100  # pixels
_BLACK = (0, 0, 0)

# Gives what to put in place of some of a plane's pixels, under a mask whose longer side is so many of them.
Cover = Callable[[Plane, np.ndarray, float], np.ndarray]


def _paint(cover: Cover, canvas: Canvas, result: Result) -> None:
    """Each mask works on what the last one left, so that where two overlap there is no seam and no less is hidden."""
    kept_faces = BoxGrid({row: mask.box for row, mask in enumerate(result.lifted)})
    for mask in result.masks or ():
        spared = [result.lifted[row].face for row in kept_faces.overlapping(mask.box, 0)] if mask.faint else []
        for plane in canvas.planes:
            _paint_mask(cover, plane, mask, spared)


def _paint_mask(cover: Cover, plane: Plane, mask: Mask, spared: Sequence[Mask]) -> None:
    left, top, right, bottom = (edge * plane.scale for edge in mask.pixel_box)
    rim_x, rim_y = (0 if mask.slant is None else side / 2 * SOFT_EDGE + 1 for side in (right - left, bottom - top))
    x, y = max(math.floor(left - rim_x), 0), max(math.floor(top - rim_y), 0)
    pixels = plane.pixels[y : max(math.ceil(bottom + rim_y), 0), x : max(math.ceil(right + rim_x), 0)]
    if not pixels.size:
        return
    covered = cover(plane, pixels, max(right - left + 2 * rim_x, bottom - top + 2 * rim_y))
    if mask.slant is None and not spared:
        pixels[:] = covered
        return
    size = pixels.shape[1], pixels.shape[0]
    opacity = np.ones(size[::-1], np.float32) if mask.slant is None else _oval(mask, plane.scale, (x, y), size)
    for face in spared:
        opacity *= 1 - _oval(face, plane.scale, (x, y), size)
    pixels[:] = cv2.blendLinear(covered, pixels, opacity, 1 - opacity)


def _oval(mask: Mask, scale: float, origin: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    """Its opacity over the area of a plane that begins at `origin`."""
    left, top, right, bottom = (edge * scale for edge in mask.pixel_box)
    slant, disc = mask.slant or 0.0, _disc()
    # Half a pixel more makes every pixel that the oval touches opaque.
    across, down = ((side + 1) / 2 / _DISC_RADIUS for side in (right - left, bottom - top))
    matrix = np.array([[across, 0, 0], [down * slant, down * math.sqrt(1 - slant**2), 0]])
    centre = (left + right - 1) / 2 - origin[0], (top + bottom - 1) / 2 - origin[1]
    matrix[:, 2] = centre - matrix[:, :2].sum(axis=1) * (len(disc) // 2)
    return cv2.warpAffine(disc, matrix, size)


@cache
def _disc() -> np.ndarray:
    reach = math.ceil(_DISC_RADIUS * (1 + SOFT_EDGE))
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    inside = ((reach - np.hypot(x, y)) / (reach - _DISC_RADIUS - 1)).clip(0, 1)
    return (inside**2 * (3 - 2 * inside)).astype(np.float32)


def _cell_means(plane: Plane, pixels: np.ndarray, side: float, interpolation: int) -> np.ndarray:
    """Only the mean of each cell is kept, so no filter can bring the detail back."""
    size = pixels.shape[1::-1]
    grid = [max(1, math.floor(length / side * CELLS + 0.5)) for length in size]
    return cv2.resize(cv2.resize(pixels, grid, interpolation=cv2.INTER_AREA), size, interpolation=interpolation)


def _black(plane: Plane, pixels: np.ndarray, side: float) -> np.ndarray:
    return np.full(pixels.shape, plane.value_of(_BLACK), np.uint8)


STYLES: dict[str, Paint] = {
    "blur": partial(_paint, partial(_cell_means, interpolation=cv2.INTER_CUBIC)),
    "pixelate": partial(_paint, partial(_cell_means, interpolation=cv2.INTER_NEAREST_EXACT)),
    "fill": partial(_paint, _black),
}
