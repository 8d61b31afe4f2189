"""Reads packets and pictures from anything that FFmpeg opens. Files and streams both stand on it."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, cast

import av
from av.format import Flags
from av.stream import Disposition

from ...detector.size_limit import MAX_PIXELS
from ..errors import SourceError
from .demuxer import Demuxer
from .frame import check_size
from .sound import Sound, SoundPacket
from .source import USUAL_RATE

log = logging.getLogger(__name__)

# These come in segments of several seconds, and not frame by frame.
SEGMENTED = {"hls", "dash"}
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
# FFmpeg takes any text file for a video of that text.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
# A demuxer that fails this often in a row is not going to find its place again.
_MOST_FAILURES = 100
# In seconds. Beyond these, a step in the timestamps is a new clock and not a pause.
_LONGEST_STEP_BACK, _LONGEST_STEP_ON = 0.5, 10.0


class Decoded(NamedTuple):
    picture: av.VideoFrame
    time: float
    duration: float
    pixel_aspect: Fraction


class Container:
    """An open file or URL.

    Attributes:
        opened: when the connection was begun, on `time.perf_counter`.
        origin: the timestamp, in seconds, that counts as time 0.
        reached: the time at which the latest packet of any stream ends.
        mends_clock: join up timestamps that jump, as they do in a broadcast or in recordings put end to end.
    """

    def __init__(self, location: Path | str) -> None:
        self.opened = perf_counter()
        self._demuxer = Demuxer(location)
        self.name, self.input = self._demuxer.name, self._demuxer.input
        try:
            self.video = self._choose_video()
        except SourceError:
            self.input.close()
            raise
        self.video.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        self.audio = self.input.streams.audio
        self.rate = self.video.guessed_rate or self.video.average_rate or USUAL_RATE
        self.time_base = self.video.time_base or 1 / self.rate
        self.length = self.input.duration / av.time_base if self.input.duration else None
        self.origin = (self.input.start_time or 0) / av.time_base
        self.reached = 0.0
        self.mends_clock = self.has(Flags.ts_discont)
        self._shift = 0.0
        self._expected: dict[int, float] = {}

    def has(self, flag: Flags) -> bool:
        return bool(self.input.format.flags & cast(int, flag.value))

    def packets(self, sound: Sound, on_damage: Callable[[], None], since: float = -math.inf) -> Iterator[av.Packet]:
        """The video's packets. Those of the sound go to `sound`, unless they end before `since`."""
        tracks = {stream.index: track for track, stream in enumerate(self.audio)}
        ends = dict.fromkeys(tracks, 0.0)
        for packet in self._demux(on_damage):
            index, tick = packet.stream_index, float(packet.time_base)
            if self.mends_clock and (index == self.video.index or index in tracks):
                self._mend_clock(packet, tick)
            stamp = packet.dts if packet.pts is None else packet.pts
            time = ends.get(index, 0.0) if stamp is None else stamp * tick - self.origin
            duration = (packet.duration or 0) * tick
            ends[index] = time + duration
            self.reached = max(self.reached, ends[index])
            if index == self.video.index:
                yield packet
            elif index in tracks and ends[index] >= since:
                sound.add(SoundPacket(tracks[index], time, duration, packet))

    def decode(self, packets: Iterable[av.Packet | None], on_damage: Callable[[], None]) -> Iterator[Decoded]:
        """The pictures in `packets`, with times that always rise. A None empties the decoder."""
        tick, period = float(self.time_base), float(1 / self.rate)
        aspect = self.video.sample_aspect_ratio or Fraction(1)
        decoder, latest = self._decoder(), None
        for packet in packets:
            try:
                pictures = decoder.decode(packet)
            except av.FFmpegError:
                on_damage()
                continue
            for picture in pictures:
                if (stamp := picture.best_effort_timestamp) is None:
                    time = latest.time + latest.duration if latest else 0.0
                else:
                    # To the microsecond, so that a frame that is at `--start` does not fall just before it.
                    time = round(stamp * tick - self.origin, 6)
                if latest and time <= latest.time:
                    time = latest.time + 0.001
                latest = Decoded(picture, time, picture.duration * tick or period, aspect)
                yield latest

    def close(self) -> None:
        self.input.close()

    def _decoder(self) -> av.VideoCodecContext:
        """FFmpeg's own decoders for WebM ignore its transparency, and would bring the colours under it to light."""
        own = self.video.codec_context
        tags = {key.lower(): value for key, value in self.video.metadata.items()}
        if tags.get("alpha_mode") != "1" or own.name not in _ALPHA_DECODERS:
            return own
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[own.name], "r"))
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        return decoder

    def _choose_video(self) -> av.VideoStream:
        self._demuxer.check_certificates()
        if self.input.format.name in _TEXT_FORMATS:
            raise self._demuxer.not_media()
        streams = [stream for stream in self.input.streams.video if not stream.disposition & Disposition.attached_pic]
        if not streams:
            raise SourceError(f"{self.name} has no video")
        if self.input.format.name in SEGMENTED:  # the same picture in several qualities
            best = self.input.streams.best("video")
            video = next((stream for stream in streams if best and stream.index == best.index), streams[0])
        else:
            video = streams[0]
            if len(streams) > 1:
                log.warning("%s has %d video streams; only the first is read", self.name, len(streams))
        if video.codec_context is None:
            raise SourceError(f"{self.name} has video in a codec that FFmpeg cannot decode")
        # This demuxer is chosen by the file's ending alone.
        if self.input.format.name == "image2" and not video.codec_context.width:
            raise self._demuxer.not_media()
        check_size(self.name, video.codec_context.width, video.codec_context.height)
        return video

    def _demux(self, on_damage: Callable[[], None]) -> Iterator[av.Packet]:
        failures = 0
        while failures < _MOST_FAILURES:
            try:
                for packet in self.input.demux():
                    self._demuxer.check_certificates()
                    # A decoder would take an empty packet for the end.
                    if packet.size:
                        failures = 0
                        yield packet
                self._demuxer.check_certificates()
                return
            except av.InvalidDataError:
                if not failures:
                    on_damage()
                failures += 1

    def _mend_clock(self, packet: av.Packet, tick: float) -> None:
        if packet.dts is None:
            return
        time = packet.dts * tick + self._shift
        step = time - self._expected.get(packet.stream_index, time)
        if not -_LONGEST_STEP_BACK <= step <= _LONGEST_STEP_ON:
            # One shift serves every stream, so that the sound keeps its place against the picture.
            self._shift -= step
        ticks = round(self._shift / tick)
        packet.dts += ticks
        if packet.pts is not None:
            packet.pts += ticks
        self._expected[packet.stream_index] = (packet.dts + (packet.duration or 0)) * tick
