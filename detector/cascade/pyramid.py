"""The grey image pyramid, and the grid of windows on each of its levels.

A level is cut into cells of `STRIDE` pixels, with one window centred on each. Around them lies a rim of
`REACH` more cells, over repeated edge pixels, so that a face cut by the frame has neighbours like any other.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..simd import (
    LANES,
    NEARBY,
    VECTOR,
    WORD,
    dot4,
    floats,
    gather_rising_words,
    inlined,
    ints,
    kernel,
    lane_numbers,
    load,
    store,
)
from .mipmap import Mipmap, halved, halvings_for
from .resampling import blend_rows, prefetch_bytes, store_taps

WINDOW_WIDTH, WINDOW_HEIGHT = 15, 20
STRIDE = 3
REACH = 2
FACE_WIDTH, FACE_HEIGHT = 11.2, 14.6  # the face that a window is meant for, in its level's pixels
FACE_SIZE = math.sqrt(FACE_WIDTH * FACE_HEIGHT)
PAD = REACH * STRIDE + (WINDOW_HEIGHT - STRIDE) // 2  # on every side, since a window may lie sideways

_LARGEST_FACE = 1.7  # in shorter sides of the frame, which then shows three fifths of it
_ROWS_AHEAD = 6
_LUMA = 0x010201  # the weights of B, G and R, a byte each

LEVEL = np.dtype(
    [
        ("step", "f8"),  # frame pixels to one of its own
        ("width", "i8"),
        ("height", "i8"),
        ("columns", "i8"),  # of cells, without the rim
        ("rows", "i8"),
        ("first_pixel", "i8"),  # in `Pyramid.pixels`, with the padding
        ("row_stride", "i8"),
        ("first_window", "i8"),  # in `Pyramid.hidden`, with the rim
    ]
)
# A rectangle of cells on one level.
AREA = np.dtype([("level", "i8"), ("left", "i8"), ("top", "i8"), ("right", "i8"), ("bottom", "i8")])


class Pyramid(NamedTuple):
    """`hidden` holds the pre-network's hidden layer for every window, in a row for each quarter turn searched."""

    levels: np.ndarray
    pixels: np.ndarray
    hidden: np.ndarray


class _Source(NamedTuple):
    """Where an image lies in an array of bytes."""

    start: int
    width: int
    height: int
    row_stride: int
    channels: int


def empty_pyramid(width: int, height: int, min_face: float, levels_per_octave: float, turns: int = 1) -> Pyramid:
    levels, pixels, windows = _lay_out(width, height, min_face, levels_per_octave)
    hidden = np.zeros((turns, (windows + LANES) * LANES), np.uint8)
    return Pyramid(levels, np.zeros(pixels + 4 * VECTOR, np.uint8), hidden)


@functools.lru_cache(maxsize=64)
def _lay_out(width: int, height: int, min_face: float, levels_per_octave: float) -> tuple[np.ndarray, int, int]:
    """The levels, and their pixels and windows in all. Each serves the sizes half a level either way."""
    # To enlarge the frame would add windows and no detail.
    step = max(min_face / FACE_WIDTH * 2 ** (0.5 / levels_per_octave), 1)
    levels, pixels, windows = [], 0, 0
    while step * FACE_WIDTH * 2 ** (-0.5 / levels_per_octave) < _LARGEST_FACE * min(width, height):
        size = math.ceil(width / step), math.ceil(height / step)
        columns, rows = math.ceil(size[0] / STRIDE), math.ceil(size[1] / STRIDE)
        row_stride = columns * STRIDE + 2 * PAD + LANES
        levels.append((step, *size, columns, rows, pixels, row_stride, windows))
        pixels += row_stride * (rows * STRIDE + 2 * PAD + STRIDE)
        windows += (columns + 2 * REACH) * (rows + 2 * REACH)
        step *= 2 ** (1 / levels_per_octave)
    return np.array(levels, LEVEL), pixels, windows


@kernel
def whole_levels(levels: np.ndarray) -> np.ndarray:
    """Areas that cover everything."""
    areas = np.empty(len(levels), AREA)
    for number in range(len(levels)):
        set_area(areas[number], number, 0, 0, levels[number].columns, levels[number].rows)
    return areas


@inlined
def set_area(area: Any, level: int, left: int, top: int, right: int, bottom: int) -> None:
    area.level, area.left, area.top, area.right, area.bottom = level, left, top, right, bottom


