"""A frame as 32 x 24 grey cells: how it is lit, and which way its edges run, which the light does not change."""

from typing import Any, NamedTuple

import numpy as np

from ..simd import LANES, clip, floats, inlined, ints, kernel, load, sqrt, store, total

ROWS, COLUMNS = 24, 32
CELLS = ROWS * COLUMNS
# Where each plane begins. An edge is the gradient, shortened to a length of at most 1. A shade is a
# grey level less the mean, and 0 on black bars.
_EDGES_ACROSS, _EDGES_DOWN, _SHADES, _LEVELS, _INSIDE, _UNCLIPPED = range(0, 6 * CELLS, CELLS)

_BLACK, _WHITE = 3, 248  # grey levels beyond which detail is lost
_BAR_LEVEL, _BAR_RIPPLE = 18, 0.5
_NOISE, _FAINT = 1.0, 0.04  # an edge counts little below these grey levels, plus this share of the frame's range
_SHIFTS = [down * COLUMNS + across for down in range(-3, 4) for across in range(-6, 7)]
_FEW_EDGES = 8.0  # in cells. Two frames that share fewer cannot be much alike


class Lighting(NamedTuple):
    """In grey levels, without any black bars."""

    darkest: float
    mean: float
    brightest: float


class Blend(NamedTuple):
    """How far a frame is a mixture of one before it and one after.

    Attributes:
        progress: from 0 at the first to 1 at the last.
        residual: how far its cells lie from that mixture, as a share of the difference between theirs.
        overshoot: likewise, how far they lie outside the range of theirs.
        variance: as a share of theirs. To mix two pictures lowers it, and to move one does not.
    """

    progress: float
    residual: float
    overshoot: float
    variance: float


@kernel
def make_thumbnail(brightness: np.ndarray) -> tuple[np.ndarray, Lighting]:
    """From a grid of grey levels."""
    cells, thumbnail = np.zeros(CELLS + COLUMNS + LANES, np.float32), np.empty(_UNCLIPPED + CELLS, np.float32)
    _shrink(brightness, cells)
    top, bottom = _inside_bars(cells, ROWS, COLUMNS, COLUMNS, 1)
    left, right = _inside_bars(cells, COLUMNS, 1, ROWS, COLUMNS)
    inside = np.zeros(CELLS, np.float32)
    darkest, light, brightest = np.float32(255), np.float32(0), np.float32(0)
    for row in range(ROWS):
        for column in range(COLUMNS):
            at = row * COLUMNS + column
            thumbnail[_UNCLIPPED + at] = _BLACK < cells[at] < _WHITE
            if top <= row < bottom and left <= column < right:
                darkest, light, brightest = min(darkest, cells[at]), light + cells[at], max(brightest, cells[at])
                inside[at] = row + 1 < bottom and column + 1 < right
    faint, mean = _NOISE + _FAINT * (brightest - darkest), light / ((bottom - top) * (right - left))
    for at in range(0, CELLS, LANES):
        across, down = load(cells, at + 1) - load(cells, at), load(cells, at + COLUMNS) - load(cells, at)
        scale = load(inside, at) / sqrt(across * across + down * down + faint * faint)
        store(thumbnail, _EDGES_ACROSS + at, across * scale)
        store(thumbnail, _EDGES_DOWN + at, down * scale)
        store(thumbnail, _LEVELS + at, load(cells, at))
        store(thumbnail, _INSIDE + at, load(inside, at))
        store(thumbnail, _SHADES + at, (load(cells, at) - mean) * load(inside, at))
    return thumbnail, Lighting(float(darkest), float(mean), float(brightest))


@kernel
def _shrink(grid: np.ndarray, cells: np.ndarray) -> None:
    height, width = grid.shape
    starts, line = np.empty(COLUMNS + 1, np.int64), np.empty(width, np.float32)
    for column in range(COLUMNS + 1):
        starts[column] = column * width // COLUMNS
    for row in range(ROWS):
        top, bottom = row * height // ROWS, max((row + 1) * height // ROWS, row * height // ROWS + 1)
        for x in range(width):
            line[x] = grid[top, x]
        for y in range(top + 1, bottom):
            for x in range(width):
                line[x] += grid[y, x]
        for column in range(COLUMNS):
            light, count = line[starts[column]], max(starts[column + 1] - starts[column], 1)
            for x in range(starts[column] + 1, starts[column + 1]):
                light += line[x]
            cells[row * COLUMNS + column] = light / np.float32(count * (bottom - top))


