"""The stages in the order a frame meets them: pyramid, pre-network, modules."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...configs.schema import Config
from ...errors import ConfigError
from ..nn.model_file import Model, Weights
from .candidates import LOGIT, merge
from .modules import Module, Scene, build_module
from .prenetwork import pack_prenetwork, scan
from .pyramid import REACH, count_windows, draw, empty_pyramid, in_bands, whole_levels
from .workers import share

Observer = Callable[[str, np.ndarray], None]
_LARGEST_BLOCK = 16 << 20
_BAND = 8  # rows of cells that a thread takes at least


def _unobserved(stage: str, survivors: np.ndarray) -> None:
    pass


class Cascade:
    """Holds nothing about any frame. An `observe` function is told each stage's name and survivors as it ends."""

    def __init__(self, config: Config, model: Model, threads: int = 1) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise ConfigError(f"threads must be a whole number of at least 1, got {threads!r}")
        self.config, self.threads, self._model = config, threads, model
        # glibc keeps twice the largest block yet freed. With less, each frame's buffers would be paged in afresh.
        np.empty(_LARGEST_BLOCK, np.uint8)
        weights = self._trained("prenetwork")
        self.prenetwork = pack_prenetwork(weights, weights.threshold(config.prenetwork.passes))
        self._built: dict[str, Module] = {}
        self.modules = [(name, self.module(name)) for name in config.modules]

    def thinned(self, levels_per_octave: float, pass_share: float) -> "Cascade":
        """A cheaper cascade on one thread, with a coarser pyramid and fewer boxes passed at each stage."""
        settings: dict[str, Any] = self.config.model_dump() | {"levels_per_octave": levels_per_octave}
        for stage in (settings["prenetwork"], *settings["stages"].values()):
            stage["passes"] *= pass_share
        return Cascade(Config(**settings), self._model)

    def module(self, name: str) -> Module:
        if name not in self._built:
            stage = self.config.stages[name]
            self._built[name] = build_module(self._trained(stage.network or name), stage)
        return self._built[name]

    def scene(self, frame: np.ndarray) -> Scene:
        height, width, _ = frame.shape
        return Scene(frame, empty_pyramid(width, height, self.config.min_face, self.config.levels_per_octave))

    def search(self, scene: Scene, observe: Observer = _unobserved) -> np.ndarray:
        """The candidates that pass every stage."""
        candidates = self.propose(scene, observe=observe)
        for name, module in self.modules:
            candidates = self.apply(module, scene, candidates)
            observe(name, candidates)
        return candidates

    def propose(
        self, scene: Scene, part: tuple[np.ndarray, np.ndarray] | None = None, observe: Observer = _unobserved
    ) -> np.ndarray:
        """The windows that the pre-network passes: everywhere, or in `part`, the areas to draw and to scan."""
        if part is None:
            areas = whole_levels(scene.pyramid)
            # The other levels are drawn from the first, and take less time than handing them to a thread does.
            self._share_areas(partial(draw, scene.frame, scene.pyramid, False), areas[:1])
            draw(scene.frame, scene.pyramid, False, areas[1:])
        else:
            drawn, areas = part
            draw(scene.frame, scene.pyramid, True, drawn)
        observe("pyramid", areas)
        candidates = _joined(self._share_areas(partial(scan, self.prenetwork, scene.pyramid), areas))
        observe("prenetwork", candidates)
        return candidates

    def apply(self, module: Module, scene: Scene, candidates: np.ndarray) -> np.ndarray:
        """Let one module judge the candidates that are in doubt, and merge what overlaps."""
        stage, parts = module.stage, []
        if stage.sure < 1:
            sure = candidates[:, LOGIT] >= logit_of(stage.sure)
            parts, candidates = [candidates[sure]], candidates[~sure]
        parts += share(partial(module.judge, scene, threshold=module.threshold), candidates, self.threads, module.costs)
        return merge(_joined(parts), stage.overlap)

    def _trained(self, name: str) -> Weights:
        if name not in self._model:
            raise ConfigError(f"the model has no network called {name!r}; it has {', '.join(self._model)}")
        return self._model[name]

    def _share_areas(self, work: Callable[[np.ndarray], np.ndarray], areas: np.ndarray) -> list[np.ndarray]:
        if self.threads == 1 or not len(areas):
            return [work(areas)]
        bands = in_bands(areas, _BAND)
        return share(work, bands, self.threads, _with_rims)


def logit_of(probability: float) -> float:
    if probability in (0, 1):
        return math.inf if probability else -math.inf
    return math.log(probability / (1 - probability))


def _with_rims(bands: np.ndarray) -> np.ndarray:
    """A band also pays for its rim, and for measuring its first row's contrast afresh."""
    return count_windows(bands + np.array([0, 0, 0, 4 * REACH, 1]))


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