@kernel
def in_bands(areas: np.ndarray, rows: int) -> np.ndarray:
    """The same cells, as areas of at most `rows` rows."""
    count = 0
    for area in areas:
        count += -((area.top - area.bottom) // rows)
    bands, count = np.empty(count, AREA), 0
    for area in areas:
        for row in range(area.top, area.bottom, rows):
            set_area(bands[count], area.level, area.left, row, area.right, min(row + rows, area.bottom))
            count += 1
    return bands


def count_windows(areas: np.ndarray, extra_columns: int = 0, extra_rows: int = 0) -> np.ndarray:
    """In each area, without the rim."""
    return (areas["right"] - areas["left"] + extra_columns) * (areas["bottom"] - areas["top"] + extra_rows)


@inlined
def with_rim(first: int, last: int, cells: int) -> tuple[int, int]:
    """A range of cells as a range of windows, which takes in the rim where it touches an edge."""
    return first + REACH * (first > 0), last + REACH + REACH * (last == cells)


@kernel
def build_levels(mipmap: Mipmap, pyramid: Pyramid, direct: bool, areas: np.ndarray) -> None:
    """Fill the areas' pixels, in seven bits: level 0 from the frame, and the others from up to an octave below.

    With `direct` all come from the frame, which is slower but needs no other level to be up to date.
    """
    if not len(areas):
        return
    levels = pyramid.levels
    longest = max(levels[0].width, levels[0].height) + 4 * LANES
    taps = np.empty((6, longest), np.int32)
    line = np.empty(max(mipmap.frame.shape[1] * 3, longest) + NEARBY + VECTOR, np.uint8)
    for area in areas:
        level = levels[area.level]
        if area.level == 0 or direct:
            halvings = halvings_for(mipmap, level.step / 1.5)
            image = halved(mipmap, halvings)
            pixels, step = image.ravel(), level.step / (1 << halvings)
            source = _Source(0, image.shape[1], image.shape[0], image.shape[1] * 3, 3)
        else:
            number = 0
            while level.step > 2.001 * levels[number].step:
                number += 1
            finer = levels[number]
            pixels, step = pyramid.pixels, level.step / finer.step
            source = _Source(pixel_at(finer, 0, 0), finer.width, finer.height, finer.row_stride, 1)
        _shrink(pixels, source, step, pyramid.pixels, level, area, taps, line)


@inlined
def pixel_at(level: Any, x: int, y: int) -> int:
    return level.first_pixel + (y + PAD) * level.row_stride + x + PAD


@inlined
def _padded_span(first: int, last: int, cells: int) -> tuple[int, int]:
    """A range of cells as a range of pixels, which takes in the padding where it touches an edge."""
    return first * STRIDE if first else -PAD, last * STRIDE + (PAD + 1) * (last == cells)


@inlined
def _shrink(
    pixels: np.ndarray,
    source: _Source,
    step: float,
    target: np.ndarray,
    level: Any,
    area: Any,
    table: np.ndarray,
    line: np.ndarray,
) -> None:
    """Blend two source rows into `line`, then weigh words of that line into the area's grey pixels."""
    start, width, height, row_stride, channels = source
    x1, x2 = _padded_span(area.left, area.right, level.columns)
    y1, y2 = _padded_span(area.top, area.bottom, level.rows)
    lefts, rights, across, tops, bottoms, down = table[0], table[1], table[2], table[3], table[4], table[5]
    spacing = floats(ints(1)) * step
    for i in range(0, x2 - x1, LANES):
        store_taps((floats(lane_numbers() + x1 + i) + 0.5) * step, spacing, width, i, lefts, rights, across)
    for i in range(0, y2 - y1, LANES):
        store_taps((floats(lane_numbers() + y1 + i) + 0.5) * step, spacing, height, i, tops, bottoms, down)
    first, last = lefts[0] * channels, (rights[(x2 - x1 - 1) | (LANES - 1)] + 1) * channels

    for y in range(-_ROWS_AHEAD, y2 - y1):
        if channels == 3 and y + _ROWS_AHEAD < y2 - y1:
            for row in (tops[y + _ROWS_AHEAD], bottoms[y + _ROWS_AHEAD]):
                prefetch_bytes(pixels, row * row_stride + first, last - first)
        if y < 0:
            continue
        upper, lower = start + tops[y] * row_stride + first, start + bottoms[y] * row_stride + first
        # Equal shares cancel a dither or a one-pixel check, which would otherwise beat into face-like blobs.
        share = 128 if channels == 3 and 2 <= step < 3 else down[y]
        blend_rows(pixels, upper, lower, last - first, share, channels == 3, line, 0)

        at = pixel_at(level, x1, y1 + y)
        for x in range(0, x2 - x1, LANES):
            shares = (load(across, x) + 8) >> 4
            words = gather_rising_words(line, -first, load(lefts, x) * channels)
            if channels == 3:
                sums = dot4(ints(32), words, (16 - shares) * _LUMA)
                sums = dot4(sums, gather_rising_words(line, -first, load(rights, x) * 3), shares * _LUMA)
            else:
                shares = shares * (load(rights, x) - load(lefts, x))
                sums = dot4(ints(32), words, (16 - shares | shares << 8) * WORD)
            store(target, at + x, sums >> 6)