@inlined
def _inside_bars(cells: np.ndarray, lines: int, line_stride: int, length: int, stride: int) -> tuple[int, int]:
    """The range of rows or columns between black bars, less the one at each bar's edge."""
    first, last, most = 0, lines, lines // 2 - 3
    while first < most and _is_bar(cells, first * line_stride, length, stride):
        first += 1
    while last > lines - most and _is_bar(cells, (last - 1) * line_stride, length, stride):
        last -= 1
    return first + (first > 0), last - (last < lines)


@inlined
def _is_bar(cells: np.ndarray, start: int, length: int, stride: int) -> bool:
    for step in range(length):
        if cells[start] > _BAR_LEVEL or abs(cells[start + step * stride] - cells[start]) > _BAR_RIPPLE:
            return False
    return True


@kernel
def edge_similarity(first: np.ndarray, second: np.ndarray, shift: int) -> float:
    """The cosine of two frames' edges where neither is clipped, with `second` read `shift` cells further on."""
    shared = ones = others = floats(ints(0))
    for at in range(max(-shift, 0), CELLS - max(shift, 0) - LANES + 1, LANES):
        unclipped = load(first, _UNCLIPPED + at) * load(second, _UNCLIPPED + at + shift)
        for plane in (_EDGES_ACROSS, _EDGES_DOWN):
            one, other = load(first, plane + at) * unclipped, load(second, plane + at + shift) * unclipped
            shared, ones, others = shared + one * other, ones + one * one, others + other * other
    return _sum(shared) / np.sqrt(_sum(ones) * _sum(others) + _FEW_EDGES**2)


def best_shifted_similarity(first: np.ndarray, second: np.ndarray) -> float:
    return max(edge_similarity(first, second, shift) for shift in _SHIFTS)


@kernel
def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Of two frames' shades. It falls later than their edges' similarity does, as things move."""
    return _dot(first, second) / np.sqrt(_dot(first, first) * _dot(second, second) + 1)


@kernel
def measure_blend(first: np.ndarray, middle: np.ndarray, last: np.ndarray) -> Blend:
    inside = np.empty(CELLS, np.float32)  # bars that only one shot has are mixed like the rest
    for at in range(0, CELLS, LANES):
        store(inside, at, clip(load(first, _INSIDE + at), load(last, _INSIDE + at), 1))
    first, middle, last = _shaded_over(first, inside), _shaded_over(middle, inside), _shaded_over(last, inside)
    firsts, lasts, ends = _dot(first, first), _dot(last, last), _dot(first, last)
    progress = (_dot(middle, last) - _dot(middle, first) + firsts - ends) / (firsts + lasts - 2 * ends + 1)
    outside = errors = spread = floats(ints(0))
    for at in range(_SHADES, _SHADES + CELLS, LANES):
        one, other, shade = load(first, at), load(last, at), load(middle, at)
        low, high = clip(one, -np.inf, other), clip(one, other, np.inf)
        error = shade - one - (other - one) * progress
        outside += clip(low - shade, 0, np.inf) + clip(shade - high, 0, np.inf)
        errors, spread = errors + clip(error, 0 - error, np.inf), spread + high - low
    variance, whole = _dot(middle, middle) / np.sqrt(firsts * lasts + 1), _sum(spread) + 1
    return Blend(progress, _sum(errors) / whole, _sum(outside) / whole, variance)


@kernel
def _shaded_over(thumbnail: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A thumbnail with only its shades, which are those of the cells where `inside` is 1."""
    light = count = floats(ints(0))
    for at in range(0, CELLS, LANES):
        light, count = light + load(thumbnail, _LEVELS + at) * load(inside, at), count + load(inside, at)
    shaded, mean = np.empty(_SHADES + CELLS, np.float32), _sum(light) / _sum(count)
    for at in range(0, CELLS, LANES):
        store(shaded, _SHADES + at, (load(thumbnail, _LEVELS + at) - mean) * load(inside, at))
    return shaded


@inlined
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    products = floats(ints(0))
    for at in range(_SHADES, _SHADES + CELLS, LANES):
        products += load(first, at) * load(second, at)
    return _sum(products)


@inlined
def _sum(lanes: Any) -> float:
    """In fixed point, so that every processor gives the same result."""
    return total(ints(lanes * 16)) / 16
