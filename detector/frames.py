"""Checks a caller's array and brings it to the one layout that the kernels read."""

import cv2
import numpy as np

from ..errors import ImageError

MAX_PIXELS = 256_000_000
ImageLike = np.ndarray
_TO_BGR = {1: cv2.COLOR_GRAY2BGR, 4: cv2.COLOR_BGRA2BGR}


def as_frame(image: np.ndarray, rgb: bool = False) -> np.ndarray:
    """A read-only, contiguous BGR array, which shares memory with `image` if that is one already."""
    if not isinstance(image, np.ndarray):
        raise ImageError(f"expected a NumPy array, got {type(image).__name__}")
    if image.dtype != np.uint8:
        raise ImageError(f"expected an array of uint8, got {image.dtype}")
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in (1, 3, 4) or not image.size:
        raise ImageError(f"expected a grey (H, W), BGR (H, W, 3) or BGRA (H, W, 4) image, got shape {image.shape}")
    height, width = image.shape[:2]
    if height * width > MAX_PIXELS:
        raise ImageError(f"{width}x{height} is past the limit of {MAX_PIXELS // 1_000_000} megapixels a frame")
    if rgb and channels > 1:
        image, channels = image[..., 2::-1], 3
    if channels != 3:
        image = cv2.cvtColor(image, _TO_BGR[channels])
    elif image.strides[2] < 0:  # rgb[..., ::-1], which NumPy would copy a byte at a time
        image = cv2.cvtColor(image[..., ::-1], cv2.COLOR_RGB2BGR)
    elif not image.flags.c_contiguous:
        image = np.ascontiguousarray(image)
    frame = image.view(np.ndarray)
    frame.setflags(write=False)  # Numba would compile everything twice to take both kinds
    return frame
