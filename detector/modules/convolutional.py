"""A convolutional network on a colour crop of the frame. The screen, verifier and arbiter are three sizes of it."""

import numpy as np

from facesieve.candidates import X, Y, face_size
from facesieve.configs.schema import Stage
from facesieve.crops import crop_pattern, fetch_crop, normalise, sample
from facesieve.errors import ModelError
from facesieve.models import Weights
from facesieve.modules.experts import count_experts, refit
from facesieve.modules.interface import Module, Scene
from facesieve.network import Network, forward, pack_network
from facesieve.vector import WORD, kernel


class Convolutional(Module):
    def __init__(self, weights: Weights, stage: Stage) -> None:
        super().__init__(weights, stage)
        side = int(weights.settings["side"])
        if side not in range(WORD, 257, WORD):
            raise ModelError(f"the model is damaged: a crop cannot be {side} pixels wide")
        self._pattern = crop_pattern(side, weights.settings["span"], weights.settings["fovea"])
        self._network = pack_network(weights.layers, (side, side, WORD), batch=8)
        self._reading = (count_experts(weights), stage.carry, stage.mirror)

    def judge(self, scene: Scene, candidates: np.ndarray, threshold: float) -> np.ndarray:
        return _judge(self._network, self._reading, self._pattern, scene.frame, candidates, threshold)


@kernel
def _judge(
    network: Network,
    reading: tuple[int, float, bool],
    pattern: np.ndarray,
    frame: np.ndarray,
    candidates: np.ndarray,
    threshold: float,
) -> np.ndarray:
    inputs, outputs = (
        np.empty(network.batch * network.input_size, np.uint8),
        np.empty((network.batch, network.output_size), np.float32),
    )
    survivors, count = np.empty_like(candidates), 0
    side, bounds = int(np.sqrt(pattern.shape[1])), (0, 0, frame.shape[1], frame.shape[0])
    for first in range(0, len(candidates), network.batch):
        batch = candidates[first : first + network.batch]
        for item in range(len(batch)):
            size, at = np.float64(face_size(batch, item)), item * network.input_size
            centre, axes = (np.float64(batch[item, X]), np.float64(batch[item, Y])), (size, 0.0, 0.0, size)
            fetch_crop(frame, pattern, side, centre[0], centre[1], size)
            sample(frame, bounds, pattern, centre, (-size, 0.0, 0.0, size) if reading[2] else axes, inputs, at)
            normalise(pattern, inputs, at)
        forward(network, inputs, len(batch), outputs)
        count = refit(outputs, batch, reading, threshold, survivors, count)
    return survivors[:count]
