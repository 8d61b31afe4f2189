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

from ...detector.detector import Detector
from ...detector.faces import Faces
from ...detector.tracker import Tracker
from ...errors import ConfigError, FacesieveError
from ..outputs.tracks import TrackWriter
from ..sources.frame import Frame
from ..sources.still import read_image
from .plan import Item
from .recipe import Recipe, fingerprint

_HELD_BYTES = 8_000_000


class Counts(NamedTuple):
    frames: int
    tracks: int
    damaged: int = 0


class Made(NamedTuple):
    """A whole output, which waits in the staging folder under the name `staged`."""

    staged: str
    counts: Counts
    seconds: float


# A text says why the file failed.
Outcome = Made | str


def process_files(recipe: Recipe, staging: Path, items: Sequence[Item]) -> list[Outcome]:
    """Process one video, or some images."""
    attempts = [_Attempt(item, staging) for item in items]
    _worker(recipe, threading.get_ident()).process(attempts)
    return [each.fault or Made(each.staged.name, each.result, round(each.seconds, 4)) for each in attempts]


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
    def __init__(self, search: dict[str, Any]) -> None:
        self._detector, self._tracker = Detector(**search), Tracker(**search)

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

    def _write(self, attempt: _Attempt) -> Counts:
        frame, faces = attempt.result
        with TrackWriter(attempt.staged) as writer:
            writer.write(frame, replace(faces, ids=np.arange(1, len(faces) + 1)))
        return Counts(1, len(faces))

    def _track(self, attempt: _Attempt) -> Counts:
        from .. import open_source, track

        frames, ids = 0, set[int]()
        with open_source(attempt.source) as source, TrackWriter(attempt.staged) as writer:
            for frame, faces in track(source, self._tracker):
                writer.write(frame, faces)
                frames += 1
                ids.update(np.asarray(faces.ids).tolist())
        return Counts(frames, len(ids), source.damaged)


class _Masking:
    def __init__(self, search: dict[str, Any], masking: dict[str, Any]) -> None:
        from ..anonymize import sensitive_tracker

        self._tracker, self._masking = sensitive_tracker(**search), masking

    def process(self, attempts: list[_Attempt]) -> None:
        for attempt in attempts:
            attempt.take(self._mask)

    def _mask(self, attempt: _Attempt) -> Counts:
        from ..anonymize import anonymize_file

        masked = anonymize_file(attempt.source, attempt.staged, self._tracker, **self._masking)
        return Counts(masked.frames, masked.tracks, masked.damaged)


@functools.lru_cache(maxsize=256)
def _worker(recipe: Recipe, _thread: int) -> _Tracking | _Masking:
    """One for each thread, since a tracker serves one video at a time."""
    cv2.setNumThreads(1)
    worker = _Tracking(recipe.search) if recipe.masking is None else _Masking(recipe.search, recipe.masking)
    if fingerprint(recipe.search, recipe.masking) != recipe.fingerprint:
        raise ConfigError("a worker has another release of facesieve, or other weights; install the same on all")
    return worker
