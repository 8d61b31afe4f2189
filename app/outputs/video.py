"""Writes H.264 video with the source's size, timestamps and sound."""

import logging
import math
import shutil
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from ..errors import reason
from ..result import Result
from ..settings import EncoderSettings
from ..sources.sound import SoundPacket
from .output import Output, SourceInfo, by_ending, writing
from .overlay import Paint
from .picture import COLOUR_TAGS, YuvPainter
from .sound import add_track

log = logging.getLogger(__name__)

_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
_FRAMES_IN_FLIGHT = 4
_FLUSH_MILLISECONDS = 500
_LARGE_PICTURE = 4_000_000  # pixels


class VideoWriter(Output):
    """Paints and encodes on a thread of its own.

    The file is written in short fragments, so that it plays up to the last of them whatever happens to the process
    or the disk. Closing rewrites an MP4 in the ordinary form, with its index at the front.
    """

    threads = 0  # of the encoder; 0 lets x264 take every core

    def __init__(
        self, path: Path, source: SourceInfo, sound: Sequence[av.AudioStream], paint: Paint, encoder: EncoderSettings
    ) -> None:
        self._path, self._source = path, source
        self._format = by_ending(path, _FORMATS, "video")
        self._make_picture = YuvPainter(paint)
        # PyAV creates the file only with the first packet.
        self._file = av.open(f"file:{path}", "w", self._format, container_options=_muxing(self._format, source.live))
        # A coarse tick, such as AVI's one frame, could not hold a time that was moved by a cut.
        self._tick = source.time_base / math.ceil(10_000 * source.time_base)
        # Live, the encoder must not hold frames back, or a crash would lose them.
        options = {"crf": str(encoder.crf), "preset": encoder.speed} | ({"tune": "zerolatency"} if source.live else {})
        # Closed captions travel inside the pictures, and would else outlive the subtitles that are left out.
        options["a53cc"] = "0"
        self._video = self._file.add_stream("libx264", source.rate, options, time_base=self._tick)
        self._video.thread_type = "SLICE" if source.live else "FRAME"
        self._video.thread_count = self.threads

        self._tracks = {}
        for number, track in enumerate(() if encoder.mute else sound):
            if track.codec_context and track.rate and track.channels:
                self._tracks[number] = add_track(self._file, track)
                self.wants_sound = True
            else:
                log.warning("sound track %d of %s cannot be read, and is left out", number + 1, source.name)

        self._origin: float | None = None
        self._latest_pts = -1
        self._last_sound: Sequence[SoundPacket] = ()
        self._failed = False
        self._encoder = ThreadPoolExecutor(1, "facesieve-encoder")
        self._in_flight: deque[Future[None]] = deque()

    def write(self, result: Result) -> None:
        self._in_flight.append(self._encoder.submit(self._encode, result))
        while self._in_flight and (self._in_flight[0].done() or len(self._in_flight) > _FRAMES_IN_FLIGHT):
            self._in_flight.popleft().result()

    def end(self, finished: bool, sound: Sequence[SoundPacket]) -> None:
        self._last_sound = sound

    def close(self) -> None:
        self._encoder.shutdown()
        with writing(self._path, av.FFmpegError):
            try:
                while self._in_flight:
                    self._in_flight.popleft().result()
                if self._origin is None or self._failed:
                    return
                self._file.mux(self._video.encode(None))
                self._add_sound(self._last_sound, self._origin)
                for track in self._tracks.values():
                    self._file.mux(list(track.finish()))
            finally:
                self._file.close()
        # The copy holds the whole index in memory, and can have the room that the encoder took.
        del self._video
        if self._format != "matroska" and self._path.is_file():
            _move_index_to_front(self._path, self._format)

    def _encode(self, result: Result) -> None:
        # Frames that were queued behind a failure would leave a hole in the video.
        if self._failed:
            return
        self._failed, frame = True, result.frame
        with writing(self._path, av.FFmpegError):
            picture = self._make_picture(result)
            if self._origin is None:
                self._describe(picture, frame.pixel_aspect)
                self._origin = frame.time if self._source.span.start else min(frame.time, 0.0)
            self._latest_pts = max(round((frame.time - self._origin) / self._tick), self._latest_pts + 1)
            picture.pts, picture.time_base = self._latest_pts, self._tick
            picture.duration = round(frame.duration / self._tick)
            self._file.mux(self._video.encode(picture))
            self._add_sound(result.sound, self._origin)
        self._failed = False

    def _describe(self, picture: av.VideoFrame, pixel_aspect: Fraction) -> None:
        encoder = self._video.codec_context
        encoder.width, encoder.height, encoder.sample_aspect_ratio = picture.width, picture.height, pixel_aspect
        if picture.width * picture.height > _LARGE_PICTURE and not self._source.live:
            # Threads that share a picture, and a short look ahead, hold few pictures however many cores there are.
            encoder.thread_type = "SLICE"
            encoder.options = encoder.options | {"x264-params": "rc-lookahead=3:sync-lookahead=0:bframes=2"}
        for tag in COLOUR_TAGS:
            setattr(encoder, tag, getattr(picture, tag))

    def _add_sound(self, sound: Sequence[SoundPacket], origin: float) -> None:
        for number, time, duration, packet in sound:
            # A file's first packet may begin before 0, to prime the decoder. A live recording has no way to say so.
            if number in self._tracks and time + (0 if self._source.live else duration + 0.001) >= origin:
                self._file.mux(list(self._tracks[number].packets(packet, time - origin)))


def _muxing(format: str, live: bool) -> dict[str, str]:
    options = {"flush_packets": "1"}
    if live:
        options["max_interleave_delta"] = str(_FLUSH_MILLISECONDS * 1000)
    if format == "matroska":
        return options | {"cluster_time_limit": str(_FLUSH_MILLISECONDS)}
    # `delay_moov` keeps sound and picture exactly in step, but writes nothing until every track has begun.
    header = "empty_moov" if live else "delay_moov"
    return options | {"movflags": f"{header}+default_base_moof", "frag_duration": str(_FLUSH_MILLISECONDS * 1000)}


def _move_index_to_front(path: Path, format: str) -> None:
    """Through a copy, so that there is a playable file at every moment."""
    target = path.resolve()
    try:
        with TemporaryDirectory(prefix=".facesieve-", dir=target.parent) as folder:
            copy = Path(folder, target.name)
            options = {"movflags": "faststart"}
            with (
                av.open(f"file:{target}") as old,
                av.open(f"file:{copy}", "w", format, container_options=options) as new,
            ):
                streams = [new.add_stream_from_template(stream, opaque=True) for stream in old.streams]
                for stream, original in zip(streams, old.streams, strict=True):
                    stream.metadata.update(original.metadata)
                for packet in old.demux():
                    if packet.size:
                        packet.stream = streams[packet.stream_index]
                        new.mux(packet)
            shutil.copymode(target, copy)
            copy.replace(target)
    except (OSError, av.FFmpegError) as error:
        log.warning("%s is complete, but stays a fragmented MP4, which is slower to open (%s)", path, reason(error))
