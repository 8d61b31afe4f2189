"""The cheapest module: a perceptron on the pre-network's hidden values in a window and its neighbours."""

import numpy as np

from ....configs.schema import Stage
from ...nn.model_file import Weights
from ...nn.network import Network, forward, pack_network
from ...simd import VECTOR, kernel, load_words, store_words
from ..candidates import LEVEL, X, Y
from ..prenetwork import HIDDEN_UNITS
from ..pyramid import COLUMNS, FIRST_WINDOW, REACH, ROWS, STRIDE, Pyramid
from .experts import count_experts, refit
from .interface import Module, Scene

SIDE = 2 * REACH + 1
_ROW_SIZE = SIDE * HIDDEN_UNITS


class Context(Module):
    def __init__(self, weights: Weights, stage: Stage) -> None:
        super().__init__(weights, stage)
        self._network = pack_network(weights.layers, (SIDE, SIDE, HIDDEN_UNITS), batch=64)
        self._reading = (count_experts(weights), stage.carry, False)

    def judge(self, scene: Scene, candidates: np.ndarray, threshold: float) -> np.ndarray:
        return _judge(self._network, self._reading, scene.pyramid, candidates, threshold)


@kernel
def _judge(
    network: Network, reading: tuple[int, float, bool], pyramid: Pyramid, candidates: np.ndarray, threshold: float
) -> np.ndarray:
    inputs, outputs = (
        np.zeros(network.batch * network.input_size, np.uint8),
        np.empty((network.batch, network.output_size), np.float32),
    )
    survivors, count = np.empty_like(candidates), 0
    levels = pyramid.levels
    for first in range(0, len(candidates), network.batch):
        batch = candidates[first : first + network.batch]
        for item in range(len(batch)):
            level = int(batch[item, LEVEL])
            cell = pyramid.steps[level] * STRIDE
            left = min(max(int(batch[item, X] / cell), 0), levels[level, COLUMNS] - 1)
            top = min(max(int(batch[item, Y] / cell), 0), levels[level, ROWS] - 1)
            for row in range(SIDE):
                window = levels[level, FIRST_WINDOW] + (top + row) * (levels[level, COLUMNS] + 2 * REACH) + left
                for at in (0, _ROW_SIZE - VECTOR):  # two vectors that overlap cover a row
                    words = load_words(pyramid.hidden, window * HIDDEN_UNITS + at)
                    store_words(inputs, (item * SIDE + row) * _ROW_SIZE + at, words)
        forward(network, inputs, len(batch), outputs)
        count = refit(outputs, batch, reading, threshold, survivors, count)
    return survivors[:count]
