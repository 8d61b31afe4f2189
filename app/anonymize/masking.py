"""The pipeline's steps that find what to hide, and the tracker that they need."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ...configs.layers import Layer, load_layers
from ...configs.loading import load_config
from ...configs.schema import Config
from .. import defaults
from ..errors import TruncatedError
from ..result import Result, Step
from ..settings import DetectorSettings
from ..sources.source import Source
from ..tracking import Tracking
from .credibility import CredibleFaces
from .lookahead import LEAST_REACH, REACH, Handover, Lookahead
from .masks import HEAD, PHOTO_HEAD, Mask
from .template import in_grey
from .tracklets import TrackletNumbers
from .transparency import with_faces_on_black

if TYPE_CHECKING:
    from ...detector.tracker import Tracker

# What has not changed is searched so often that even a faint face's masks reach from one search to the next.
_SENSITIVE = {
    "min_face": defaults.ANONYMIZE_MIN_FACE,
    "turned_share": 1,
    "tracking": {"find_within": 0, "skip_unchanged": True, "sweep_every": 2 * LEAST_REACH, "identify_every": 0},
}
_FOR_PHOTOGRAPHS = {"min_score": defaults.ANONYMIZE_PHOTO_MIN_SCORE}
# In video a face has many chances to be found, and a false box lingers as a mask. So one that any of the last
# stages all but rules out is dropped.
_FOR_VIDEO = {
    "min_score": defaults.ANONYMIZE_MIN_SCORE,
    "stages": {"verifier": {"passes": 7}, "refit": {"passes": 4}, "arbiter": {"passes": 2}},
}


def sensitive_tracker(
    preset: str = defaults.ANONYMIZE_PRESET,
    *,
    min_face: float | None = None,
    min_score: float | None = None,
    threads: int = 1,
    config: Layer = None,
    model: str | os.PathLike[str] | None = None,
    still: bool = False,
) -> "Tracker":
    """A tracker that searches at every angle, for small and doubtful faces too, and if `still` for fainter ones."""
    return sensitive(DetectorSettings(preset, config, model, min_face, min_score, threads), still).tracker()


def sensitive(settings: DetectorSettings, still: bool) -> DetectorSettings:
    """The settings with anonymising's defaults laid between the preset and the user's config."""
    base = load_config(settings.preset, _SENSITIVE | (_FOR_PHOTOGRAPHS if still else _FOR_VIDEO))
    config = load_layers(Config, base.model_dump(), settings.config)
    return replace(settings, config=config.model_dump(), any_angle=True)


def masking_steps(source: Source, tracker: "Tracker", delay: float = defaults.LIVE_DELAY) -> list[Step]:
    """They add all that should be hidden. Frames come out a second after their search, or `delay` for a live source."""
    if source.live:
        from ..warm_up import warm_up

        warm_up(tracker)
    return [Tracking(tracker), Masking(source, tracker, delay if source.live else REACH)]


def masking_warnings(found_faces: bool, has_sound: bool) -> list[str]:
    """What someone should know before they publish the copy."""
    warnings = [] if found_faces else ["no face was found, so nothing is masked"]
    return [*warnings, "sound kept, voices unchanged (--mute drops it)"] if has_sound else warnings


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Masking:
    """The step from faces to masks.

    Attributes:
        seconds: for which frames are held back.
        on_seen: is told each frame's faces and their masks, in the same order.
        in_colour: else the frames go on in grey.
    """

    source: Source
    tracker: "Tracker"
    seconds: float
    on_seen: Callable[[Result, list[Mask]], object] = _ignore
    on_handover: Callable[[Handover], object] = _ignore
    in_colour: bool = True

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        credible = CredibleFaces(self.tracker.config.min_score, self.source.still)
        identify = TrackletNumbers(PHOTO_HEAD if self.source.still else HEAD)
        ahead = Lookahead(self.seconds, self.on_handover)
        try:
            for result in results:
                found = with_faces_on_black(result, self.tracker)
                grey, faces = in_grey(result.frame), credible(found, result.frame.time)
                held = replace(result, faces=faces, frame=result.frame if self.in_colour else grey)
                seen = identify(grey, faces, result.cut)
                self.on_seen(held, seen)
                yield from ahead.push(held, grey, seen)
        except TruncatedError:
            yield from ahead.drain()
            raise
        # After a stop or any other fault, the held frames lack the masks that later ones would have given them.
        if self.source.finished:
            yield from ahead.drain()


@dataclass(frozen=True)
class Reshaping:
    """A step that makes masks whole boxes, or adds a `margin` on each side as a share of their size."""

    boxes: bool = False
    margin: float = 0.0

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        for result in results:
            yield replace(result, masks=tuple(map(self._reshaped, result.masks or ())))

    def _reshaped(self, mask: Mask) -> Mask:
        mask = mask.scaled(1 + 2 * self.margin) if self.margin else mask
        return mask._replace(slant=None) if self.boxes else mask
