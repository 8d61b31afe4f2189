"""Media in, and files and windows out: the command line, and the Python calls under it."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import OutputError, SourceError, TruncatedError
    from .sources.frame import Frame
    from .sources.opening import open_source
    from .sources.source import Source
    from .tracking import track

__all__ = ["Frame", "OutputError", "Source", "SourceError", "TruncatedError", "open_source", "track"]

if sys.platform == "win32":
    # With hardware transforms, Media Foundation takes many seconds to open some cameras. OpenCV sees the environment
    # as it was when OpenCV was imported, so this cannot wait until a camera is opened.
    os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

# `facesieve --help` passes through here, and must not wait for OpenCV or FFmpeg.
_HOMES = {
    "Frame": "sources.frame",
    "OutputError": "errors",
    "Source": "sources.source",
    "SourceError": "errors",
    "TruncatedError": "errors",
    "open_source": "sources.opening",
    "track": "tracking",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
