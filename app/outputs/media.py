"""Picks the outputs that take a source's pictures."""

from pathlib import Path

from ..settings import EncoderSettings
from ..sources.source import Source
from .output import Output
from .overlay import Paint
from .still import StillWriter
from .video import VideoWriter


def media_writer(path: Path, source: Source, paint: Paint, encoder: EncoderSettings) -> Output:
    """An image for an image, and else a video."""
    return StillWriter(path, paint) if source.still else VideoWriter(path, source, source.sound.tracks, paint, encoder)


def virtual_camera_if(wanted: bool, source: Source, paint: Paint) -> list[Output]:
    """Put it first among the outputs, so that a missing driver ends the run before any file is touched."""
    if not wanted:
        return []
    from .virtual_camera import VirtualCamera

    return [VirtualCamera(source, paint)]
