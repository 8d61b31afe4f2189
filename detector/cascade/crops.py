"""Samples a square around a candidate straight from the frame, and evens out its brightness and contrast."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...errors import ModelError
from ..nn.matmul import MAX_ACTIVATION
from ..simd import (
    LANES,
    NEARBY,
    VECTOR,
    WORD,
    clip,
    floats,
    gather_rising_words,
    gather_words,
    inlined,
    ints,
    kernel,
    load,
    load_words,
    store_words,
    total,
)
from .candidates import X, Y, face_size
from .resampling import blend, blend_rows, fetch, store_taps, taps

_U, _V, _U_SPACING, _V_SPACING, _CENTRAL = range(5)
_SPREAD = 20  # what one standard deviation of the face's brightness becomes
_NOISE_FLOOR = 4  # added to that deviation, so that a blank wall's noise is not blown up


class Cropper(NamedTuple):
    """A square pattern, and the offsets and spacings along one side of it, padded to whole vectors."""

    pattern: np.ndarray
    axis: np.ndarray
    side: int
    mirror: bool


def make_cropper(settings: Mapping[str, float], mirror: bool) -> Cropper:
    side = int(settings["side"])
    if side not in range(WORD, 257, WORD) or not (settings["span"] > 0 and 0 <= settings["fovea"] < 1):
        raise ModelError(f"the model is damaged: no crop has the settings {dict(settings)}")
    pattern = crop_pattern(side, settings["span"], settings["fovea"])
    axis = np.pad(pattern[[_U, _U_SPACING], :side], ((0, 0), (0, -side % LANES)), "edge")
    return Cropper(pattern, np.ascontiguousarray(axis), side, mirror)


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
def luma(pixels: Any) -> Any:
    """(B + 2G + R) / 4 of each word."""
    return ((pixels & 255) + (pixels >> 7 & 510) + (pixels >> 16 & 255)) >> 2


@kernel
def cut(frame: np.ndarray, cropper: Cropper, batch: np.ndarray, crops: np.ndarray) -> None:
    """Write each candidate's normalised crop to `crops`, end to end. It needs a vector's room beyond the last.

    This is `sample` for the upright case, where whole rows can be mixed first, which leaves few scattered reads.
    """
    (height, width, _), (pattern, axis, side, mirror) = frame.shape, cropper
    pixels, lines = frame.ravel(), np.empty(side * (width * 3 + VECTOR) + NEARBY + VECTOR, np.uint8)
    table, words = np.empty((6, axis.shape[1]), np.int32), crops.view(np.uint32)
    lefts, rights, across, tops, bottoms, down = table[0], table[1], table[2], table[3], table[4], table[5]
    for item in range(len(batch)):
        size, at = face_size(batch, item), item * side * side
        for i in range(0, side, LANES):
            offsets, spacings = load(axis, i) * size, load(axis, axis.shape[1] + i) * size
            store_taps(offsets + batch[item, X], spacings, width, i, lefts, rights, across)
            store_taps(offsets + batch[item, Y], spacings, height, i, tops, bottoms, down)
        first, count = lefts[0] * 3, (rights[side - 1] + 1 - lefts[0]) * 3
        for y in range(side):
            fetch(pixels, tops[y] * width * 3 + first, count)
            fetch(pixels, bottoms[y] * width * 3 + first, count)
        pitch = count + -count % VECTOR
        for y in range(side):
            upper, lower = tops[y] * width * 3 + first, bottoms[y] * width * 3 + first
            blend_rows(pixels, upper, lower, count, down[y], False, lines, y * pitch)
        # From the right, since the last vector of a row may spill into the next row.
        for x in range((side - 1) // LANES * LANES, -1, -LANES):
            left, right, shares = load(lefts, x) * 3 - first, load(rights, x) * 3 - first, load(across, x)
            for y in range(side):
                pair = gather_rising_words(lines, y * pitch, left), gather_rising_words(lines, y * pitch, right)
                store_words(words, at + y * side + x, blend(pair[0], pair[1], shares))
        for y in range(side * mirror):
            for x in range(side // 2):
                one, other = at + y * side + x, at + y * side + side - 1 - x
                words[one], words[other] = words[other], words[one]
        normalise(pattern, crops, at * WORD)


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
    offset = (MAX_ACTIVATION + 2) / 2 - mean * gain
    for i in range(0, count, LANES):
        pixels = load_words(crop, at + i * WORD)
        words = luma(pixels) >> 1 << 24
        for shift in range(0, 24, 8):
            words = words | ints(clip(floats(pixels >> shift & 255) * gain + offset, 0, MAX_ACTIVATION)) << shift
        store_words(crop, at + i * WORD, words)
