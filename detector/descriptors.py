"""The two networks that describe a face once it is found: who it looks like, and which way it is turned."""

import functools
from typing import ClassVar

import numpy as np

from ..errors import ConfigError, ModelError
from .alignment import as_points, sample_aligned
from .cascade.crops import Cropper, make_cropper, normalise
from .nn.model_file import Model, Weights
from .nn.network import Network, forward, pack_network
from .simd import VECTOR, WORD, kernel

ROLL = 2
MIRRORED_POSE = np.array([-1, 1, -1], np.float32)


class _Descriptor:
    """A stage of the model. It keeps nothing between calls, so one can serve many threads."""

    STAGE: ClassVar[str]

    def __init__(self, model: Model) -> None:
        if self.STAGE not in model:
            raise ModelError(
                f"this model has no {self.STAGE} network; use the shipped model, "
                f"or train one on labels that have the key `{self.STAGE}`"
            )
        self._weights = weights = model[self.STAGE]
        if weights.kind != self.STAGE or not {"side", "span", "fovea"} <= weights.settings.keys():
            raise ModelError(f"the model is damaged: its {self.STAGE} stage is not such a network")
        self._cropper, self._network = _packed(weights)
        self.size = len(weights.layers[-1].bias)

    def _run(self, frame: np.ndarray, landmarks: np.ndarray, mirror: bool) -> tuple[np.ndarray, np.ndarray]:
        pattern, side = self._cropper.pattern, self._cropper.side
        outputs, rolls = _describe(self._network, pattern, side, mirror, frame, as_points(landmarks))
        return outputs[..., : self.size], rolls


class Embedder(_Descriptor):
    """Gives each face `size` numbers of length 1. The dot product of two faces' numbers is their similarity."""

    STAGE = "embedding"

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._thresholds = self._weights.arrays.get("thresholds", np.empty(0))
        if self._thresholds.shape[1:] != (2,) or not len(self._thresholds):
            raise ModelError("the model is damaged: its embedding network has no thresholds")

    def __call__(self, frame: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        """(N, size) for the (N, 5, 2) landmarks of faces in a frame from `as_frame`."""
        return unit_vectors(self._run(frame, landmarks, mirror=True)[0].sum(axis=1))

    def threshold(self, false_match_rate: float) -> float:
        """The similarity that this share of pairs of strangers exceeds, among people held out from training."""
        rates, similarities = self._thresholds.T
        if not rates[0] * 0.999 <= false_match_rate <= rates[-1] * 1.001:
            raise ConfigError(f"the false-match rate should be from {rates[0]:g} to {rates[-1]:g}")
        return float(np.interp(np.log(false_match_rate), np.log(rates), similarities))


class PoseEstimator(_Descriptor):
    """Gives each face its yaw, pitch and roll in degrees."""

    STAGE = "pose"

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        if self.size != len(MIRRORED_POSE):
            raise ModelError("the model is damaged: its pose network does not give three angles")

    def __call__(self, frame: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        """(N, 3) for the (N, 5, 2) landmarks of faces in a frame from `as_frame`."""
        outputs, rolls = self._run(frame, landmarks, mirror=False)
        poses = outputs[:, 0].copy()
        poses[:, ROLL] = wrapped(poses[:, ROLL] + rolls)  # the network saw the face upright
        return poses


@functools.lru_cache(maxsize=8)
def _packed(weights: Weights) -> tuple[Cropper, Network]:
    cropper = make_cropper({**weights.settings, "most_tint": np.inf}, mirror=False)
    return cropper, pack_network(weights.layers, (cropper.side, cropper.side, WORD), batch=8)


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def wrapped(degrees: np.ndarray) -> np.ndarray:
    """The same angles, from -180 up to 180."""
    return (degrees + 180) % 360 - 180


@kernel
def _describe(
    network: Network, pattern: np.ndarray, side: int, mirror: bool, frame: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The outputs for each view of each face, of which `mirror` adds a second, and the roll of each face's crop."""
    views, area = 2 if mirror else 1, side * side
    inputs = np.zeros(network.batch * network.input_size + VECTOR, np.uint8)
    words = inputs.view(np.uint32)
    outputs, rolls = np.empty((len(points), views, network.output_size), np.float32), np.empty(len(points), np.float32)
    for first in range(0, len(points), network.batch // views):
        count = min(network.batch // views, len(points) - first)
        for item in range(count):
            at = item * views * area
            rolls[first + item] = sample_aligned(frame, points[first + item], pattern, side, inputs, at * WORD)
            normalise(pattern, inputs, at * WORD)
            if mirror:
                for row in range(at, at + area, side):
                    for x in range(side):
                        words[row + area + x] = words[row + side - 1 - x]
        forward(network, inputs, count * views, outputs[first:].reshape(-1, network.output_size))
    return outputs, rolls
