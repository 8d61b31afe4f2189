"""The grey image pyramid, and the grid of windows on each of its levels.

A level is cut into cells of `STRIDE` pixels, with one window centred on each. Around them lies a rim of
`REACH` more cells, over repeated edge pixels, so that a face cut by the frame has neighbours like any other.
"""

import math
from typing import NamedTuple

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
from .resampling import blend_rows, fetch, store_taps

WINDOW_WIDTH, WINDOW_HEIGHT = 15, 20
STRIDE = 3
REACH = 2
FACE_WIDTH, FACE_HEIGHT = 11.2, 14.6  # the face that a window is meant for, in its level's pixels
PAD_LEFT = REACH * STRIDE + (WINDOW_WIDTH - STRIDE) // 2
PAD_TOP = REACH * STRIDE + (WINDOW_HEIGHT - STRIDE) // 2

_ROWS_AHEAD = 6
_LUMA = 0x010201  # the weights of B, G and R, a byte each

# The columns of `Pyramid.levels`. COLUMNS and ROWS count cells, without the rim.
WIDTH, HEIGHT, COLUMNS, ROWS, FIRST_PIXEL, ROW_STRIDE, FIRST_WINDOW = range(7)


class Pyramid(NamedTuple):
    """`steps` are frame pixels to a level's pixel. `hidden` holds the pre-network's hidden layer for every window."""

    levels: np.ndarray
    steps: np.ndarray
    pixels: np.ndarray
    hidden: np.ndarray


def empty_pyramid(width: int, height: int, min_face: float, levels_per_octave: float) -> Pyramid:
    """Levels from `min_face` up to a face that overfills the frame. Each serves the sizes half a level either way."""
    count = math.ceil(math.log2(1.2 * min(width, height) / min_face) * levels_per_octave)
    steps = [min_face / FACE_WIDTH * 2 ** ((n + 0.5) / levels_per_octave) for n in range(count)]
    levels, pixels, windows = [], 0, 0
    for step in steps:
        size = math.ceil(width / step), math.ceil(height / step)
        columns, rows = math.ceil(size[0] / STRIDE), math.ceil(size[1] / STRIDE)
        row_stride = (columns + 2 * REACH) * STRIDE + WINDOW_WIDTH + LANES
        levels.append([*size, columns, rows, pixels, row_stride, windows])
        pixels += row_stride * ((rows + 2 * REACH) * STRIDE + WINDOW_HEIGHT)
        windows += (columns + 2 * REACH) * (rows + 2 * REACH)
    return Pyramid(
        np.array(levels, np.int64).reshape(-1, 7),
        np.array(steps, np.float64),
        np.zeros(pixels + 4 * VECTOR, np.uint8),
        np.zeros((windows + LANES) * LANES, np.uint8),
    )


def whole_levels(pyramid: Pyramid) -> np.ndarray:
    """Areas that cover everything. An *area* is a row of level, left, top, right and bottom, in cells."""
    areas = np.zeros((len(pyramid.levels), 5), np.int64)
    areas[:, 0] = np.arange(len(areas))
    areas[:, 3:] = pyramid.levels[:, COLUMNS : ROWS + 1]
    return areas


