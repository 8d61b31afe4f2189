"""Real-time face detection and multi-face tracking on an ordinary CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import ConfigError, FacesieveError, ImageError, ModelError, TimestampError

if TYPE_CHECKING:
    from .detector.alignment import align
    from .detector.detector import Detector
    from .detector.drawing import draw
    from .detector.faces import Face, Faces
    from .detector.tracker import Tracker

__all__ = [
    "ConfigError",
    "Detector",
    "Face",
    "Faces",
    "FacesieveError",
    "ImageError",
    "ModelError",
    "TimestampError",
    "Tracker",
    "align",
    "draw",
]

# Every import of a subpackage passes through here, and `facesieve --help` must not wait for Numba.
_HOMES = {
    "Detector": "detector",
    "Face": "faces",
    "Faces": "faces",
    "Tracker": "tracker",
    "align": "alignment",
    "draw": "drawing",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".detector.{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
