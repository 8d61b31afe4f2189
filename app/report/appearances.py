"""Gathers each track's time on screen, and its best picture."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from ...detector.faces import Face, Faces
from ..outputs.thumbnail import thumbnail
from ..sources.frame import Frame

_LONGEST_BLINK = 0.5  # seconds unseen that do not end an interval
# A track is no person unless it was seen for this many seconds, or is beyond doubt in every frame on average.
_LEAST_SEEN, _BEYOND_DOUBT = 1.0, 0.95
_SIDE, _MARGIN, _PROBE = 128, 1.6, 48
_SHARP = 10.0  # the second derivative's deviation, in grey levels, that counts as half sharp


class Portrait(NamedTuple):
    quality: float
    time: float
    jpeg: bytes


@dataclass
class Appearance:
    id: int
    intervals: list[tuple[float, float]] = field(default_factory=list)
    portrait: Portrait = field(default=Portrait(-1, 0, b""))
    frames: int = 0
    seen: float = 0.0
    scores: float = 0.0

    @property
    def seconds(self) -> float:
        return sum(end - start for start, end in self.intervals)


class Appearances:
    """`start` and `end` are the times that the frames so far span."""

    def __init__(self) -> None:
        self.frames, self.start, self.end = 0, 0.0, 0.0
        self._tracks: dict[int, Appearance] = {}
        self._in_view: list[Appearance] = []

    def add(self, frame: Frame, faces: Faces) -> None:
        if not self.frames:
            self.start = max(frame.time, 0)
        # A frame shows until the next one comes, whatever it said of itself.
        for track in self._in_view:
            track.intervals[-1] = track.intervals[-1][0], max(frame.time, 0)
            track.seen += frame.time - self.end
        self.frames, self.end = self.frames + 1, max(frame.time + frame.duration, 0)
        self._in_view = [self._see(frame, face) for face in faces]

    def people(self) -> list[Appearance]:
        least = min(_LEAST_SEEN, (self.end - self.start) / 2)
        tracks = self._tracks.values()
        return [track for track in tracks if track.seen >= least or track.scores >= _BEYOND_DOUBT * track.frames]

    def doubtful(self) -> list[Appearance]:
        people = {track.id for track in self.people()}
        return [track for track in self._tracks.values() if track.id not in people]

    def _see(self, frame: Frame, face: Face) -> Appearance:
        track = self._tracks.setdefault(face.id or 0, Appearance(face.id or 0))
        start = max(frame.time, 0)
        if track.intervals and start - track.intervals[-1][1] <= _LONGEST_BLINK:
            start = track.intervals.pop()[0]
        track.intervals.append((start, self.end))
        track.frames += 1
        track.seen += frame.duration
        track.scores += face.score
        # Sharpness is at most 1, so most frames are ruled out without a look at their pixels.
        upper_bound, best = _size_and_pose(face), track.portrait.quality
        if upper_bound > best and (quality := upper_bound * _sharpness(frame, face)) > best:
            _, jpeg = cv2.imencode(".jpg", thumbnail(frame, face.box, _SIDE, _MARGIN), [cv2.IMWRITE_JPEG_QUALITY, 85])
            track.portrait = Portrait(quality, max(frame.time, 0), jpeg.tobytes())
        return track


def _size_and_pose(face: Face) -> float:
    """From 0 to 1: how large, how frontal and how surely a face."""
    left_eye, right_eye, nose = face.landmarks[:3]
    eyes = right_eye - left_eye
    turn = np.dot(nose - (left_eye + right_eye) / 2, eyes) / max(np.dot(eyes, eyes), 1)
    size = np.sqrt(np.prod(face.box[2:] - face.box[:2]))
    return float(face.score * size / (size + _SIDE / _MARGIN) / (1 + (4 * turn) ** 2))


def _sharpness(frame: Frame, face: Face) -> float:
    """From 0 to 1. Motion blurs one direction only, so the worse of the two counts."""
    grey = cv2.cvtColor(thumbnail(frame, face.box, _PROBE, 0.7), cv2.COLOR_BGR2GRAY)
    detail = min(cv2.meanStdDev(cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1))[1].item() for order in ((2, 0), (0, 2)))
    return detail / (detail + _SHARP)