@kernel
def in_bands(areas: np.ndarray, rows: int) -> np.ndarray:
    """The same cells, as areas of at most `rows` rows."""
    count = 0
    for index in range(len(areas)):
        count += -((areas[index, 2] - areas[index, 4]) // rows)
    bands, count = np.empty((count, 5), np.int64), 0
    for index in range(len(areas)):
        level, left, top, right, bottom = areas[index]
        for row in range(top, bottom, rows):
            for column, value in enumerate((level, left, row, right, min(row + rows, bottom))):
                bands[count, column] = value
            count += 1
    return bands


def count_windows(areas: np.ndarray) -> np.ndarray:
    """In each area, without the rim."""
    return (areas[:, 3:] - areas[:, 1:3]).prod(axis=1)


@inlined
def with_rim(first: int, last: int, cells: int) -> tuple[int, int]:
    """A range of cells as a range of windows, which takes in the rim where it touches an edge."""
    return first + REACH * (first > 0), last + REACH + REACH * (last == cells)


@kernel
def draw(frame: np.ndarray, pyramid: Pyramid, direct: bool, areas: np.ndarray) -> None:
    """Fill the areas' pixels, in seven bits: level 0 from the frame, and the others from up to an octave below.

    With `direct` all come from the frame, which is coarser and slower but needs no other level to be up to date.
    """
    if not len(areas):
        return
    longest = max(pyramid.levels[0, WIDTH], pyramid.levels[0, HEIGHT]) + 4 * LANES
    scratch = np.empty((6, longest), np.int32), np.empty(max(frame.shape[1] * 3, longest) + NEARBY + VECTOR, np.uint8)
    for index in range(len(areas)):
        number, left, top, right, bottom = areas[index]
        level = pyramid.levels[number]
        x1 = left * STRIDE if left else -PAD_LEFT
        y1 = top * STRIDE if top else -PAD_TOP
        x2 = right * STRIDE + (PAD_LEFT + 1) * (right == level[COLUMNS])
        y2 = bottom * STRIDE + (PAD_TOP + 1) * (bottom == level[ROWS])
        if number == 0 or direct:
            source, step = frame.ravel(), pyramid.steps[number]
            layout = (0, frame.shape[1], frame.shape[0], frame.shape[1] * 3, 3)
        else:
            below = 0
            while pyramid.steps[number] > 2.001 * pyramid.steps[below]:
                below += 1
            origin = pyramid.levels[below]
            source, step = pyramid.pixels, pyramid.steps[number] / pyramid.steps[below]
            layout = (_pixel(origin, 0, 0), origin[WIDTH], origin[HEIGHT], origin[ROW_STRIDE], 1)
        target = pyramid.pixels, _pixel(level, 0, 0), level[ROW_STRIDE]
        _shrink(source, layout, step, (x1, y1, x2, y2), target, scratch)


@inlined
def _pixel(level: np.ndarray, x: int, y: int) -> int:
    return level[FIRST_PIXEL] + (y + PAD_TOP) * level[ROW_STRIDE] + x + PAD_LEFT


@inlined
def _shrink(
    source: np.ndarray,
    layout: tuple[int, int, int, int, int],
    step: float,
    box: tuple[int, int, int, int],
    target: tuple[np.ndarray, int, int],
    scratch: tuple[np.ndarray, np.ndarray],
) -> None:
    """Blend two source rows into a line, then weigh words of that line into grey pixels."""
    (start, width, height, row_stride, channels), (x1, y1, x2, y2) = layout, box
    (pixels, origin, target_stride), (table, line) = target, scratch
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
                fetch(source, row * row_stride + first, last - first)
        if y < 0:
            continue
        upper, lower = start + tops[y] * row_stride + first, start + bottoms[y] * row_stride + first
        # Equal shares cancel a dither or a one-pixel check, which would otherwise beat into face-like blobs.
        share = 128 if channels == 3 and 2 <= step < 3 else down[y]
        blend_rows(source, upper, lower, last - first, share, channels == 3, line, 0)

        for x in range(0, x2 - x1, LANES):
            shares = (load(across, x) + 8) >> 4
            words = gather_rising_words(line, -first, load(lefts, x) * channels)
            if channels == 3:
                sums = dot4(ints(32), words, (16 - shares) * _LUMA)
                sums = dot4(sums, gather_rising_words(line, -first, load(rights, x) * 3), shares * _LUMA)
            else:
                shares = shares * (load(rights, x) - load(lefts, x))
                sums = dot4(ints(32), words, (16 - shares | shares << 8) * WORD)
            store(pixels, origin + (y1 + y) * target_stride + x1 + x, sums >> 6)
