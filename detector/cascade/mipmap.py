"""A frame at a half, a quarter, an eighth of its size and so on, each pixel the mean of four.

Sampling a large face straight from the frame would skip most of its pixels, and a dither or a halftone would alias.
"""

from typing import Any, NamedTuple

import numpy as np

from ..simd import EVEN_PIXELS, VECTOR, even_pixels, inlined, kernel, load_words, mean_bytes, prefetch, store_words

_SHORTEST_SIDE = 16
_ROWS_AHEAD = 4
_NO_HALVINGS = np.empty(0, np.uint8)


class Mipmap(NamedTuple):
    """`halvings` holds `depth` BGR images end to end."""

    frame: np.ndarray
    halvings: np.ndarray = _NO_HALVINGS
    depth: int = 0


def build_mipmap(frame: np.ndarray) -> Mipmap:
    depth = max((min(frame.shape[:2]) // _SHORTEST_SIDE).bit_length() - 1, 0)
    mipmap = Mipmap(frame, np.empty(frame.size // 3 + 2 * VECTOR, np.uint8), depth)
    _fill(mipmap)
    return mipmap


@inlined
def halvings_for(mipmap: Mipmap, spacing: float) -> int:
    """The most halvings that leave samples at least a pixel apart, if they are `spacing` apart in the frame."""
    count = 0
    while count < mipmap.depth and spacing >= 2 << count:
        count += 1
    return count


@kernel
def halved(mipmap: Mipmap, count: int) -> np.ndarray:
    """The frame after so many halvings. An odd last row or column is dropped, so that positions halve exactly."""
    if not count:
        return mipmap.frame
    height, width, start = mipmap.frame.shape[0] >> count, mipmap.frame.shape[1] >> count, _start_of(mipmap, count)
    return mipmap.halvings[start : start + height * width * 3].reshape(height, width, 3)


@inlined
def _start_of(mipmap: Mipmap, count: int) -> int:
    start = 0
    for earlier in range(1, count):
        start += (mipmap.frame.shape[0] >> earlier) * (mipmap.frame.shape[1] >> earlier) * 3
    return start


@kernel
def _fill(mipmap: Mipmap) -> None:
    for count in range(1, mipmap.depth + 1):
        _halve(halved(mipmap, count - 1), mipmap.halvings, _start_of(mipmap, count))


@kernel
def _halve(image: np.ndarray, target: np.ndarray, start: int) -> None:
    """A row's last vector spills into the next row, which then overwrites it."""
    source, row_size, width = image.ravel(), image.shape[1] * 3, image.shape[1] // 2
    for y in range(image.shape[0] // 2):
        for x in range(0, width, EVEN_PIXELS):
            upper, at = 2 * y * row_size + 6 * x, start + (y * width + x) * 3
            for ahead in (0, VECTOR, row_size, row_size + VECTOR):  # a fresh frame is in main memory
                prefetch(source, upper + _ROWS_AHEAD * row_size + ahead)
            if upper + row_size + 2 * VECTOR + 3 <= source.size:
                low, high = _block_means(source, upper, row_size), _block_means(source, upper + VECTOR, row_size)
                store_words(target, at, even_pixels(low, high))
                continue
            for byte in range(3 * min(EVEN_PIXELS, width - x)):  # vectors would reach past the end of the image
                i = upper + byte + byte // 3 * 3
                left, right = source[i] + source[i + row_size] + 1, source[i + 3] + source[i + 3 + row_size] + 1
                target[at + byte] = (left // 2 + right // 2 + 1) // 2


@inlined
def _block_means(source: np.ndarray, at: int, row_size: int) -> Any:
    left = mean_bytes(load_words(source, at), load_words(source, at + row_size))
    return mean_bytes(left, mean_bytes(load_words(source, at + 3), load_words(source, at + 3 + row_size)))
