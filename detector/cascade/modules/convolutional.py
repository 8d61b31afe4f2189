"""A convolutional network on a colour crop of the frame. The screen, verifier and arbiter are three sizes of it."""

import numpy as np

from ....configs.schema import Stage
from ...nn.model_file import Weights
from ...nn.network import Network, forward, packed
from ...simd import VECTOR, WORD, kernel
from ..crops import Cropper, cut_crops, make_cropper
from ..mipmap import Mipmap
from .experts import Decoding, decode, decoding_for
from .interface import Scene, TrainedModule


class Convolutional(TrainedModule):
    def __init__(self, weights: Weights, stage: Stage) -> None:
        super().__init__(weights, stage)
        self._cropper = make_cropper(weights.settings, stage.mirror)
        self._network = packed(weights, (self._cropper.side, self._cropper.side, WORD), batch=8)
        self._decoding = decoding_for(weights, stage, stage.mirror)

    def judge(self, scene: Scene, candidates: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        return _judge(self._network, self._decoding, self._cropper, scene.mipmap, candidates, thresholds)


@kernel
def _judge(
    network: Network,
    decoding: Decoding,
    cropper: Cropper,
    mipmap: Mipmap,
    candidates: np.ndarray,
    thresholds: np.ndarray,
) -> np.ndarray:
    inputs = np.empty(network.batch * network.input_size + VECTOR, np.uint8)
    outputs = np.empty((network.batch, network.output_size), np.float32)
    survivors, count = np.empty_like(candidates), 0
    for first in range(0, len(candidates), network.batch):
        batch = candidates[first : first + network.batch]
        cut_crops(mipmap, cropper, batch, inputs)
        forward(network, inputs, len(batch), outputs)
        count = decode(outputs, batch, decoding, thresholds, survivors, count)
    return survivors[:count]
