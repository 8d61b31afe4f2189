"""The interpolation that the pyramid and the crops share."""

from typing import Any

import numpy as np

from ..simd import VECTOR, clip, floor, inlined, ints, load_words, prefetch, store, store_words

_EVEN_BYTES = 0x00FF00FF


@inlined
def taps(position: Any, spacing: Any, low: int, high: int) -> tuple[Any, Any, Any]:
    """Two pixels from `low` up to `high` that stand for a sample, and the second's share in 256ths.

    They are neighbours when samples are dense, which is bilinear, and part to cover sparse ones.
    """
    gap = floor(clip(spacing * 0.5 + 0.5, 1, 1e6))
    first = floor(position - gap * 0.5)
    share = ints((position - 0.5 - first) / gap * 256)
    return ints(clip(first, low, high - 1)), ints(clip(first + gap, low, high - 1)), share


@inlined
def store_taps(
    position: Any, spacing: Any, size: int, at: int, lows: np.ndarray, highs: np.ndarray, shares: np.ndarray
) -> None:
    low, high, share = taps(position, spacing, 0, size)
    store(lows, at, low)
    store(highs, at, high)
    store(shares, at, share)


@inlined
def blend(first: Any, second: Any, share: Any) -> Any:
    """Mix two vectors of words byte by byte, with `share` 256ths of the second."""
    even = (first & _EVEN_BYTES) * (256 - share) + (second & _EVEN_BYTES) * share
    odd = (first >> 8 & _EVEN_BYTES) * (256 - share) + (second >> 8 & _EVEN_BYTES) * share
    return (even >> 8 & _EVEN_BYTES) | (odd & _EVEN_BYTES << 8)


@inlined
def blend_rows(
    source: np.ndarray, upper: int, lower: int, count: int, share: int, halve: bool, line: np.ndarray, at: int
) -> None:
    """Mix `count` bytes from each of two places into the padded `line`, from `at`. `halve` leaves seven bits."""
    whole = min(count, (source.size - lower) // VECTOR * VECTOR)
    for i in range(0, whole, VECTOR):
        words = blend(load_words(source, upper + i), load_words(source, lower + i), share)
        store_words(line, at + i, words >> 1 & 0x7F7F7F7F if halve else words)
    for i in range(whole, count):  # a whole vector here would reach past the end of the frame
        line[at + i] = (source[upper + i] * (256 - share) + source[lower + i] * share) >> (8 + halve)


@inlined
def prefetch_bytes(frame: np.ndarray, first: int, count: int) -> None:
    """Ask for bytes early. A fresh frame is in main memory, and short runs are too few for the processor to foresee."""
    for at in range(first, first + count + VECTOR - 1, VECTOR):
        prefetch(frame, at)
