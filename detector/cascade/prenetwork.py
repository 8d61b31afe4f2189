"""The pre-network: a 300-16-1 perceptron that sees every window and throws most of them out."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ...errors import ModelError
from ..nn.matmul import MANY_REGISTERS, Patch, aligned, in_whole_words, longest_run, multiplier, pack_kernel
from ..nn.model_file import Weights
from ..nn.network import activate
from ..simd import LANES, WORD, clip, dot4, floats, inlined, ints, kernel, load, load_words, sqrt, store
from .candidates import ANGLE, COLUMNS, HEIGHT, LOGIT, QUARTER_TURN, WIDTH, X, Y
from .pyramid import (
    FACE_HEIGHT,
    FACE_SIZE,
    FACE_WIDTH,
    REACH,
    STRIDE,
    WINDOW_HEIGHT,
    WINDOW_WIDTH,
    Pyramid,
    pixel_at,
    with_rim,
)
from .thresholds import threshold_for

HIDDEN_UNITS = LANES
_TILE_WINDOWS = 12 if MANY_REGISTERS else 4


@inlined
def _window_start(corner: int, window: int) -> int:
    return corner + window * STRIDE


_multiply = multiplier(_TILE_WINDOWS, 1, _window_start)


class Prenetwork(NamedTuple):
    weights: np.ndarray  # a row for each quarter turn
    runs: np.ndarray
    floor: float  # added to a window's standard deviation, so that a blank wall's noise is not blown up
    floor_share: float  # of the window's mean, added too: a dark picture then looks much as a bright one does
    scales: np.ndarray
    biases: np.ndarray
    output_weights: np.ndarray
    output_scale: float
    output_bias: float


@functools.lru_cache(maxsize=8)
def pack_prenetwork(weights: Weights) -> Prenetwork:
    shapes = [(HIDDEN_UNITS, WINDOW_HEIGHT, WINDOW_WIDTH, 1), (1, 1, 1, HIDDEN_UNITS)]
    if [layer.kernel.shape for layer in weights.layers] != shapes:
        raise ModelError(f"the model is damaged: its pre-network is not 300-{HIDDEN_UNITS}-1")
    floor, floor_share = (float(weights.settings.get(key, np.nan)) for key in ("floor", "floor_share"))
    if not (floor > 0 and floor_share >= 0):
        raise ModelError(f"the model is damaged: no pre-network has the settings {dict(weights.settings)}")
    hidden, output = weights.layers
    # To turn the weights is far less work than to turn the picture.
    turned = [in_whole_words(np.rot90(hidden.kernel, -turn, (1, 2))) for turn in range(4)]
    packed = [np.resize(pack_kernel(each), turned[0].size) for each in turned]
    return Prenetwork(
        aligned(np.concatenate(packed)).reshape(4, -1),
        np.array([longest_run(each) for each in turned]),
        floor,
        floor_share,
        hidden.scale.astype(np.float32),
        hidden.bias.astype(np.float32),
        np.tile(output.kernel.astype(np.int8).ravel(), WORD),
        float(output.scale[0]),
        float(output.bias[0]),
    )


@kernel
def scan(network: Prenetwork, thresholds: np.ndarray, pyramid: Pyramid, areas: np.ndarray) -> np.ndarray:
    """The windows of `areas` that pass, as candidates. Every window's hidden layer is left in the pyramid.

    hidden = ReLU(weights · window / (deviation(window) + floor) + bias). The weights sum to zero, so the
    window's mean drops out and its contrast can be divided out after the product. All turns share the upright
    window's contrast.
    """
    cells = widest = 0
    for area in areas:
        cells += (area.right - area.left) * (area.bottom - area.top)
        widest = max(widest, area.right - area.left + 2 * REACH + _TILE_WINDOWS)
    survivors, count = np.empty((cells * len(pyramid.hidden), COLUMNS), np.float32), 0
    sums = np.empty(widest * HIDDEN_UNITS, np.int32)
    moments = np.zeros((4, widest * STRIDE + WINDOW_WIDTH + 3 * LANES), np.int32)
    gains = np.empty(widest * STRIDE + LANES, np.float32)
    scale, bias, pixels, hidden = load(network.scales, 0), load(network.biases, 0), pyramid.pixels, pyramid.hidden

    for area in areas:
        level = pyramid.levels[area.level]
        threshold = threshold_for(thresholds, FACE_SIZE * level.step)
        first, last = with_rim(area.left, area.right, level.columns)
        first_row, last_row = with_rim(area.top, area.bottom, level.rows)
        windows = last - first
        for row in range(first_row, last_row):
            upright = _window_corner(level, first, row, WINDOW_WIDTH, WINDOW_HEIGHT)
            _measure_contrast(network, pixels, upright, level.row_stride, windows, row == first_row, moments, gains)
            for turn in range(len(hidden)):
                weights, run = network.weights[turn], network.runs[turn]
                if turn % 2:
                    corner = _window_corner(level, first, row, WINDOW_HEIGHT, WINDOW_WIDTH)
                    patch = Patch(WINDOW_WIDTH, WINDOW_HEIGHT, level.row_stride)
                    _multiply(pixels, corner, windows, patch, weights, run, HIDDEN_UNITS, sums)
                else:
                    patch = Patch(WINDOW_HEIGHT, WINDOW_WIDTH + 1, level.row_stride)
                    _multiply(pixels, upright, windows, patch, weights, run, HIDDEN_UNITS, sums)
                at = hidden_at(pyramid, level, turn, first, row)
                for window in range(windows):
                    values = floats(load(sums, window * HIDDEN_UNITS)) * gains[np.uintp(window * STRIDE)]
                    store(hidden, at + window * HIDDEN_UNITS, activate(values * scale + bias))
                if area.top <= row - REACH < area.bottom:
                    at += (area.left + REACH - first) * HIDDEN_UNITS
                    passed = _pass_cells(network, hidden, at, area.right - area.left, threshold, sums)
                    _propose(network, sums, passed, area.left, row - REACH, level.step, turn, survivors[count:])
                    count += passed
    return survivors[:count]


@inlined
def hidden_at(pyramid: Pyramid, level: Any, turn: int, column: int, row: int) -> int:
    """Where a window's hidden values begin in the flattened `pyramid.hidden`. Columns and rows count the rim."""
    window = level.first_window + row * (level.columns + 2 * REACH) + column
    return turn * pyramid.hidden.shape[1] + window * HIDDEN_UNITS


