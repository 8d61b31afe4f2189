"""A stage's threshold for each size of face.

Each octave up has a quarter of the windows and about as many faces, so it is cheap to be lenient with large ones.
"""

import math

import numpy as np

from ...configs.schema import Threshold
from ..nn.model_file import Weights
from ..simd import inlined
from .pyramid import FACE_SIZE, FACE_WIDTH

_PLAIN_WIDTH = 20  # at which a stage passes what its config says
_WIDEST = 160  # beyond which it grows no more lenient
_SIZE_STEP = 2
_WIDTHS = np.arange(_SIZE_STEP / 2, _WIDEST * FACE_SIZE / FACE_WIDTH, _SIZE_STEP) * FACE_WIDTH / FACE_SIZE
PASS_ALL = np.full(len(_WIDTHS), -np.inf, np.float32)


def thresholds_by_size(weights: Weights, threshold: Threshold) -> np.ndarray:
    """Logits, for `threshold_for`."""
    octaves = np.log2(_WIDTHS / _PLAIN_WIDTH)
    factors = np.where(octaves > 0, threshold.leniency, threshold.strictness) ** octaves
    return weights.threshold(threshold.passes * factors).astype(np.float32)


@inlined
def threshold_for(thresholds: np.ndarray, face_size: float) -> float:
    return thresholds[np.uintp(min(face_size * (1 / _SIZE_STEP), len(thresholds) - 1))]


def logit_of(probability: float) -> float:
    if probability in (0, 1):
        return math.inf if probability else -math.inf
    return math.log(probability / (1 - probability))
