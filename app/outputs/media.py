"""Picks the outputs that take a source's pictures."""

from pathlib import Path

from ..errors import OutputError
from ..settings import EncoderSettings
from ..sources.source import Source
from ..sources.still import count_pictures
from .output import Output
from .overlay import Paint
from .still import StillWriter
from .video import VideoWriter


def media_writer(path: Path, source: Source, paint: Paint, encoder: EncoderSettings) -> Output:
    """An image for an image, and else a video."""
    if not source.still:
        return VideoWriter(path, source, source.sound.tracks, paint, encoder)
    if source.path and (count := count_pictures(source.path)) > 1:
        raise OutputError(
            f"{source.name} has {count} pictures, and a copy would hold only the first; "
            "save each as a file of its own, or convert it to a video"
        )
    return StillWriter(path, paint)


def virtual_camera_if(wanted: bool, source: Source, paint: Paint) -> list[Output]:
    """Put it first among the outputs, so that a missing driver ends the run before any file is touched."""
    if not wanted:
        return []
    from .virtual_camera import VirtualCamera

    return [VirtualCamera(source, paint)]
