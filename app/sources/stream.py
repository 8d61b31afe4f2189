"""Live video from the network: RTSP, HTTP and whatever else FFmpeg speaks."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

import av
from av.format import Flags

from .container import SEGMENTED, Container, Decoded
from .demuxer import describe
from .frame import Frame
from .live import ConnectionLostError, LiveSource
from .source import Span
from .upright import Upright

# FFmpeg makes up timestamps for these at 25 fps, whatever the camera sends.
_UNSTAMPED = {"mpjpeg", "jpeg_pipe"}
# In seconds: how far decoding may fall behind, and how long a read must block to show that nothing was waiting.
_MOST_LAG, _REAL_WAIT = 1.0, 0.005
_LONGEST_CATCH_UP = 0.2


def is_live(container: Container) -> bool:
    """A playlist with a length, or a download with a size, is a file."""
    if container.input.format.name in SEGMENTED:
        return container.length is None
    return not container.input.size


class Stream(LiveSource):
    def __init__(self, url: str, container: Container, span: Span, reconnect: float) -> None:
        super().__init__(container.name, span, reconnect)
        self._url = url
        self._container = container
        self._upright = Upright()
        self.rate = container.rate
        self.sound.tracks = container.audio

    def _connect(self) -> None:
        self._container = Container(self._url)

    def _capture(self) -> Iterator[Frame]:
        container = self._container
        container.mends_clock = True
        # The sender's timestamps are kept, since they are free of the network's jitter, but moved to our clock.
        container.origin -= container.opened
        try:
            yield from self._upright(self._pictures(container))
        except av.FFmpegError as error:
            raise ConnectionLostError(describe(error)) from None
        # A server that plays a recording says how long it is, and to reconnect would play it again.
        if container.length is None or container.reached - container.opened < container.length - 1:
            raise ConnectionLostError("it ended")

    def _pictures(self, container: Container) -> Iterator[Decoded]:
        kind = container.input.format.name
        unstamped = kind in _UNSTAMPED or container.has(Flags.no_timestamps)
        packets = takewhile(lambda _: not self.stopped, container.packets(self.sound, self._count_damage))
        began = time.perf_counter()
        for decoded in container.decode(keep_up(packets), self._count_damage):
            # What queued up while FFmpeg probed the stream would make a recording begin with a frozen picture.
            if decoded.time < began and time.perf_counter() - began < _LONGEST_CATCH_UP:
                continue
            if kind in SEGMENTED:
                self._handoff.sleep(decoded.time - time.perf_counter())
            yield decoded._replace(time=time.perf_counter()) if unstamped else decoded

    def _release(self) -> None:
        self._container.close()


def keep_up(packets: Iterable[av.Packet], clock: Callable[[], float] = time.perf_counter) -> Iterator[av.Packet]:
    """Skips to a later keyframe when decoding is slower than the stream, which would else queue up in the network."""
    usual_lag, skipping, asked = math.inf, False, clock()
    for packet in packets:
        now = clock()
        if packet.dts is not None:
            lag = now - float(packet.dts * packet.time_base)
            usual_lag = lag if now - asked > _REAL_WAIT else min(lag, usual_lag)
            skipping = lag - usual_lag > _MOST_LAG or (skipping and not packet.is_keyframe)
        if not skipping:
            yield packet
        asked = clock()
