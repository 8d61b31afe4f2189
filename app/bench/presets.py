"""facesieve's own contestants, and the time of each stage."""

import time
from collections import Counter
from collections.abc import Sized
from dataclasses import dataclass, replace

import numpy as np

from ...detector.cascade.pyramid import count_windows
from ...detector.detector import Detector
from ...detector.frames import as_frame
from ..settings import DetectorSettings
from .clip import Size
from .contestant import DETECT, TRACK, Runner
from .results import Stage


@dataclass(frozen=True)
class Preset:
    settings: DetectorSettings

    @property
    def name(self) -> str:
        return self.settings.preset

    def detector(self, threads: int) -> Detector:
        return replace(self.settings, threads=threads).detector()

    def runners(self, size: Size, threads: int) -> dict[str, Runner]:
        detector, tracker = self.detector(threads), replace(self.settings, threads=threads).tracker()
        return {DETECT: lambda image, _: detector.detect(image), TRACK: tracker.update}


class StageClock:
    """A runner that adds up the time and the survivors of each stage of a full search."""

    def __init__(self, detector: Detector) -> None:
        self._cascade = detector.cascade
        # A module may run twice, so a stage is known by its place too.
        self._nanoseconds = Counter[tuple[int, str]]()
        self._survivors = Counter[tuple[int, str]]()
        self._frames = 0

    def __call__(self, image: np.ndarray, seconds: float) -> Sized:
        ends = []
        began = time.perf_counter_ns()
        scene = self._cascade.scene(as_frame(image))
        found = self._cascade.search(scene, lambda name, rows: ends.append((name, rows, time.perf_counter_ns())))
        for place, (name, rows, ended) in enumerate(ends):
            self._nanoseconds[place, name] += ended - began
            self._survivors[place, name] += len(rows) if place else int(count_windows(rows).sum())
            began = ended
        self._frames += 1
        return found

    def means(self) -> list[Stage]:
        return [
            Stage(key[1], nanoseconds / 1e6 / self._frames, self._survivors[key] / self._frames)
            for key, nanoseconds in self._nanoseconds.items()
        ]
