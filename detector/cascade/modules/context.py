"""The cheapest module: a perceptron on the pre-network's hidden values in a window and its neighbours."""

from typing import Any

import numpy as np

from ....configs.schema import Stage
from ...nn.model_file import Weights
from ...nn.network import Network, forward, packed
from ...simd import inlined, kernel, load, store
from ..candidates import ANGLE, COLUMNS, QUARTER_TURN, X, Y, face_size
from ..prenetwork import HIDDEN_UNITS, hidden_at
from ..pyramid import FACE_SIZE, REACH, STRIDE, Pyramid
from .experts import Decoding, decode, decoding_for
from .interface import Scene, TrainedModule

SIDE = 2 * REACH + 1
_INPUT_SIZE = SIDE * SIDE * HIDDEN_UNITS


class Context(TrainedModule):
    def __init__(self, weights: Weights, stage: Stage) -> None:
        super().__init__(weights, stage)
        self._network = packed(weights, (SIDE, SIDE, HIDDEN_UNITS), batch=64)
        self._decoding = decoding_for(weights, stage, False)

    def judge(self, scene: Scene, candidates: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        return _judge(self._network, self._decoding, scene.pyramid, candidates, thresholds)


@kernel
def _judge(
    network: Network, decoding: Decoding, pyramid: Pyramid, candidates: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    inputs = np.zeros(network.batch * network.input_size, np.uint8)
    outputs = np.empty((network.batch, network.output_size), np.float32)
    batch, survivors, count = np.empty((network.batch, COLUMNS), np.float32), np.empty_like(candidates), 0
    number = 0
    for first in range(0, len(candidates), network.batch):
        items = min(network.batch, len(candidates) - first)
        for item in range(items):
            store(batch, item * COLUMNS, load(candidates, (first + item) * COLUMNS))
            number = _nearest_level(pyramid.levels, face_size(batch, item), number)
            turn = int(np.rint(batch[item, ANGLE] * (1 / QUARTER_TURN))) & (len(pyramid.hidden) - 1)
            batch[item, ANGLE] = turn * QUARTER_TURN  # the outputs are along the window's axes
            _gather(pyramid, pyramid.levels[number], turn, batch[item, X], batch[item, Y], inputs, item * _INPUT_SIZE)
        forward(network, inputs, items, outputs)
        count = decode(outputs, batch[:items], decoding, thresholds, survivors, count)
    return survivors[:count]


@inlined
def _nearest_level(levels: np.ndarray, size: float, guess: int) -> int:
    squared_step = (size * (1 / FACE_SIZE)) ** 2
    while guess + 1 < len(levels) and squared_step > levels[guess].step * levels[guess + 1].step:
        guess += 1
    while guess and squared_step < levels[guess].step * levels[guess - 1].step:
        guess -= 1
    return guess


@inlined
def _gather(pyramid: Pyramid, level: Any, turn: int, x: float, y: float, inputs: np.ndarray, at: int) -> None:
    """Copy the hidden values around a point, in the order that they would have if the face were upright."""
    cells_per_pixel = 1 / (level.step * STRIDE)
    column = min(max(int(x * cells_per_pixel), 0), level.columns - 1)
    row = min(max(int(y * cells_per_pixel), 0), level.rows - 1)
    middle = hidden_at(pyramid, level, turn, column + REACH, row + REACH)
    across, down = HIDDEN_UNITS, (level.columns + 2 * REACH) * HIDDEN_UNITS
    for _ in range(turn):
        across, down = down, -across
    for v in range(SIDE):
        for u in range(SIDE):
            values = load(pyramid.hidden, middle + (u - REACH) * across + (v - REACH) * down)
            store(inputs, at + (v * SIDE + u) * HIDDEN_UNITS, values)
