"""What cameras and streams share: a clock that starts at the first frame, and reconnection."""

import logging
import math
import time
from abc import abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import replace

from ..errors import SourceError
from .frame import Frame
from .source import Source, Span

log = logging.getLogger(__name__)

_RETRY_EVERY = 0.5


class ConnectionLostError(SourceError):
    """The camera or stream has stalled or gone, and may come back."""


class LiveSource(Source):
    """Subclasses connect once in their constructor, so that a wrong address fails at once."""

    live = True

    def __init__(self, name: str, span: Span, reconnect: float) -> None:
        super().__init__(name, span)
        self._patience = reconnect

    @abstractmethod
    def _connect(self) -> None:
        """Open the device or connection again, or raise SourceError."""

    @abstractmethod
    def _capture(self) -> Iterator[Frame]:
        """One connection's frames, with times on `time.monotonic`. Raises ConnectionLostError if it breaks."""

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
                    lost_at = time.monotonic()
                    log.warning("lost %s (%s); trying again for %g s", self.name, error, self._patience)
                if time.monotonic() - lost_at >= self._patience:
                    raise SourceError(f"lost {self.name}, and it was not back within {self._patience:g} s") from None
                self._handoff.sleep(_RETRY_EVERY)

    def _reconnect(self) -> None:
        self._release()
        try:
            self._connect()
        except SourceError as error:
            raise ConnectionLostError(str(error)) from None
