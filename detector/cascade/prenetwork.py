"""The pre-network: a 300-16-1 perceptron that sees every window and throws most of them out."""

from typing import NamedTuple

import numpy as np

from ...errors import ModelError
from ..nn.matmul import MANY_REGISTERS, aligned, in_whole_words, longest_run, multiplier, pack_kernel
from ..nn.model_file import Weights
from ..nn.network import activate
from ..simd import LANES, WORD, clip, dot4, floats, inlined, ints, kernel, load, load_words, sqrt, store
from .candidates import COLUMNS as CANDIDATE_COLUMNS
from .candidates import HEIGHT, LEVEL, LOGIT, WIDTH, X, Y
from .pyramid import (
    COLUMNS,
    FACE_HEIGHT,
    FACE_WIDTH,
    FIRST_PIXEL,
    FIRST_WINDOW,
    REACH,
    ROW_STRIDE,
    ROWS,
    STRIDE,
    WINDOW_HEIGHT,
    WINDOW_WIDTH,
    Pyramid,
    with_rim,
)

HIDDEN_UNITS = LANES
_TILE_WINDOWS = 12 if MANY_REGISTERS else 4


@inlined
def _window_start(corner: int, window: int) -> int:
    return corner + window * STRIDE


_multiply = multiplier(_TILE_WINDOWS, 1, _window_start)


class Prenetwork(NamedTuple):
    weights: np.ndarray
    run: int
    floor: float  # added to a window's standard deviation, so that a blank wall's noise is not blown up
    floor_share: float  # of the window's mean, added too: a dark picture then looks much as a bright one does
    scales: np.ndarray
    biases: np.ndarray
    output_weights: np.ndarray
    output_scale: float
    output_bias: float
    threshold: float


def pack_prenetwork(weights: Weights, threshold: float) -> Prenetwork:
    shapes = [(HIDDEN_UNITS, WINDOW_HEIGHT, WINDOW_WIDTH, 1), (1, 1, 1, HIDDEN_UNITS)]
    if [layer.kernel.shape for layer in weights.layers] != shapes:
        raise ModelError(f"the model is damaged: its pre-network is not 300-{HIDDEN_UNITS}-1")
    floor, floor_share = (float(weights.settings.get(key, np.nan)) for key in ("floor", "floor_share"))
    if not (floor > 0 and floor_share >= 0):
        raise ModelError(f"the model is damaged: no pre-network has the settings {dict(weights.settings)}")
    hidden, output = weights.layers
    padded = in_whole_words(hidden.kernel)
    return Prenetwork(
        aligned(pack_kernel(padded)),
        longest_run(padded),
        floor,
        floor_share,
        hidden.scale.astype(np.float32),
        hidden.bias.astype(np.float32),
        np.tile(output.kernel.astype(np.int8).ravel(), WORD),
        float(output.scale[0]),
        float(output.bias[0]),
        threshold,
    )


@kernel
def scan(network: Prenetwork, pyramid: Pyramid, areas: np.ndarray) -> np.ndarray:
    """The windows of `areas` that pass, as candidates. Every window's hidden layer is left in the pyramid.

    hidden = ReLU(weights · window / (deviation(window) + floor) + bias). The weights sum to zero, so the
    window's mean drops out and its contrast can be divided out after the product.
    """
    cells = widest = 0
    for index in range(len(areas)):
        cells += (areas[index, 3] - areas[index, 1]) * (areas[index, 4] - areas[index, 2])
        widest = max(widest, areas[index, 3] - areas[index, 1] + 2 * REACH + _TILE_WINDOWS)
    survivors, count = np.empty((cells, CANDIDATE_COLUMNS), np.float32), 0
    sums = np.empty(widest * HIDDEN_UNITS, np.int32)
    moments = np.zeros((4, widest * STRIDE + WINDOW_WIDTH + 3 * LANES), np.int32)
    gains = np.empty(widest * STRIDE + LANES, np.float32)
    scale, bias = load(network.scales, 0), load(network.biases, 0)
    pixels, hidden, floors = pyramid.pixels, pyramid.hidden, (network.floor, network.floor_share)

    for index in range(len(areas)):
        number, left, top, right, bottom = areas[index]
        level, step = pyramid.levels[number], pyramid.steps[number]
        row_stride = level[ROW_STRIDE]
        first, last = with_rim(left, right, level[COLUMNS])
        first_row, last_row = with_rim(top, bottom, level[ROWS])
        windows = last - first

        for row in range(first_row, last_row):
            corner = level[FIRST_PIXEL] + (row * row_stride + first) * STRIDE
            _measure_contrast(pixels, corner, row_stride, windows, row == first_row, floors, moments, gains)
            patch = (WINDOW_HEIGHT, WINDOW_WIDTH + 1, row_stride)
            _multiply(pixels, corner, windows, patch, network.weights, network.run, HIDDEN_UNITS, sums)
            at = (level[FIRST_WINDOW] + row * (level[COLUMNS] + 2 * REACH) + first) * HIDDEN_UNITS
            for window in range(windows):
                values = floats(load(sums, window * HIDDEN_UNITS)) * gains[np.uintp(window * STRIDE)] * scale + bias
                store(hidden, at + window * HIDDEN_UNITS, activate(values))
            if top <= row - REACH < bottom:
                at += (left + REACH - first) * HIDDEN_UNITS
                count = _pass_row(network, hidden, at, sums, (number, left, right, row - REACH), step, survivors, count)
    return survivors[:count]


@inlined
def _measure_contrast(
    pixels: np.ndarray,
    corner: int,
    row_stride: int,
    windows: int,
    afresh: bool,
    floors: tuple[float, float],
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
        store(gains, x, 1 / (deviation + floors[0] + floats(sums) * (floors[1] / area)))


@inlined
def _pass_row(
    network: Prenetwork,
    hidden: np.ndarray,
    at: int,
    parts: np.ndarray,
    cells: tuple[int, int, int, int],
    step: float,
    survivors: np.ndarray,
    count: int,
) -> int:
    """Apply the output unit to one row of cells, append those that pass, and return the new count."""
    number, left, right, row = cells
    weights = load_words(network.output_weights, 0)
    for cell in range(0, right - left, WORD):
        store(parts, cell * WORD, dot4(ints(0), load_words(hidden, at + cell * HIDDEN_UNITS), weights))
    least = (network.threshold - network.output_bias) / network.output_scale
    passed = 0
    for cell in range(right - left):  # with no branch, which would be mispredicted at every survivor
        i, slot = np.uint32(cell * WORD), np.uint32(2 * passed)
        product = parts[i] + parts[i + 1] + parts[i + 2] + parts[i + 3]
        parts[slot], parts[slot + 1] = cell, product
        passed += product >= least
    for pair in range(passed):
        cell, product = parts[2 * pair], parts[2 * pair + 1]
        survivors[count, LEVEL] = number
        survivors[count, LOGIT] = product * network.output_scale + network.output_bias
        survivors[count, X], survivors[count, Y] = (left + cell + 0.5) * STRIDE * step, (row * STRIDE + 2) * step
        survivors[count, WIDTH], survivors[count, HEIGHT] = FACE_WIDTH * step, FACE_HEIGHT * step
        count += 1
    return count
