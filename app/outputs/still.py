"""Writes a still image."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from ..result import Result
from ..sources.still import IMAGE_FORMATS
from .destinations import write_whole
from .output import Output, by_ending, writing
from .overlay import Paint, painted


class StillWriter(Output):
    def __init__(self, path: Path, paint: Paint) -> None:
        by_ending(path, IMAGE_FORMATS, "an image")
        self._path, self._paint = path, paint

    def write(self, result: Result) -> None:
        write_image(self._path, painted(result, self._paint), result.frame.colour_profile)

    def close(self) -> None:
        """The file is complete once it is written."""


def write_image(path: Path, image: np.ndarray, colour_profile: bytes | None = None) -> None:
    """Write BGR pixels, and no metadata but the colour profile."""
    kind = by_ending(path, IMAGE_FORMATS, "an image")
    options = {"JPEG": {"quality": 95}, "WEBP": {"quality": 95}, "PNG": {"compress_level": 1}}.get(kind, {})
    encoded = io.BytesIO()
    with writing(path, ValueError):
        picture = Image.frombuffer("RGB", image.shape[1::-1], image.tobytes(), "raw", "BGR", 0, 1)
        picture.save(encoded, kind, icc_profile=colour_profile, **options)
    write_whole(path, encoded.getvalue())
