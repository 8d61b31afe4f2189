"""A vote of polynomial classifiers, each on its own part of a crop. It scores a box but does not move it."""

from typing import Any, NamedTuple

import numpy as np

from ....configs.schema import Stage
from ....errors import ModelError
from ...nn.model_file import Weights
from ...nn.network import Network, forward, packed
from ...simd import LANES, VECTOR, WORD, clip, floats, inlined, ints, kernel, load, store
from ..crops import Cropper, cut_crops, make_cropper
from ..mipmap import Mipmap
from .experts import Decoding, decode, decoding_for
from .interface import Scene, TrainedModule

INPUT_UNIT = 1 / 64  # brings a crop's bytes near 1, and is the least that an input counts as
LARGEST_POWER = 8.0  # of e, in a monomial
_HALVINGS = 5


class Voters(NamedTuple):
    """Voter v says "face" when weights[v] · exp(exponents[v] ln x) + biases[v] > 0, where x is the crop at parts[v]."""

    parts: np.ndarray
    exponents: np.ndarray
    weights: np.ndarray
    biases: np.ndarray


def safe_log(inputs: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(inputs, INPUT_UNIT))


_LOGS = safe_log(np.arange(256, dtype=np.float32) * INPUT_UNIT)


class Polyvote(TrainedModule):
    """The one layer is the tally: it turns the count of votes into a logit, and gives the mean face's shape."""

    def __init__(self, weights: Weights, stage: Stage) -> None:
        super().__init__(weights, stage)
        self._cropper = make_cropper(weights.settings, stage.mirror)
        self._voters = _checked_voters(weights, self._cropper.side**2 * WORD)
        whole_words = -(-len(self._voters.parts) // WORD) * WORD
        self._tally = packed(weights, (1, 1, whole_words), batch=LANES)
        self._decoding = decoding_for(weights, stage, stage.mirror)

    def judge(self, scene: Scene, candidates: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        return _judge(self._voters, self._tally, self._decoding, self._cropper, scene.mipmap, candidates, thresholds)


def _checked_voters(weights: Weights, inputs: int) -> Voters:
    parts, exponents, *rule = (weights.arrays[name] for name in Voters._fields)
    shape = exponents.shape
    if len(shape) != 3 or [array.shape for array in (parts, *rule)] != [shape[::2], shape[:2], shape[:1]]:
        raise ModelError("the model is damaged: its voters have arrays of different sizes")
    if not ((parts >= 0) & (parts < inputs)).all():
        raise ModelError("the model is damaged: a voter reads outside its crop")
    return Voters(parts.astype(np.uint32, "C"), *(array.astype(np.float32, "C") for array in (exponents, *rule)))


@kernel
def _judge(
    voters: Voters,
    tally: Network,
    decoding: Decoding,
    cropper: Cropper,
    mipmap: Mipmap,
    candidates: np.ndarray,
    thresholds: np.ndarray,
) -> np.ndarray:
    logs = np.zeros((cropper.side**2 * WORD, LANES), np.float32)
    crops = np.empty(logs.size + VECTOR, np.uint8)
    votes, outputs = np.zeros((LANES, tally.input_size), np.uint8), np.empty((LANES, tally.output_size), np.float32)
    survivors, count = np.empty_like(candidates), 0
    for first in range(0, len(candidates), LANES):
        batch = candidates[first : first + LANES]
        cut_crops(mipmap, cropper, batch, crops)
        for item in range(len(batch)):
            for at in range(len(logs)):
                logs[at, item] = _LOGS[crops[item * len(logs) + at]]
        vote(voters, logs, votes)
        forward(tally, votes.ravel(), len(batch), outputs)
        count = decode(outputs, batch, decoding, thresholds, survivors, count)
    return survivors[:count]


@kernel
def vote(voters: Voters, logs: np.ndarray, votes: np.ndarray) -> None:
    """Set votes[lane, voter] to 0 or 1 for the sixteen candidates whose ln x are the columns of `logs`."""
    count, terms, size = voters.exponents.shape
    part, sums = np.empty((size, LANES), np.float32), np.empty(LANES, np.float32)
    for voter in range(count):
        for j in range(size):
            store(part, j * LANES, load(logs, voters.parts[voter, j] * LANES))
        decision = floats(ints(0)) + voters.biases[voter]
        for term in range(terms):
            power = floats(ints(0))
            for j in range(size):
                power += load(part, j * LANES) * voters.exponents[voter, term, j]
            decision += _exp(clip(power, -LARGEST_POWER, LARGEST_POWER)) * voters.weights[voter, term]
        store(sums, 0, decision)
        for lane in range(LANES):
            votes[lane, voter] = sums[lane] > 0


@inlined
def _exp(x: Any) -> Any:
    """Four terms of the series for a small fraction of x, then squared back up. Within 0.04% up to LARGEST_POWER."""
    x = x * 0.5**_HALVINGS
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(_HALVINGS):
        power = power * power
    return power
