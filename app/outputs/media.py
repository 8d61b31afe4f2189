"""Picks the outputs that take a source's pictures."""

from pathlib import Path

from ..defaults import CRF, ENCODER_SPEED
from ..sources.source import Source
from .canvas import Paint
from .output import Output
from .still import StillWriter
from .video import VideoWriter


def media_writer(
    path: Path, source: Source, paint: Paint, crf: float = CRF, speed: str = ENCODER_SPEED, mute: bool = False
) -> Output:
    """An image for an image, and else a video."""
    return StillWriter(path, paint) if source.still else VideoWriter(path, source, paint, crf, speed, mute)


def virtual_camera_if(wanted: bool, source: Source, paint: Paint) -> list[Output]:
    """Put it first among the outputs, so that a missing driver ends the run before any file is touched."""
    if not wanted:
        return []
    from .virtual_camera import VirtualCamera

    return [VirtualCamera(source, paint)]
