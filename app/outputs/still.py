"""Writes a still image."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ...detector.canvas import Canvas, Colour, Plane
from ..result import Result
from ..sources.still import IMAGE_FORMATS
from .destinations import write_whole
from .output import Output, by_ending, writing
from .overlay import Paint, painted

_WITH_TRANSPARENCY = ("PNG", "TIFF", "WEBP")


class _AlphaPlane(Plane):
    def value_of(self, colour: Colour) -> Sequence[int]:
        return (255,)


class StillWriter(Output):
    def __init__(self, path: Path, paint: Paint) -> None:
        self._path, self._paint = path, paint
        self._format = by_ending(path, IMAGE_FORMATS, "an image")

    def write(self, result: Result) -> None:
        frame = result.frame
        if frame.alpha is None or self._format not in _WITH_TRANSPARENCY:
            image = painted(result, self._paint)
        else:
            # A face can be drawn in transparency alone, so that is painted too.
            image, alpha = frame.image.copy(), frame.alpha.copy()
            self._paint(Canvas(Plane(image), _AlphaPlane(alpha)), result)
            image = _lifted_off_white(image, alpha)
        write_image(self._path, image, frame.colour_profile, frame.jpeg_quality)

    def close(self) -> None:
        """The file is complete once it is written."""


def write_image(
    path: Path, image: np.ndarray, colour_profile: bytes | None = None, jpeg_quality: dict[str, Any] | None = None
) -> None:
    """Write BGR or BGRA pixels, and no metadata but the colour profile."""
    kind = by_ending(path, IMAGE_FORMATS, "an image")
    options = {"JPEG": jpeg_quality or {"quality": 95}, "WEBP": {"quality": 95}, "PNG": {"compress_level": 1}}
    mode, stored = ("RGBA", "BGRA") if image.shape[2] == 4 else ("RGB", "BGR")
    encoded = io.BytesIO()
    with writing(path, ValueError):
        picture = Image.frombuffer(mode, image.shape[1::-1], image.tobytes(), "raw", stored, 0, 1)
        picture.save(encoded, kind, icc_profile=colour_profile, **options.get(kind, {}))
    write_whole(path, encoded.getvalue())


def _lifted_off_white(image: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """The BGRA that shows as `image` on white. Nothing that was hidden under a transparent pixel comes back."""
    darkness = cv2.divide(255 - image, cv2.cvtColor(alpha, cv2.COLOR_GRAY2BGR), scale=255)  # 0 where alpha is
    return np.dstack([255 - darkness, alpha])
