"""Copies any view of three channels into a contiguous array, which NumPy would do a byte at a time."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .simd import inlined, kernel


def to_bgr(view: np.ndarray) -> np.ndarray:
    """A contiguous copy of an (H, W, 3) uint8 view that shows blue, green and red, whatever its strides."""
    if view.strides[1:] == (3, 1):
        return np.array(view, order="C")
    # A kernel gets all the bytes from the view's lowest address to its highest, and the steps to take through them.
    reaches = [(size - 1) * step for size, step in zip(view.shape, view.strides, strict=True)]
    forwards = view[tuple(slice(None, None, -1 if reach < 0 else 1) for reach in reaches)]
    memory = as_strided(forwards, (sum(map(abs, reaches)) + 1,), (1,), writeable=False)
    first = -sum(reach for reach in reaches if reach < 0)
    copy = np.empty(view.shape, np.uint8)
    _copy_pixels(memory, first, *view.strides, copy.reshape(len(copy), -1))
    return copy


@kernel
def _copy_pixels(
    memory: np.ndarray, first: int, row_step: int, pixel_step: int, channel_step: int, rows: np.ndarray
) -> None:
    """LLVM makes vector shuffles only of constant steps, so each common layout has a call of its own."""
    for y in range(len(rows)):
        start, row = first + y * row_step, rows[y]
        if (pixel_step, channel_step) == (1, 0):  # grey
            _copy_row(memory, start, 1, 0, row)
        elif (pixel_step, channel_step) == (3, -1):  # RGB
            _copy_row(memory, start, 3, -1, row)
        elif (pixel_step, channel_step) == (4, 1):  # BGRA
            _copy_row(memory, start, 4, 1, row)
        elif (pixel_step, channel_step) == (4, -1):  # RGBA
            _copy_row(memory, start, 4, -1, row)
        else:
            _copy_row(memory, start, pixel_step, channel_step, row)


@inlined
def _copy_row(memory: np.ndarray, start: int, pixel_step: int, channel_step: int, row: np.ndarray) -> None:
    for x in range(len(row) // 3):
        # Unsigned, an index needs no test for counting from the end.
        at = start + x * pixel_step
        blue = memory[np.uint64(at)]
        green = memory[np.uint64(at + channel_step)]
        red = memory[np.uint64(at + 2 * channel_step)]
        row[np.uint64(3 * x)], row[np.uint64(3 * x + 1)], row[np.uint64(3 * x + 2)] = blue, green, red
