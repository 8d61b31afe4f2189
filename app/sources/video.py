"""Video that has an end: a file, or a file behind a URL."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.format import Flags

from ..errors import SourceError, TruncatedError
from .container import Container, Decoded
from .demuxer import describe
from .frame import Frame
from .source import Source, Span
from .truncation import promises_more
from .upright import Upright

# Seconds to read on either side of the span, since neither sound nor reordered pictures lie exactly at their time.
_MARGIN = 1.0


class Video(Source):
    threads = 0  # of the decoder; 0 lets FFmpeg take every core

    def __init__(self, container: Container, span: Span, path: Path | None = None) -> None:
        super().__init__(container.name, span)
        self._container = container
        self.path = path
        self.length, self.rate, self.time_base = container.length, container.rate, container.time_base
        self.pixels = container.video.width * container.video.height
        self.sound.tracks = container.audio
        container.video.thread_type, container.video.thread_count = "AUTO", self.threads
        self._fault: SourceError | None = None

    def _read(self) -> Generator[Frame, None, None]:
        self._seek()
        try:
            yield from Upright()(self._in_span(self._container.decode(self._packets(), self._count_damage)))
        except av.FFmpegError as error:
            raise SourceError(f"cannot convert the pictures of {self.name}: {describe(error)}") from None
        if self._fault:
            raise self._fault

    def _seek(self) -> None:
        container = self._container
        # Where timestamps may jump or be missing, a seek lands anywhere. There, and in a pipe, read from the start.
        if self.span.start > _MARGIN and not container.mends_clock and not container.has(Flags.no_timestamps):
            with suppress(av.FFmpegError):
                time = container.origin + self.span.start - _MARGIN
                container.input.seek(int(time / container.time_base), stream=container.video)

    def _packets(self) -> Iterator[av.Packet | None]:
        """A fault is held back until the decoder is empty, so that every picture before it is delivered."""
        packet = None
        try:
            for packet in self._container.packets(self.sound, self._count_damage, since=self.span.start):
                yield packet
        except av.FFmpegError as error:
            self._fault = SourceError(f"cannot read {self.name} to its end: {describe(error)}")
        else:
            reached = self._container.reached
            if reached < self.span.end and (
                (packet and packet.is_corrupt) or promises_more(self._container, self.path)
            ):
                self._fault = TruncatedError(f"{self.name} is truncated: it breaks off at {reached:.2f} s")
        yield None

    def _in_span(self, pictures: Iterator[Decoded]) -> Iterator[Decoded]:
        read_until = self.span.end + (_MARGIN if self.sound.wanted else 0)
        for decoded in pictures:
            if self.stopped or decoded.time >= read_until:
                return
            if self.span.start <= decoded.time < self.span.end:
                yield decoded

    def _release(self) -> None:
        self._container.close()
