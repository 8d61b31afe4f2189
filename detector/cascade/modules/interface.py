"""What every module takes and gives."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ....configs.schema import Stage
from ...nn.model_file import Weights
from ..pyramid import Pyramid


class Scene(NamedTuple):
    """A frame, and the pyramid that the pre-network has been over."""

    frame: np.ndarray
    pyramid: Pyramid


class Module(ABC):
    """Holds nothing about any frame, so one module serves many threads."""

    def __init__(self, weights: Weights, stage: Stage) -> None:
        self.stage = stage
        self.threshold = weights.threshold(stage.passes)

    def costs(self, candidates: np.ndarray) -> np.ndarray | None:
        """How long each takes to judge, in any unit, so that threads get even shares. None if all are alike."""
        return None

    @abstractmethod
    def judge(self, scene: Scene, candidates: np.ndarray, threshold: float) -> np.ndarray:
        """New rows, in the same order, for the candidates whose new logit reaches `threshold`."""
