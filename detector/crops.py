"""Samples a square around a candidate straight from the frame, and evens out its brightness and contrast."""

from typing import Any

import numpy as np

from facesieve.network import BRIGHTEST, VECTOR
from facesieve.vector import (
    LANES,
    WORD,
    clip,
    floats,
    floor,
    gather_words,
    inlined,
    ints,
    kernel,
    load,
    load_words,
    prefetch,
    store_words,
    total,
)

_U, _V, _U_SPACING, _V_SPACING, _CENTRAL = range(5)
_EVEN_BYTES = 0x00FF00FF
_SPREAD = 20  # what one standard deviation of the face's brightness becomes
_NOISE_FLOOR = 4  # added to that deviation, so that a blank wall's noise is not blown up


def crop_pattern(side: int, span: float, fovea: float) -> np.ndarray:
    """Where the samples of a crop lie, in face sizes from its centre, across `span` face sizes.

    With `fovea` above 0 they thin out towards the rim: the face stays sharp and the shoulders still fit.
    """
    even = (np.arange(side) + 0.5) / side * 2 - 1
    offsets = span / 2 * ((1 - fovea) * even + fovea * even**3)
    return grid_pattern(offsets, offsets)


def grid_pattern(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    u, v = np.meshgrid(across, down)
    spacings = np.meshgrid(np.gradient(across), np.gradient(down))
    return np.array([u, v, *spacings, np.maximum(abs(u), abs(v)) < 0.55], np.float32).reshape(5, -1)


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
def blend(first: Any, second: Any, share: Any) -> Any:
    """Mix two vectors of words byte by byte, with `share` 256ths of the second."""
    even = (first & _EVEN_BYTES) * (256 - share) + (second & _EVEN_BYTES) * share
    odd = (first >> 8 & _EVEN_BYTES) * (256 - share) + (second >> 8 & _EVEN_BYTES) * share
    return (even >> 8 & _EVEN_BYTES) | (odd & _EVEN_BYTES << 8)


@inlined
def luma(pixels: Any) -> Any:
    """(B + 2G + R) / 4 of each word."""
    return ((pixels & 255) + (pixels >> 7 & 510) + (pixels >> 16 & 255)) >> 2


@inlined
def fetch(frame: np.ndarray, first: int, count: int) -> None:
    """Ask for bytes early. A fresh frame is in main memory, and short runs are too few for the processor to foresee."""
    for at in range(first, first + count + VECTOR - 1, VECTOR):
        prefetch(frame, at)


@inlined
def fetch_crop(frame: np.ndarray, pattern: np.ndarray, side: int, x: float, y: float, size: float) -> None:
    """Ask for the rows that an upright crop will read."""
    height, width, _ = frame.shape
    left, right = max(int(x + pattern[_U, 0] * size), 0), min(int(x - pattern[_U, 0] * size) + 1, width)
    for i in range(0, side * side, side):
        gap = max(int(pattern[_V_SPACING, i] * size * 0.5 + 0.5), 1)
        top = int(y + pattern[_V, i] * size - gap * 0.5)
        for row in (top, top + gap):
            if 0 <= row < height:
                fetch(frame, (row * width + left) * 3, min(right - left, side * LANES) * 3)


@kernel
def sample(
    frame: np.ndarray,
    bounds: tuple[int, int, int, int],
    pattern: np.ndarray,
    centre: tuple[float, float],
    axes: tuple[float, float, float, float],
    crop: np.ndarray,
    at: int,
) -> None:
    """Write a BGR word to `crop`, from byte `at`, for each point of `pattern`.

    Point (u, v) lies at `centre` + `axes` @ (u, v). Past `bounds`, which are x1, y1, x2, y2, the edge repeats.
    """
    count, row_stride = pattern.shape[1], frame.shape[1] * 3
    size = np.sqrt(abs(axes[0] * axes[3] - axes[1] * axes[2]))
    last = frame.size - 6  # the word of the very last pixel would reach past the frame
    for i in range(0, count, LANES):
        u, v = load(pattern, _U * count + i), load(pattern, _V * count + i)
        x, y = u * axes[0] + v * axes[1] + centre[0], u * axes[2] + v * axes[3] + centre[1]
        left, right, across = taps(x, load(pattern, _U_SPACING * count + i) * size, bounds[0], bounds[2])
        top, bottom, down = taps(y, load(pattern, _V_SPACING * count + i) * size, bounds[1], bounds[3])
        upper = _blend_row(frame, top * row_stride, left * 3, right * 3, across, last)
        lower = _blend_row(frame, bottom * row_stride, left * 3, right * 3, across, last)
        store_words(crop, at + i * WORD, blend(upper, lower, down))


@inlined
def _blend_row(frame: np.ndarray, row: Any, left: Any, right: Any, share: Any, last: int) -> Any:
    first, second = clip(row + left, 0, last), clip(row + right, 0, last)
    return blend(gather_words(frame, 0, first), gather_words(frame, 0, second), share)


@kernel
def normalise(pattern: np.ndarray, crop: np.ndarray, at: int) -> None:
    """Bring each word to seven bits a byte: B, G and R against the face's own brightness, then plain brightness.

    Only the centre sets the level, so a window behind a dark face does not flatten it.
    """
    count = pattern.shape[1]
    samples, sums, squares = ints(0), ints(0), ints(0)
    for i in range(0, count, LANES):
        central = ints(load(pattern, _CENTRAL * count + i))
        grey = luma(load_words(crop, at + i * WORD)) * central
        samples, sums, squares = samples + central, sums + grey, squares + grey * grey
    mean = total(sums) / total(samples)
    gain = _SPREAD / (np.sqrt(max(total(squares) / total(samples) - mean * mean, 0.0)) + _NOISE_FLOOR)
    offset = (BRIGHTEST + 2) / 2 - mean * gain
    for i in range(0, count, LANES):
        pixels = load_words(crop, at + i * WORD)
        words = luma(pixels) >> 1 << 24
        for shift in range(0, 24, 8):
            words = words | ints(clip(floats(pixels >> shift & 255) * gain + offset, 0, BRIGHTEST)) << shift
        store_words(crop, at + i * WORD, words)
