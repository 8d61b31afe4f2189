"""What cameras and streams share: a clock that starts at the first frame, and reconnection."""

import logging
import math
import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

from ..errors import SourceError
from .frame import Frame
from .source import Source, Span

log = logging.getLogger(__name__)

_RETRY_EVERY = 0.5


class ConnectionLostError(SourceError):
    """The camera or stream has stalled or gone, and may come back."""


class UnavailableError(SourceError):
    """The camera or stream cannot be opened now, and may be later."""


def once_available(open_it: Callable[[], Source], patience: float) -> Source:
    """Keeps trying to open a source for that many seconds."""
    deadline, announced = time.perf_counter() + patience, False
    while True:
        try:
            return open_it()
        except UnavailableError as error:
            if time.perf_counter() >= deadline:
                raise
            if not announced:
                announced = True
                log.warning("waiting up to %g s: %s", patience, error)
            time.sleep(_RETRY_EVERY)


class LiveSource(Source):
    """Subclasses connect once in their constructor, so that a wrong address fails at once.

    Times are on `perf_counter`. Before Python 3.13, Windows's `monotonic` is so coarse that frames would share a time.
    """

    live = True

    def __init__(self, name: str, span: Span, reconnect: float) -> None:
        super().__init__(name, span)
        self._patience = reconnect

    @abstractmethod
    def _connect(self) -> None:
        """Open the device or connection again, or raise SourceError."""

    @abstractmethod
    def _capture(self) -> Iterator[Frame]:
        """One connection's frames, with times on `time.perf_counter`. Raises ConnectionLostError if it breaks."""

    def _read(self) -> Generator[Frame, None, None]:
        latest = -math.inf
        for frame in self._across_connections():
            if latest == -math.inf:
                self.sound.zero = frame.time
            if frame.time > latest:
                latest = frame.time
                yield replace(frame, time=frame.time - self.sound.zero)

    def _across_connections(self) -> Iterator[Frame]:
        lost_at = None
        while not self.stopped:
            try:
                if lost_at is not None:
                    self._reconnect()
                for frame in self._capture():
                    if lost_at is not None:
                        log.info("%s is back", self.name)
                        lost_at = None
                    yield frame
                return
            except ConnectionLostError as error:
                if self.stopped:
                    return
                if lost_at is None:
                    lost_at = time.perf_counter()
                    log.warning("lost %s (%s); trying again for %g s", self.name, error, self._patience)
                if time.perf_counter() - lost_at >= self._patience:
                    raise SourceError(f"lost {self.name}, and it was not back within {self._patience:g} s") from None
                self._handoff.sleep(_RETRY_EVERY)

    def _reconnect(self) -> None:
        self._release()
        try:
            self._connect()
        except SourceError as error:
            raise ConnectionLostError(str(error)) from None
