"""Gathers each track's time on screen and its best pictures, and joins the tracks of one person."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ...detector.faces import Face, Faces
from ..sources.frame import Frame
from .pictures import Picture, PictureChooser

_LONGEST_BLINK = 0.5  # seconds unseen that do not end an interval
# Nobody counts who was not seen for this many seconds, or beyond doubt in every frame on average.
_LEAST_SEEN, _BEYOND_DOUBT = 1.0, 0.95
_GLIMPSE = 0.2  # seconds. Someone seen for less is mostly a known face that was too blurred to match

Interval = tuple[float, float]
# Asked once the run is over, for the person of each track ID.
Regroup = Callable[[], Mapping[int, int]]


@dataclass
class Appearance:
    """Of one track. `person` is the number that it had when last seen, or 0."""

    id: int
    person: int = 0
    intervals: list[Interval] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    frames: int = 0
    seen: float = 0.0
    scores: float = 0.0


@dataclass
class Person:
    """A track that has no person stands alone, with the number 0."""

    number: int
    tracks: list[Appearance]
    counted: bool

    @property
    def intervals(self) -> list[Interval]:
        joined: list[Interval] = []
        for start, end in sorted(interval for track in self.tracks for interval in track.intervals):
            if joined and start <= joined[-1][1]:
                joined[-1] = joined[-1][0], max(end, joined[-1][1])
            else:
                joined.append((start, end))
        return joined

    @property
    def pictures(self) -> list[Picture]:
        return sorted((picture for track in self.tracks for picture in track.pictures), reverse=True)


def seconds_in(intervals: list[Interval]) -> float:
    return sum(end - start for start, end in intervals)


class Appearances:
    """People come from `regroup` or, without it, from the faces themselves.

    Attributes:
        start, end: the times that the frames so far span.
        has_people: whether people are told apart at all.
    """

    def __init__(self, chooser: PictureChooser, regroup: Regroup | None = None) -> None:
        self.frames, self.start, self.end = 0, 0.0, 0.0
        self.has_people = regroup is not None
        self._chooser, self._regroup = chooser, regroup
        self._tracks: dict[int, Appearance] = {}
        self._in_view: list[Appearance] = []

    def add(self, frame: Frame, faces: Faces) -> None:
        if not self.frames:
            self.start = max(frame.time, 0)
        self.has_people |= faces.people is not None
        # A frame shows until the next one comes, whatever it said of itself.
        for track in self._in_view:
            track.intervals[-1] = track.intervals[-1][0], max(frame.time, 0)
            track.seen += frame.time - self.end
        self.frames, self.end = self.frames + 1, max(frame.time + frame.duration, 0)
        self._in_view = [self._see(frame, face) for face in faces]

    def people(self) -> list[Person]:
        """In the order of their numbers, and then the tracks that have none. Every track is in one of them."""
        numbers = self._regroup() if self._regroup else {track.id: track.person for track in self._tracks.values()}
        groups: dict[int, list[Appearance]] = {}
        for track in self._tracks.values():
            groups.setdefault(numbers[track.id], []).append(track)
        unknown = [Person(0, [track], not self.has_people and self._counts([track])) for track in groups.pop(0, [])]
        return [Person(number, groups[number], self._counts(groups[number])) for number in sorted(groups)] + unknown

    def _counts(self, tracks: list[Appearance]) -> bool:
        least = _LEAST_SEEN
        if any(track.scores >= _BEYOND_DOUBT * track.frames for track in tracks):
            least = _GLIMPSE if self.has_people else 0
        return sum(track.seen for track in tracks) >= min(least, (self.end - self.start) / 2)

    def _see(self, frame: Frame, face: Face) -> Appearance:
        track = self._tracks.setdefault(face.id or 0, Appearance(face.id or 0))
        start = max(frame.time, 0)
        if track.intervals and start - track.intervals[-1][1] <= _LONGEST_BLINK:
            start = track.intervals.pop()[0]
        track.intervals.append((start, self.end))
        track.person = face.person or 0
        track.frames += 1
        track.seen += frame.duration
        track.scores += face.score
        track.pictures = self._chooser.updated(track.pictures, frame, face)
        return track
