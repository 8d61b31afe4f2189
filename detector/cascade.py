"""The stages in the order a frame meets them: pyramid, pre-network, modules."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from facesieve.candidates import LOGIT, merge
from facesieve.configs.schema import Config
from facesieve.errors import ConfigError
from facesieve.models import Model, Weights
from facesieve.modules import Module, Scene, build_module
from facesieve.prenetwork import pack_prenetwork, scan
from facesieve.pyramid import draw, empty_pyramid, whole_levels
from facesieve.workers import share

Observer = Callable[[str, np.ndarray], None]
_BAND = 16  # rows of cells that a thread takes at least


def _unobserved(stage: str, survivors: np.ndarray) -> None:
    pass


class Cascade:
    """Holds nothing about any frame. An `observe` function is told each stage's name and survivors as it ends."""

    def __init__(self, config: Config, model: Model, threads: int = 1) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise ConfigError(f"threads must be a whole number of at least 1, got {threads!r}")
        self.config, self.threads = config, threads
        weights = _trained(model, "prenetwork")
        self.prenetwork = pack_prenetwork(weights, weights.threshold(config.prenetwork.passes))
        stages = [(name, config.stages[name]) for name in config.modules]
        self.modules = [(name, build_module(_trained(model, s.network or name), s)) for name, s in stages]

    def scene(self, frame: np.ndarray) -> Scene:
        return Scene(frame, empty_pyramid(frame.shape[1], frame.shape[0], self.config.min_face))

    def search(self, scene: Scene, observe: Observer = _unobserved) -> np.ndarray:
        """The candidates that pass every stage, best first."""
        areas = whole_levels(scene.pyramid)
        self.draw(scene, areas)
        observe("pyramid", areas)
        candidates = self.propose(scene, areas)
        observe("prenetwork", candidates)
        for name, module in self.modules:
            candidates = self.apply(module, scene, candidates)
            observe(name, candidates)
        return candidates

    def draw(self, scene: Scene, areas: np.ndarray) -> None:
        """`areas` are in order of level."""
        work = partial(draw, scene.frame, scene.pyramid)
        if self.threads == 1:
            return work(areas)
        # The first octave is drawn from level 0, so each of the two can be shared out. Little is left after that.
        base, octave, rest = np.split(areas, areas[:, 0].searchsorted([1, 4]))
        self._share_areas(work, base)
        self._share_areas(work, octave)
        work(rest)

    def propose(self, scene: Scene, areas: np.ndarray) -> np.ndarray:
        return _joined(self._share_areas(partial(scan, self.prenetwork, scene.pyramid), areas))

    def apply(self, module: Module, scene: Scene, candidates: np.ndarray) -> np.ndarray:
        """Let one module judge the candidates that are in doubt, and merge what overlaps."""
        stage, parts = module.stage, []
        if stage.sure < 1:
            sure = candidates[:, LOGIT] >= logit_of(stage.sure)
            parts, candidates = [candidates[sure]], candidates[~sure]
        parts += share(lambda rows: module.judge(scene, rows, module.threshold), candidates, self.threads)
        return merge(_joined(parts), stage.overlap)

    def _share_areas(self, work: Callable[[np.ndarray], np.ndarray], areas: np.ndarray) -> list[np.ndarray]:
        if self.threads == 1 or not len(areas):
            return [work(areas)]
        rows = [
            (level, left, row, right, min(row + _BAND, bottom))
            for level, left, top, right, bottom in areas.tolist()
            for row in range(top, bottom, _BAND)
        ]
        bands = np.array(rows)
        return share(work, bands, self.threads, costs=(bands[:, 3:] - bands[:, 1:3]).prod(axis=1))


def logit_of(probability: float) -> float:
    return math.log(probability / (1 - probability))


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _trained(model: Model, name: str) -> Weights:
    if name not in model:
        raise ConfigError(f"the model has no network called {name!r}; it has {', '.join(model)}")
    return model[name]
