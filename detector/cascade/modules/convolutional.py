"""A convolutional network on a colour crop of the frame. The screen, verifier and arbiter are three sizes of it."""

import numpy as np

from ....configs.schema import Stage
from ...nn.model_file import Weights
from ...nn.network import Network, forward, pack_network
from ...simd import VECTOR, WORD, kernel
from ..candidates import WIDTH
from ..crops import Cropper, cut, make_cropper
from .experts import count_experts, refit
from .interface import Module, Scene


class Convolutional(Module):
    def __init__(self, weights: Weights, stage: Stage) -> None:
        super().__init__(weights, stage)
        self._cropper = make_cropper(weights.settings, stage.mirror)
        self._network = pack_network(weights.layers, (self._cropper.side, self._cropper.side, WORD), batch=8)
        self._reading = (count_experts(weights), stage.carry, stage.mirror)

    def costs(self, candidates: np.ndarray) -> np.ndarray:
        return candidates[:, WIDTH] + self._cropper.side**2 / 4  # a wide face takes longer to crop

    def judge(self, scene: Scene, candidates: np.ndarray, threshold: float) -> np.ndarray:
        return _judge(self._network, self._reading, self._cropper, scene.frame, candidates, threshold)


@kernel
def _judge(
    network: Network,
    reading: tuple[int, float, bool],
    cropper: Cropper,
    frame: np.ndarray,
    candidates: np.ndarray,
    threshold: float,
) -> np.ndarray:
    inputs = np.empty(network.batch * network.input_size + VECTOR, np.uint8)
    outputs = np.empty((network.batch, network.output_size), np.float32)
    survivors, count = np.empty_like(candidates), 0
    for first in range(0, len(candidates), network.batch):
        batch = candidates[first : first + network.batch]
        cut(frame, cropper, batch, inputs)
        forward(network, inputs, len(batch), outputs)
        count = refit(outputs, batch, reading, threshold, survivors, count)
    return survivors[:count]
