"""Checks a caller's image and brings it to the one layout that the kernels read."""

import os
import sys
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np

from ..errors import ImageError
from .channels import to_bgr
from .size_limit import check_size

if TYPE_CHECKING:
    from PIL import Image

ImageLike: TypeAlias = Union[np.ndarray, "Image.Image", str, os.PathLike[str]]


def as_frame(image: ImageLike, rgb: bool = False) -> np.ndarray:
    """A read-only, contiguous BGR array, which shares memory with `image` if that is one already.

    `rgb` says that an array's colours are in the order red, green, blue. Files and PIL images know their own.
    """
    pixels = _from_array(image, rgb) if isinstance(image, np.ndarray) else _from_file_or_pil(image)
    frame = pixels.view(np.ndarray)
    frame.setflags(write=False)  # Numba would compile everything twice to take both kinds
    return frame


def _from_array(image: np.ndarray, rgb: bool) -> np.ndarray:
    if image.dtype != np.uint8:
        raise ImageError(f"expected an array of uint8, got {image.dtype}")
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in (1, 3, 4) or not image.size:
        raise ImageError(f"expected a grey (H, W), BGR (H, W, 3) or BGRA (H, W, 4) image, got shape {image.shape}")
    height, width = image.shape[:2]
    check_size(f"{width}x{height}", width, height)
    if channels == 3 and not rgb and image.flags.c_contiguous:
        return image
    if channels == 1:
        return to_bgr(np.broadcast_to(np.atleast_3d(image), (height, width, 3)))
    return to_bgr(image[..., 2::-1] if rgb else image[..., :3])


def _from_file_or_pil(image: object) -> np.ndarray:
    if isinstance(image, str | os.PathLike):
        from .image_file import read_image

        return read_image(image).pixels
    # Whoever has a PIL image has imported Pillow.
    if (pillow := sys.modules.get("PIL.Image")) and isinstance(image, pillow.Image):
        from .image_file import from_pil

        return from_pil(image)
    given = "None, as cv2.imread gives for a file that it cannot read" if image is None else type(image).__name__
    raise ImageError(f"expected a NumPy array, a PIL image or a path, got {given}")