@inlined
def _window_corner(level: Any, column: int, row: int, width: int, height: int) -> int:
    x, y = (column - REACH) * STRIDE - (width - STRIDE) // 2, (row - REACH) * STRIDE - (height - STRIDE) // 2
    return pixel_at(level, x, y)


@inlined
def _measure_contrast(
    network: Prenetwork,
    pixels: np.ndarray,
    corner: int,
    row_stride: int,
    windows: int,
    afresh: bool,
    moments: np.ndarray,
    gains: np.ndarray,
) -> None:
    """gains[x] = 1 / (deviation + floor) of the window at column x.

    The first two rows of `moments` carry each column's sum and sum of squares from one row of windows to the next.
    """
    size, width = moments.shape[1], (windows - 1) * STRIDE + WINDOW_WIDTH
    for x in range(0, width, LANES):
        sums, squares = (ints(0), ints(0)) if afresh else (load(moments, x), load(moments, size + x))
        for y in range(0 if afresh else WINDOW_HEIGHT - STRIDE, WINDOW_HEIGHT):
            entering = load(pixels, corner + y * row_stride + x)
            sums, squares = sums + entering, dot4(squares, entering, entering)
        for y in range(0 if afresh else -STRIDE, 0):
            leaving = load(pixels, corner + y * row_stride + x)
            sums, squares = sums - leaving, squares - dot4(ints(0), leaving, leaving)
        store(moments, x, sums)
        store(moments, size + x, squares)
    for at in (0, size):
        for x in range(at, at + width, LANES):
            store(moments, 2 * size + x, load(moments, x) + load(moments, x + 1) + load(moments, x + 2))
    area = WINDOW_WIDTH * WINDOW_HEIGHT
    for x in range(0, windows * STRIDE, LANES):
        sums, squares = ints(0), ints(0)
        for third in range(0, WINDOW_WIDTH, 3):
            sums, squares = sums + load(moments, 2 * size + x + third), squares + load(moments, 3 * size + x + third)
        deviation = sqrt(clip(floats(squares * area - sums * sums), 0, np.inf)) * (1 / area)
        store(gains, x, 1 / (deviation + network.floor + floats(sums) * (network.floor_share / area)))


@inlined
def _pass_cells(
    network: Prenetwork, hidden: np.ndarray, at: int, cells: int, threshold: float, parts: np.ndarray
) -> int:
    """Apply the output unit to a row of cells. Returns how many pass, and leaves their numbers and sums in `parts`."""
    weights = load_words(network.output_weights, 0)
    for cell in range(0, cells, WORD):
        store(parts, cell * WORD, dot4(ints(0), load_words(hidden, at + cell * HIDDEN_UNITS), weights))
    least = (threshold - network.output_bias) / network.output_scale
    passed = 0
    for cell in range(cells):  # with no branch, which would be mispredicted at every survivor
        i, slot = np.uint32(cell * WORD), np.uint32(2 * passed)
        product = parts[i] + parts[i + 1] + parts[i + 2] + parts[i + 3]
        parts[slot], parts[slot + 1] = cell, product
        passed += product >= least
    return passed


@inlined
def _propose(
    network: Prenetwork, pairs: np.ndarray, count: int, left: int, row: int, step: float, turn: int, rows: np.ndarray
) -> None:
    """Write what `_pass_cells` left in `pairs` as candidates."""
    # A side of even length reaches half a pixel further past its cell's middle.
    x, y, width, height = (2.0, 1.5, FACE_HEIGHT, FACE_WIDTH) if turn % 2 else (1.5, 2.0, FACE_WIDTH, FACE_HEIGHT)
    for item in range(count):
        cell, product = pairs[2 * item], pairs[2 * item + 1]
        store(rows, item * COLUMNS, floats(ints(0)))
        rows[item, ANGLE], rows[item, LOGIT] = turn * QUARTER_TURN, product * network.output_scale + network.output_bias
        rows[item, X], rows[item, Y] = ((left + cell) * STRIDE + x) * step, (row * STRIDE + y) * step
        rows[item, WIDTH], rows[item, HEIGHT] = width * step, height * step
