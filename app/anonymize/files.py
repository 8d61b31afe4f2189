"""From a file to its anonymous copy, in one call."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...errors import ConfigError
from .. import defaults
from ..outputs.destinations import reserved
from ..outputs.media import media_writer
from ..pipeline import Pipeline
from ..replay import can_be_read_twice
from ..settings import EncoderSettings
from ..sources.opening import open_source
from .masking import masking_steps, masking_warnings, sensitive_tracker
from .passes import is_too_large_to_hold, plan_by_search
from .styles import STYLES

if TYPE_CHECKING:
    from ...detector.tracker import Tracker


class Anonymized(NamedTuple):
    """The frames written, the tracks masked, the damaged packets skipped, and whether the copy has sound."""

    frames: int
    tracks: int
    damaged: int
    sound: bool

    @property
    def warnings(self) -> list[str]:
        return masking_warnings(found_faces=self.tracks > 0, has_sound=self.sound)


def anonymize_file(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    tracker: "Tracker | None" = None,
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
    with open_source(Path(path)) as source, reserved([Path(output)], [source.path], force):
        writer = media_writer(Path(output), source, STYLES[style], EncoderSettings(crf, speed, mute))
        tracker = tracker or sensitive_tracker(still=source.still)
        if is_too_large_to_hold(source) and can_be_read_twice(source):
            steps = plan_by_search(lambda: open_source(Path(path)), tracker, people=False).steps(source)
        else:
            steps = masking_steps(source, tracker)
        pipeline = Pipeline(source, steps, [writer])
        pipeline.run()
    return Anonymized(pipeline.frames, len(pipeline.ids), source.damaged, source.sound.wanted)
