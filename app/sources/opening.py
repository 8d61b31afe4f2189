"""Tells what kind of source is meant."""

import math
import os
import re
import stat
from pathlib import Path

from ..defaults import RECONNECT_SECONDS
from ..errors import SourceError, reason
from ..redaction import is_url, redact
from .camera import Camera
from .container import Container
from .demo import Demo
from .live import once_available
from .source import Source, Span
from .still import IMAGE_FORMATS, Still, is_still
from .stream import Stream, is_live
from .video import Video

SourceName = int | str | os.PathLike[str]


def open_source(
    source: SourceName | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    size: tuple[int, int] | None = None,
    rate: float | None = None,
    backend: str | None = None,
    reconnect: float | None = None,
) -> Source:
    """Open a camera, stream, video or image.

    Args:
        source: a camera's number or device path, a URL, a file, or "demo". A `Path` is never a number or the demo.
            With None, it is the first camera that is not a virtual one.
        start, end: the range of time to deliver, in seconds. A live source's time counts from its first frame.
        size, rate, backend: the (width, height), frames a second and OpenCV back end to ask of a camera.
        reconnect: for how many seconds to keep trying when a camera or stream is lost, or is not up yet.
            With None, a lost one is tried for 30 seconds, and one that is not up is an error at once.

    Raises:
        SourceError: it is missing, is not media, or is too large.
    """
    span = Span(start or 0.0, math.inf if end is None else end)
    at_first, when_lost = (0, RECONNECT_SECONDS) if reconnect is None else (reconnect, reconnect)
    device = None if source is None else _camera_device(source)
    if source is None or device is not None:
        return once_available(lambda: Camera(device, span, when_lost, size, rate, backend), at_first)
    if size or rate or backend:
        raise SourceError(f"size, rate and back end are for cameras, and {redact(str(source))} is not one")
    if source == "demo":
        return Demo(span)
    if isinstance(source, str) and is_url(source):
        return once_available(lambda: _open_url(source, span, when_lost), at_first)
    return _open_file(Path(str(source) if isinstance(source, int) else source), span)


def _camera_device(source: SourceName) -> int | str | None:
    if isinstance(source, int) or (isinstance(source, str) and re.fullmatch(r"[0-9]{1,4}", source)):
        return int(source)
    return os.fspath(source) if os.path.realpath(source).startswith(("/dev/video", "/dev/v4l/")) else None


def _open_url(url: str, span: Span, reconnect: float) -> Source:
    container = Container(url)
    return Stream(url, container, span, reconnect) if is_live(container) else Video(container, span)


def _open_file(path: Path, span: Span) -> Source:
    try:
        status = path.stat()
    except OSError as error:
        raise SourceError(f"cannot open {redact(str(path))}: {reason(error)}") from None
    if stat.S_ISDIR(status.st_mode):
        raise SourceError(f"{path} is a folder, not a video or an image")
    if stat.S_ISREG(status.st_mode) and not status.st_size:
        raise SourceError(f"{path} is empty")
    # To look into a pipe would use up its first bytes.
    still = is_still(path) if stat.S_ISREG(status.st_mode) else path.suffix.lower() in IMAGE_FORMATS
    return Still(path, span) if still else Video(Container(path), span, path)
