"""What every module takes and gives."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ....configs.schema import Stage
from ...nn.model_file import Weights
from ..mipmap import Mipmap
from ..pyramid import Pyramid
from ..thresholds import thresholds_by_size


class Scene(NamedTuple):
    """A frame, and the pyramid that the pre-network has been over."""

    mipmap: Mipmap
    pyramid: Pyramid

    @property
    def frame(self) -> np.ndarray:
        return self.mipmap.frame


class Module(ABC):
    """Holds nothing about any frame, so one module serves many threads."""

    shares_work = True  # a frame's candidates may be split among threads

    def __init__(self, stage: Stage, thresholds: np.ndarray) -> None:
        self.stage, self.thresholds = stage, thresholds

    @abstractmethod
    def judge(self, scene: Scene, candidates: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """New rows, in the same order, for the candidates whose new logit reaches the threshold for their size."""


class TrainedModule(Module):
    """A module that runs one of a model's networks."""

    def __init__(self, weights: Weights, stage: Stage) -> None:
        super().__init__(stage, thresholds_by_size(weights, stage))
