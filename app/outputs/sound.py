"""Carries a sound track into a video: as it is where players can take it, and otherwise as AAC."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import av
from av.container import OutputContainer

# Sound that is further than this from where the samples so far put it has a gap or an overlap. In seconds.
_SLACK = 0.1
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}


class CopiedTrack:
    def __init__(self, file: OutputContainer, track: av.AudioStream) -> None:
        self.stream = file.add_stream_from_template(track)
        self._latest = -math.inf

    def packets(self, packet: av.Packet, time: float) -> Iterator[av.Packet]:
        # A muxer gives up on a timestamp that does not rise.
        if time > self._latest + 0.001:
            self._latest = time
            packet.pts = packet.dts = round(time / packet.time_base)
            packet.stream = self.stream
            yield packet

    def finish(self) -> Iterator[av.Packet]:
        return iter(())


class ConvertedTrack:
    def __init__(self, file: OutputContainer, track: av.AudioStream) -> None:
        self._decoder = track.codec_context
        self._rate = track.rate if track.rate in (av.Codec("aac", "w").audio_rates or ()) else 48_000
        self.stream = file.add_stream("aac", self._rate, layout=_LAYOUTS.get(track.channels, "stereo"))
        self.stream.codec_context.options = {"aac_coder": "fast"}
        self._resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        self._position: int | None = None

    def packets(self, packet: av.Packet, time: float) -> Iterator[av.Packet]:
        try:
            decoded = self._decoder.decode(packet)
        except av.FFmpegError:
            # The next good packet is put at its own time, so this leaves a moment of silence.
            return
        for samples in decoded:
            if samples.pts is not None and packet.pts is not None:
                # Not the packet's own time, since a decoder drops the samples that only primed it.
                due = round((time + (samples.pts - packet.pts) * packet.time_base) * self._rate)
                if self._position is None:
                    self._position = due
                if self._position - due > _SLACK * self._rate:
                    continue
                if due - self._position > _SLACK * self._rate:
                    yield from self._silence(due - self._position)
            yield from self._convert(samples)

    def finish(self) -> Iterator[av.Packet]:
        with suppress(av.FFmpegError):
            for samples in self._decoder.decode(None):
                yield from self._convert(samples)
        yield from self.stream.encode(None)

    def _convert(self, samples: av.AudioFrame) -> Iterator[av.Packet]:
        # Broadcasts change between stereo and surround, and a resampler takes only one kind.
        kind = samples.format.name, samples.layout.name, samples.rate
        if kind not in self._resamplers:
            self._resamplers[kind] = av.AudioResampler("fltp", self.stream.layout, self._rate)
        samples.pts = None
        for uniform in self._resamplers[kind].resample(samples):
            yield from self._encode(uniform)

    def _silence(self, count: int) -> Iterator[av.Packet]:
        for done in range(0, count, self._rate):
            samples = av.AudioFrame("fltp", self.stream.layout, min(self._rate, count - done))
            samples.rate = self._rate
            for plane in samples.planes:
                plane.update(bytes(plane.buffer_size))
            yield from self._encode(samples)

    def _encode(self, samples: av.AudioFrame) -> list[av.Packet]:
        position = self._position or 0
        samples.pts, samples.time_base = position, Fraction(1, self._rate)
        self._position = position + samples.samples
        return self.stream.encode(samples)


def add_track(file: OutputContainer, track: av.AudioStream) -> CopiedTrack | ConvertedTrack:
    added = CopiedTrack(file, track) if _can_be_copied(track, file.format.name) else ConvertedTrack(file, track)
    if track.language:
        added.stream.metadata["language"] = track.language
    return added


def _can_be_copied(track: av.AudioStream, format: str) -> bool:
    """MP4 can hold more than AAC and MP3, but not every browser and phone plays the rest."""
    match track.codec_context.codec.canonical_name:
        case "aac":
            # From a broadcast it has its settings in each packet, where neither container looks for them.
            return bool(track.codec_context.extradata)
        case "mp3":
            # The lower rates are outside the MPEG standard, and the MP4 muxer refuses them.
            return track.rate >= 16_000
        case codec:
            return format == "matroska" and codec in ("opus", "vorbis", "flac", "ac3")
