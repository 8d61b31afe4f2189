"""One way to draw on a BGR image and on a video's own planes, so that a video needs no round trip through BGR."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

Colour = tuple[int, int, int]
Point = Sequence[float] | np.ndarray

_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Plane(NamedTuple):
    """Pixels that are `scale` times the frame's size. `channel` is 0, 1 or 2 for Y, U or V, and None for BGR."""

    pixels: np.ndarray
    scale: float = 1.0
    channel: int | None = None

    def at(self, point: Point) -> tuple[int, int]:
        return round(float(point[0]) * self.scale), round(float(point[1]) * self.scale)

    def value_of(self, colour: Colour) -> Sequence[int]:
        return colour if self.channel is None else (_yuv(colour)[self.channel],)

    def width(self, pixels: float) -> int:
        return max(1, round(pixels * self.scale))


class Canvas:
    """Draws in place. Positions and sizes are in the frame's pixels, and colours are BGR."""

    def __init__(self, *planes: Plane) -> None:
        self.planes = planes
        self.height, self.width = planes[0].pixels.shape[:2]

    def box(self, box: Point, colour: Colour, thickness: float | None = None) -> None:
        """An outline, or with no thickness a filled box."""
        for plane in self.planes:
            line = plane.width(thickness) if thickness else cv2.FILLED
            cv2.rectangle(plane.pixels, plane.at(box[:2]), plane.at(box[2:]), plane.value_of(colour), line)

    def dot(self, centre: Point, radius: float, colour: Colour) -> None:
        for plane in self.planes:
            cv2.circle(
                plane.pixels, plane.at(centre), plane.width(radius), plane.value_of(colour), cv2.FILLED, cv2.LINE_AA
            )

    def label(self, text: str, bottom_left: Point, height: float, colour: Colour) -> None:
        """Dark text on a tag of `colour`, moved if need be to stay inside the frame."""
        margin, weight = height / 5, max(1, round(height / 14))
        font_scale = cv2.getFontScaleFromHeight(_FONT, round(height - 2 * margin), weight)
        width = cv2.getTextSize(text, _FONT, font_scale, weight)[0][0] + 2 * margin
        left, bottom = max(0, min(bottom_left[0], self.width - width)), max(bottom_left[1], height)
        self.box((left, bottom - height, left + width, bottom), colour)
        first = self.planes[0]
        origin = first.at((left + margin, bottom - margin))
        cv2.putText(first.pixels, text, origin, _FONT, font_scale, first.value_of((0, 0, 0)), weight, cv2.LINE_AA)


@cache
def _yuv(colour: Colour) -> list[int]:
    block = cv2.cvtColor(np.full((2, 2, 3), colour, np.uint8), cv2.COLOR_BGR2YUV_I420)
    return block.ravel()[3:].tolist()
