"""Looks for each known face where it should be, with one crop, and takes a second where that leaves doubt."""

import math

import numpy as np

from ...errors import ConfigError
from ..cascade.candidates import COLUMNS, LOGIT
from ..cascade.cascade import Cascade
from ..cascade.modules import Module, Scene
from ..cascade.modules.context import Context
from ..cascade.thresholds import PASS_ALL
from ..simd import kernel, load, store

_ALL, _DOUBTFUL = (-math.inf, math.inf), (-5.0, 1.0)  # ranges of logits


class Refitter:
    def __init__(self, cascade: Cascade, vetoes: list[Module]) -> None:
        """`vetoes` judge every face, after the config's modules."""
        first, *later = modules = [cascade.module(name) for name in cascade.config.tracking.modules]
        if any(isinstance(module, Context) for module in modules):
            raise ConfigError("tracking.modules: a context module reads windows, not crops, so it cannot follow a face")
        self._steps: list[tuple[Module, tuple[float, float]]] = [(first, _ALL), *((each, _DOUBTFUL) for each in later)]
        self._steps += [(module, _ALL) for module in vetoes]

    def __call__(self, scene: Scene, predictions: np.ndarray) -> np.ndarray:
        """A detection for each prediction, however poor. Rows whose logit is minus infinity are left as they are."""
        detections = predictions
        for module, (low, high) in self._steps:
            rows, batch = scoring_within(detections, low, high)
            if len(rows):
                detections = _replaced(detections, rows, module.judge(scene, batch, PASS_ALL))
        return detections


@kernel
def scoring_within(candidates: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of those rows, and the rows. NumPy takes several times as long over so few."""
    rows, batch, count = np.empty(len(candidates), np.int64), np.empty_like(candidates), 0
    for row in range(len(candidates)):
        rows[count] = row
        store(batch, count * COLUMNS, load(candidates, row * COLUMNS))
        count += low < candidates[row, LOGIT] < high
    return rows[:count], batch[:count]


@kernel
def _replaced(candidates: np.ndarray, rows: np.ndarray, batch: np.ndarray) -> np.ndarray:
    result = candidates.copy()
    for item in range(len(batch)):
        store(result, rows[item] * COLUMNS, load(batch, item * COLUMNS))
    return result
