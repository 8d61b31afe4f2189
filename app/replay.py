"""Keeps what a first pass over a file found, so that a second can write it with people numbered in hindsight."""

import pickle
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from .errors import SourceError
from .outputs.output import Output, writing
from .result import Result
from .sources.demo import Demo
from .sources.source import Source


def can_be_read_twice(source: Source) -> bool:
    """A URL is not, since its server might drop the connection that waits, or refuse a second."""
    return isinstance(source, Demo) or (not source.live and source.path is not None and source.path.is_file())


class Recorder(Output):
    """Stores each result but for its pixels in a temporary file, so that memory does not grow with the video."""

    def __init__(self, file: IO[bytes]) -> None:
        self.frames = 0
        self._file = file

    def write(self, result: Result) -> None:
        frame = replace(result.frame, image=np.empty(0), picture=None)
        with writing("a temporary file"):
            pickle.dump(replace(result, frame=frame), self._file, pickle.HIGHEST_PROTOCOL)
        self.frames += 1

    def close(self) -> None:
        with writing("a temporary file"):
            self._file.flush()

    def results(self) -> Iterator[Result]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self.frames))


@dataclass(frozen=True)
class Replay:
    """A step that stands in for `Tracking`. It ends where the first pass did, and with the same fault.

    Attributes:
        people: the person of each track ID.
    """

    recorder: Recorder
    people: Mapping[int, int]
    fault: SourceError | None = None

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        for result, stored in zip(results, self.recorder.results(), strict=False):
            if stored.frame.time != result.frame.time:
                raise SourceError("the source changed between the two passes over it")
            people = np.array([self.people[track] for track in stored.ids], np.int64)
            yield replace(stored, frame=result.frame, faces=replace(stored.faces, people=people))
        if self.fault:
            raise self.fault
