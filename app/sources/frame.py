"""What every source yields."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from ...detector import size_limit
from ..errors import SourceError

if TYPE_CHECKING:
    import av


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One upright picture, and its place in time.

    Attributes:
        image: (height, width, 3) uint8 BGR. Boxes are in its pixels.
        time: seconds from the start of the source.
        duration: seconds for which it shows, unless another frame comes sooner or later.
        index: counts the frames delivered, from 0.
        pixel_aspect: a pixel's width over its height.
        picture: the same pixels as they were decoded, from which a video is written with no colour conversion.
        colour_profile, alpha, jpeg_quality: what a still image had, and its copy should keep.
    """

    image: np.ndarray = field(repr=False)
    time: float = 0.0
    duration: float = 0.0
    index: int = 0
    pixel_aspect: Fraction = Fraction(1)
    picture: "av.VideoFrame | None" = field(default=None, repr=False)
    colour_profile: bytes | None = field(default=None, repr=False)
    alpha: np.ndarray | None = field(default=None, repr=False)
    jpeg_quality: dict[str, Any] | None = field(default=None, repr=False)


def with_square_pixels(image: np.ndarray, pixel_aspect: Fraction) -> np.ndarray:
    """The image as a viewer sees it: the same height, and its width stretched or squeezed."""
    if pixel_aspect == 1:
        return image
    height, width = image.shape[:2]
    return cv2.resize(image, (max(1, round(width * pixel_aspect)), height))


def check_size(name: str, width: float, height: float) -> None:
    size_limit.check_size(name, width, height, SourceError)
