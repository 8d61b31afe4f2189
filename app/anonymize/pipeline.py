"""From a source to its masks, and from a file to its anonymous copy."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...configs.layers import Layer, load_layers
from ...configs.loading import load_config
from ...configs.schema import Config
from ...detector.tracker import Tracker
from ...errors import ConfigError
from .. import defaults
from ..errors import TruncatedError
from ..outputs.media import media_writer
from ..outputs.output import check_destinations
from ..sources.frame import Frame
from ..sources.opening import open_source
from ..sources.source import Source
from ..tracking import Follower
from .identity import Identities
from .lookahead import REACH, Lookahead
from .masks import Mask, as_faces
from .sideways import masks_at_any_turn
from .styles import STYLES

Masked = tuple[Frame, list[Mask]]

_SENSITIVE = {
    "min_face": defaults.ANONYMIZE_MIN_FACE,
    "min_score": defaults.ANONYMIZE_MIN_SCORE,
    "tracking": {"find_within": 0},
}


class Anonymized(NamedTuple):
    """The frames written, the tracks masked, the damaged packets skipped, and whether the copy has sound."""

    frames: int
    tracks: int
    damaged: int
    sound: bool


def anonymize_file(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    tracker: Tracker | None = None,
    *,
    style: str = defaults.MASK_STYLES[0],
    force: bool = False,
    crf: float = defaults.CRF,
    speed: str = defaults.ENCODER_SPEED,
    mute: bool = False,
) -> Anonymized:
    """Write a copy of a video or an image with every face masked. It may be called from any thread.

    Args:
        tracker: from `sensitive_tracker`, to change the settings or to share one between files, one at a time.
        style: "blur", "pixelate" or "fill".
        force: replace `output` if it exists.
        crf, speed, mute: x264's quality and preset, and whether to leave the sound out.

    Raises:
        FacesieveError: names the cause. Whatever was written by then is masked.
    """
    if style not in STYLES:
        raise ConfigError(f"unknown style {style!r}; choose from {', '.join(STYLES)}")
    frames, ids = 0, set[int]()
    with open_source(Path(path)) as source:
        check_destinations([Path(output)], [source.path], force)
        with media_writer(Path(output), source, STYLES[style], crf=crf, speed=speed, mute=mute) as writer:
            for frame, masks in find_masks(source, tracker or sensitive_tracker()):
                writer.write(frame, as_faces(masks))
                frames += 1
                ids.update(mask.id for mask in masks)
    return Anonymized(frames, len(ids), source.damaged, source.sound.wanted)


def sensitive_tracker(
    preset: str = defaults.ANONYMIZE_PRESET,
    *,
    min_face: float | None = None,
    min_score: float | None = None,
    threads: int = 1,
    config: Layer = None,
    model: str | os.PathLike[str] | None = None,
) -> Tracker:
    """A tracker that searches every frame in full, for small and doubtful faces too. It takes `Tracker`'s arguments."""
    layered = load_layers(Config, load_config(preset, _SENSITIVE).model_dump(), config).model_dump()
    return Tracker(preset, min_face=min_face, min_score=min_score, threads=threads, config=layered, model=model)


def find_masks(source: Source, tracker: Tracker) -> Iterator[Masked]:
    """Each frame with all that should be hidden in it. A file's frames come a second after they were searched."""
    if source.still:
        yield from ((frame, masks_at_any_turn(frame, tracker)) for frame in source)
        return
    identify, ahead = Identities(), Lookahead(0 if source.live else REACH)
    try:
        for frame, faces in Follower(tracker)(source):
            yield from ahead.push(frame, identify(frame, faces, tracker.cut), tracker.cut)
    except TruncatedError:
        yield from ahead.drain()
        raise
    # After a stop or any other fault, the held frames lack the masks that later ones would have given them.
    if source.finished:
        yield from ahead.drain()
