"""The interface of every source."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from threading import Thread
from typing import ClassVar, Self

from ..errors import SourceError
from .frame import Frame
from .handoff import Handoff
from .sound import Sound

# Seconds of silence after which a camera or a connection counts as lost.
TIMEOUT = 5.0
USUAL_RATE = Fraction(25)


@dataclass(frozen=True)
class Span:
    """The frames whose time is at least `start` and less than `end`."""

    start: float = 0.0
    end: float = math.inf

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end:
            raise SourceError(f"the end ({self.end:g} s) must be after the start ({self.start:g} s), and that from 0")


class Source(ABC):
    """Frames in order of time, read ahead on a thread of their own. Iterate once, inside a `with` block.

    Attributes:
        name: fit for messages; it holds no password.
        live: it runs in real time, so a slow consumer gets the newest frame. Other sources never drop one.
        still: it is a single image.
        path: the file, if it is one.
        length: seconds of the whole source, if known.
        pixels: in each frame, or 0 if the source does not say beforehand.
        rate: nominal frames a second. Each frame's own time is what counts.
        time_base: a tick in which the times are whole, or as good as whole.
        damaged: packets skipped so far because they could not be decoded.
        finished: the last frame has been delivered, as against the source being stopped or failing.
    """

    live: ClassVar[bool] = False
    still: ClassVar[bool] = False

    def __init__(self, name: str, span: Span) -> None:
        self.name = name
        self.span = span
        self.path: Path | None = None
        self.length: float | None = None
        self.pixels = 0
        self.rate = USUAL_RATE
        self.time_base = Fraction(1, 90_000)
        self.sound = Sound()
        self.damaged = 0
        self.finished = False
        self._handoff = Handoff[Frame](newest_only=self.live)
        self._reader = Thread(target=self._read_ahead, name="facesieve-reader", daemon=True)

    @abstractmethod
    def _read(self) -> Generator[Frame, None, None]:
        """Runs on the reader's thread. It may yield frames outside the span."""

    def _release(self) -> None:  # noqa: B027
        """Give back the file, connection or device."""

    def __iter__(self) -> Iterator[Frame]:
        if self._reader.ident is not None:
            raise SourceError(f"{self.name} has been read already; open it again")
        self._reader.start()
        index = -1
        for index, frame in enumerate(self._handoff):
            yield replace(frame, index=index)
        self.finished = not self.stopped
        if self.finished and index < 0:
            where = f" from {self.span.start:g} s on" if self.span.start else ""
            raise SourceError(f"{self.name} has no readable frames{where}")

    @property
    def stopped(self) -> bool:
        return self._handoff.cancelled

    def stop(self) -> None:
        """End the iteration, even while it waits for a frame. Safe from any thread, and from a signal handler."""
        self._handoff.cancel()

    def close(self) -> None:
        self.stop()
        if self._reader.is_alive():
            self._reader.join(2 * TIMEOUT)
        # To free a device under a driver that still hangs in a read would crash the process.
        if not self._reader.is_alive():
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _count_damage(self) -> None:
        self.damaged += 1

    def _read_ahead(self) -> None:
        try:
            with closing(self._read()) as frames:
                for frame in frames:
                    if self.stopped or frame.time >= self.span.end:
                        break
                    if frame.time >= self.span.start:
                        self._handoff.put(frame)
        except BaseException as error:
            self._handoff.finish(error)
        else:
            self._handoff.finish()
