"""The options that several commands share, as typed objects. Nothing heavy is imported until one is put to use."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..configs import DEFAULT_PRESET
from . import defaults

if TYPE_CHECKING:
    from ..detector.detector import Detector
    from ..detector.tracker import Tracker
    from .sources.opening import SourceName
    from .sources.source import Source


@dataclass(frozen=True)
class DetectorSettings:
    """The arguments of `Detector` and `Tracker`, under the same names."""

    preset: str = DEFAULT_PRESET
    config: str | os.PathLike[str] | Mapping[str, Any] | None = None
    model: str | os.PathLike[str] | None = None
    min_face: float | None = None
    min_score: float | None = None
    threads: int = 1
    any_angle: bool = False

    @property
    def files(self) -> list[Path]:
        """Those that are read, and so must not be written."""
        return [Path(each) for each in (self.config, self.model) if isinstance(each, str | os.PathLike)]

    def detector(self) -> "Detector":
        from .. import Detector

        return Detector(**vars(self))

    def tracker(self, people: bool = False, pose: bool = False) -> "Tracker":
        from .. import Tracker

        return Tracker(**vars(self), people=people, pose=pose)

    def can_tell_people_apart(self) -> bool:
        from ..detector.descriptors import Embedder
        from ..detector.nn.model_file import SHIPPED, shared_model

        return Embedder.STAGE in shared_model(self.model or SHIPPED)


@dataclass(frozen=True)
class SourceSettings:
    """The arguments of `open_source`, under the same names."""

    start: float | None = None
    end: float | None = None
    size: tuple[int, int] | None = None
    rate: float | None = None
    backend: str | None = None
    reconnect: float | None = None

    def open(self, name: "SourceName | None") -> "Source":
        from .sources.opening import open_source

        return open_source(name, **vars(self))


@dataclass(frozen=True)
class EncoderSettings:
    """x264's quality and preset, and whether to leave the sound out."""

    crf: float = defaults.CRF
    speed: str = defaults.ENCODER_SPEED
    mute: bool = False
