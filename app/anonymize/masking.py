"""The pipeline's steps that find what to hide, and the tracker that they need."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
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
from .lookahead import REACH, Lookahead
from .rotations import masks_at_any_turn
from .tracklets import TrackletNumbers

if TYPE_CHECKING:
    from ...detector.tracker import Tracker

_SENSITIVE = {
    "min_face": defaults.ANONYMIZE_MIN_FACE,
    "min_score": defaults.ANONYMIZE_MIN_SCORE,
    "tracking": {"find_within": 0},
}


def sensitive_tracker(
    preset: str = defaults.ANONYMIZE_PRESET,
    *,
    min_face: float | None = None,
    min_score: float | None = None,
    threads: int = 1,
    config: Layer = None,
    model: str | os.PathLike[str] | None = None,
) -> "Tracker":
    """A tracker that searches every frame in full, for small and doubtful faces too. It takes `Tracker`'s arguments."""
    return sensitive(DetectorSettings(preset, config, model, min_face, min_score, threads)).tracker()


def sensitive(settings: DetectorSettings) -> DetectorSettings:
    """The settings with anonymising's defaults laid between the preset and the user's config."""
    config = load_layers(Config, load_config(settings.preset, _SENSITIVE).model_dump(), settings.config)
    return replace(settings, config=config.model_dump())


def masking_steps(source: Source, tracker: "Tracker") -> list[Step]:
    """They add all that should be hidden. A file's frames come out a second after they were searched."""
    if source.still:
        return [partial(_mask_photograph, tracker)]
    return [Tracking(tracker), partial(_mask_tracks, source)]


def masking_warnings(found_faces: bool, has_sound: bool) -> list[str]:
    """What someone should know before they publish the copy."""
    warnings = [] if found_faces else ["no face was found, so nothing is masked"]
    return [*warnings, "sound kept, voices unchanged (--mute drops it)"] if has_sound else warnings


def _mask_photograph(tracker: "Tracker", results: Iterator[Result]) -> Iterator[Result]:
    for result in results:
        yield replace(result, masks=tuple(masks_at_any_turn(result.frame, tracker)))


def _mask_tracks(source: Source, results: Iterator[Result]) -> Iterator[Result]:
    identify, ahead = TrackletNumbers(), Lookahead(0 if source.live else REACH)
    try:
        for result in results:
            yield from ahead.push(result, identify(result.frame, result.faces, result.cut))
    except TruncatedError:
        yield from ahead.drain()
        raise
    # After a stop or any other fault, the held frames lack the masks that later ones would have given them.
    if source.finished:
        yield from ahead.drain()
