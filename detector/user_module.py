"""Lets a user's own function be a stage of the cascade."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..configs.schema import Stage
from ..errors import ConfigError
from .cascade.candidates import LOGIT
from .cascade.modules import Module, Scene
from .faces import Faces
from .results import unpack

Judge = Callable[[np.ndarray, Faces], ArrayLike]
_ANY_SCORE = np.array([np.finfo(np.float32).min])


class UserModule(Module):
    """`function` takes the BGR frame and the candidates, and gives for each whether to keep it, or a new score."""

    shares_work = False  # the function need not be safe in threads, and sees all of a frame's candidates at once

    def __init__(self, function: Judge) -> None:
        super().__init__(Stage(passes=1, overlap=1), _ANY_SCORE)
        self._function = function

    def judge(self, scene: Scene, candidates: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        faces, rows = unpack(candidates, scene.frame, min_score=0.0)
        judged = candidates.copy()
        judged[:, LOGIT] = -np.inf
        if len(faces):
            judged[rows, LOGIT] = self._logits(np.asarray(self._function(scene.frame, faces)), candidates[rows, LOGIT])
        return judged[judged[:, LOGIT] >= thresholds[0]]

    def _logits(self, verdicts: np.ndarray, logits: np.ndarray) -> np.ndarray:
        name = getattr(self._function, "__name__", type(self._function).__name__)
        if verdicts.shape != logits.shape or verdicts.dtype.kind not in "biuf":
            raise ConfigError(f"the module {name} must return a score, or True or False, for each of the faces given")
        if verdicts.dtype == bool:
            return np.where(verdicts, logits, -np.inf)
        if not ((verdicts >= 0) & (verdicts <= 1)).all():
            raise ConfigError(f"the module {name} must return scores from 0 to 1")
        scores = verdicts.astype(float).clip(max=1 - 1e-7)
        with np.errstate(divide="ignore"):
            return np.log(scores / (1 - scores))
