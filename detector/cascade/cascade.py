"""The stages in the order a frame meets them: pyramid, pre-network, modules."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...configs.schema import Config
from ...errors import ConfigError
from ..nn.model_file import Model, Weights
from .candidates import COLUMNS, LOGIT
from .mipmap import build_mipmap
from .modules import Module, Scene, build_module
from .prenetwork import pack_prenetwork, scan
from .prior import penalise_lone_faces
from .pyramid import REACH, Pyramid, build_levels, count_windows, empty_pyramid, in_bands, whole_levels
from .suppression import final_nms, weighted_nms
from .threads import map_in_threads
from .thresholds import logit_of, thresholds_by_size

Observer = Callable[[str, np.ndarray], None]
_LARGEST_BLOCK = 16 << 20
_NOBODY = np.empty((0, COLUMNS), np.float32)
_BAND = 8  # rows of cells that a thread takes at least


class PartialSearch(NamedTuple):
    """The areas of the pyramid to build afresh, and those to scan."""

    built: np.ndarray
    scanned: np.ndarray


def _unobserved(stage: str, survivors: np.ndarray) -> None:
    pass


class Cascade:
    """Holds nothing about any frame. An `observe` function is told each stage's name and survivors as it ends.

    Args:
        any_angle: search all four quarter turns, each of which covers the tilts around it.
        modules: stages of the config by name, and modules of any other kind, in place of the config's list.
    """

    def __init__(
        self,
        config: Config,
        model: Model,
        threads: int = 1,
        any_angle: bool = False,
        modules: Sequence[str | Module] | None = None,
    ) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise ConfigError(f"threads must be a whole number of at least 1, got {threads!r}")
        self.config, self.model, self.threads, self.any_angle = config, model, threads, any_angle
        # glibc keeps twice the largest block yet freed. With less, each frame's buffers would be paged in afresh.
        np.empty(_LARGEST_BLOCK, np.uint8)
        self._scaled = config.with_passes_scaled(config.turned_share) if any_angle else config
        weights = self._weights("prenetwork")
        self._prenetwork = pack_prenetwork(weights)
        self._thresholds = thresholds_by_size(weights, self._scaled.prenetwork)
        self._listed = config.modules if modules is None else modules
        self.modules = [(each, self.module(each)) if isinstance(each, str) else ("own", each) for each in self._listed]

    def thinned(self, levels_per_octave: float, pass_share: float) -> "Cascade":
        """A cheaper cascade on one thread, with a coarser pyramid and fewer boxes passed at each stage."""
        config = self.config.with_passes_scaled(pass_share).model_copy(update={"levels_per_octave": levels_per_octave})
        return Cascade(config, self.model, any_angle=self.any_angle, modules=self._listed)

    def module(self, name: str) -> Module:
        stage = self._scaled.stages[name]
        return build_module(self._weights(stage.network or name), stage)

    def scene(self, frame: np.ndarray) -> Scene:
        """A frame made ready for a search of all of it."""
        return Scene(build_mipmap(frame), self.empty_pyramid(frame))

    def empty_pyramid(self, frame: np.ndarray) -> Pyramid:
        (height, width, _), config = frame.shape, self.config
        return empty_pyramid(width, height, config.min_face, config.levels_per_octave, 4 if self.any_angle else 1)

    def search(self, scene: Scene, observe: Observer = _unobserved) -> np.ndarray:
        """The candidates that pass every stage."""
        candidates = self.propose(scene, observe=observe)
        for name, module in self.modules:
            candidates = self.apply(module, scene, candidates)
            observe(name, candidates)
        return candidates

    def propose(self, scene: Scene, part: PartialSearch | None = None, observe: Observer = _unobserved) -> np.ndarray:
        """The windows that the pre-network passes: everywhere, or in `part`."""
        build = partial(build_levels, scene.mipmap, scene.pyramid, part is not None)
        if part is None:
            areas = whole_levels(scene.pyramid.levels)
            # The other levels are built from the first, and take less time than handing them to a thread does.
            self._over_areas(build, areas[:1])
            build(areas[1:])
        else:
            areas = part.scanned
            build(part.built)
        observe("pyramid", areas)
        candidates = _joined(self._over_areas(partial(scan, self._prenetwork, self._thresholds, scene.pyramid), areas))
        observe("prenetwork", candidates)
        return candidates

    def apply(self, module: Module, scene: Scene, candidates: np.ndarray) -> np.ndarray:
        """Let one module judge the candidates that are in doubt, and suppress what overlaps."""
        stage, parts = module.stage, []
        if stage.sure < 1 or stage.hopeless > 0:
            logits = candidates[:, LOGIT]
            settled = (logits >= logit_of(stage.sure)) | (logits < logit_of(stage.hopeless))
            parts, candidates = [candidates[settled]], candidates[~settled]
        if len(candidates) or not parts:
            judge = partial(module.judge, scene, thresholds=module.thresholds)
            parts += map_in_threads(judge, candidates, self.threads if module.shares_work else 1)
        return weighted_nms(_joined(parts), stage.overlap)

    def finish(self, frame: np.ndarray, candidates: np.ndarray, known: np.ndarray = _NOBODY) -> np.ndarray:
        """One box for each face, best first, with its final score. `known` are the frame's other faces, if any."""
        faces, (height, width, _) = final_nms(candidates), frame.shape
        if len(faces) and penalise_lone_faces(faces, known, width * height, float(self.config.lone_penalty)):
            return faces[np.argsort(-faces[:, LOGIT], kind="stable")]
        return faces

    def _weights(self, name: str) -> Weights:
        if name not in self.model:
            raise ConfigError(f"the model has no network called {name!r}; it has {', '.join(self.model)}")
        return self.model[name]

    def _over_areas(self, work: Callable[[np.ndarray], Any], areas: np.ndarray) -> list:
        if self.threads == 1 or not len(areas):
            return [work(areas)]
        bands = in_bands(areas, _BAND)
        # A band also pays for its rim, and for measuring its first row's contrast afresh.
        return map_in_threads(work, bands, self.threads, count_windows(bands, extra_columns=4 * REACH, extra_rows=1))


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
