"""What runs in a local process or on a cluster's worker."""

import functools
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...detector.faces import Faces
from ...errors import ConfigError, FacesieveError
from ..outputs.tracks import TrackWriter
from ..result import Result
from ..settings import DetectorSettings
from ..sources.frame import Frame
from ..sources.still import read_image
from .plan import Item
from .settings import BatchSettings, MaskSettings, fingerprint

_HELD_BYTES = 8_000_000


class FileReport(NamedTuple):
    frames: int
    tracks: int
    damaged: int = 0
    warnings: Sequence[str] = ()


class StagedOutput(NamedTuple):
    """A whole output, which waits in the staging folder under the name `staged`."""

    staged: str
    report: FileReport
    seconds: float


# A text says why the file failed.
Outcome = StagedOutput | str


def process_files(settings: BatchSettings, staging: Path, items: Sequence[Item]) -> list[Outcome]:
    """Process one video, or some images."""
    attempts = [_Attempt(item, staging) for item in items]
    _worker(settings, threading.get_ident()).process(attempts)
    return [each.fault or StagedOutput(each.staged.name, each.result, round(each.seconds, 4)) for each in attempts]


class _Attempt:
    """One file on its way through some steps. Each step sees the last one's `result`, and a fault ends them."""

    def __init__(self, item: Item, staging: Path) -> None:
        self.item, self.source = item, Path(item.source)
        # A new name each time, since a worker that the scheduler has given up on may still be writing.
        self.staged = staging / f"{secrets.token_hex(12)}.{item.output.rpartition('.')[2]}"
        self.result: Any = None
        self.fault, self.seconds = "", 0.0

    def take(self, step: Callable[["_Attempt"], Any]) -> None:
        if self.fault:
            return
        began = time.perf_counter()
        try:
            self.result = step(self)
        except Exception as error:  # even an unforeseen fault costs only this file
            why = str(error) if isinstance(error, FacesieveError) else f"cannot process {self.source}: {error!r}"
            self.result, self.fault = None, why.replace(str(self.staged), f"./{self.item.output}")
            with suppress(OSError):
                self.staged.unlink()
        self.seconds += time.perf_counter() - began


class _Tracking:
    def __init__(self, search: DetectorSettings) -> None:
        self._detector, self._tracker = search.detector(), search.tracker()

    def process(self, attempts: list[_Attempt]) -> None:
        """Small photographs take each step together, which keeps that step's code and weights in the cache."""
        group, held = [], 0
        for attempt in attempts:
            if not attempt.item.still:
                attempt.take(self._track)
                continue
            attempt.take(lambda each: read_image(each.source))
            group.append(attempt)
            held += 0 if attempt.fault else attempt.result.image.nbytes
            if held >= _HELD_BYTES:
                self._finish(group)
                group, held = [], 0
        self._finish(group)

    def _finish(self, group: list[_Attempt]) -> None:
        for step in (self._detect, self._write):
            for attempt in group:
                attempt.take(step)

    def _detect(self, attempt: _Attempt) -> tuple[Frame, Faces]:
        """The faces are those that `_track` would give, without the cost of starting a reader and a tracker."""
        return attempt.result, self._detector.detect(attempt.result.image)

    def _write(self, attempt: _Attempt) -> FileReport:
        frame, faces = attempt.result
        with TrackWriter(attempt.staged) as writer:
            writer.write(Result(frame, replace(faces, ids=np.arange(1, len(faces) + 1))))
        return FileReport(1, len(faces))

    def _track(self, attempt: _Attempt) -> FileReport:
        from ..pipeline import Pipeline
        from ..sources.opening import open_source
        from ..tracking import Tracking

        with open_source(attempt.source) as source:
            pipeline = Pipeline(source, [Tracking(self._tracker)], [TrackWriter(attempt.staged)])
            pipeline.run()
        return FileReport(pipeline.frames, len(pipeline.ids), source.damaged)


class _Masking:
    def __init__(self, search: DetectorSettings, masking: MaskSettings) -> None:
        from ..anonymize.masking import sensitive

        self._trackers = {still: sensitive(search, still).tracker() for still in (False, True)}
        self._masking = masking

    def process(self, attempts: list[_Attempt]) -> None:
        for attempt in attempts:
            attempt.take(self._mask)

    def _mask(self, attempt: _Attempt) -> FileReport:
        from ..anonymize import anonymize_file

        style, encoder = self._masking.style, self._masking.encoder
        masked = anonymize_file(
            attempt.source,
            attempt.staged,
            self._trackers[attempt.item.still],
            style=style,
            crf=encoder.crf,
            speed=encoder.speed,
            mute=encoder.mute,
        )
        return FileReport(masked.frames, masked.tracks, masked.damaged, masked.warnings)


@functools.lru_cache(maxsize=256)
def _worker(settings: BatchSettings, _thread: int) -> _Tracking | _Masking:
    """One for each thread, since a tracker serves one video at a time."""
    cv2.setNumThreads(1)
    worker = _Tracking(settings.search) if settings.masking is None else _Masking(settings.search, settings.masking)
    if fingerprint(settings.search, settings.masking) != settings.fingerprint:
        raise ConfigError("a worker has another release of facesieve, or other weights; install the same on all")
    return worker
