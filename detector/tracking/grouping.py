"""The last pass over a file's tracks, which groups them into people with all the evidence at hand."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .identity import Identity, Span, Threshold, match_threshold, meets

_MOST_COMPARED = 2000  # groups that a track is compared with, so that the time grows only with the tracks
_UNLIKE_RATE = 0.05  # the share of strangers who are too like a photograph to be ruled out
_JUDGED_QUALITY = 0.5  # which a person must reach to be ruled out
_CROWD_EVIDENCE = 1.0  # which a group needs to count as one of the people who might be confused


@dataclass(slots=True, eq=False)
class _Group:
    """`core` holds the tracks that surely show the same person as the best of them."""

    tracks: list[Identity]
    core: list[Identity]
    total: np.ndarray
    evidence: float
    visible: list[Span]

    @classmethod
    def of(cls, track: Identity) -> "_Group":
        return cls([track], [track], track.embedding * track.evidence, track.evidence, list(track.visible))

    @property
    def mean(self) -> np.ndarray:
        """The dot product of two groups' means is the mean similarity of their tracks."""
        return self.total / max(self.evidence, 1e-12)

    def absorb(self, other: "_Group", sure: bool) -> None:
        self.tracks += other.tracks
        self.core += other.core if sure else []
        self.total, self.evidence = self.total + other.total, self.evidence + other.evidence
        for span in other.visible:
            insort(self.visible, span)


class Grouping:
    """Who is who in a whole video.

    Attributes:
        people: the person of each track ID. They count from 1, in the order in which they first appear.
    """

    def __init__(self, tracks: Iterable[Identity], threshold: Threshold) -> None:
        self._threshold = threshold
        groups = [_Group.of(track) for track in tracks]
        groups = _merge(groups, match_threshold(threshold, _count_people(groups), sure=True), sure=True)
        for sure in (True, False):
            groups = _merge(groups, match_threshold(threshold, _count_people(groups), sure), sure)
        self._groups = sorted(groups, key=lambda group: min(track.track_id for track in group.tracks))
        self.people = {track.track_id: n for n, group in enumerate(self._groups, 1) for track in group.tracks}
        self._verified = {track.track_id: list(track.verified) for group in groups for track in group.core}

    def is_sure(self, track_id: int, frame: int) -> bool:
        """Whether, in this frame, the track shows its person beyond doubt. Frames count from 0."""
        return meets(self._verified.get(track_id, []), [Span(frame, frame)])

    def matching(self, embedding: np.ndarray, sure: bool = False) -> list[int]:
        """The people whom a face matches, best first, of whom no two were ever in one frame."""
        least = match_threshold(self._threshold, _count_people(self._groups), sure)
        scores = np.array([group.mean @ embedding for group in self._groups])
        found: list[int] = []
        for index in np.argsort(-scores)[: np.count_nonzero(scores >= least)].tolist():
            if not any(meets(self._groups[person - 1].visible, self._groups[index].visible) for person in found):
                found.append(index + 1)
        return found

    def surely_not(self, embedding: np.ndarray) -> list[int]:
        """The people who were seen well, and none of whose tracks is at all like this face."""
        most = self._threshold(_UNLIKE_RATE)
        return [
            person
            for person, group in enumerate(self._groups, 1)
            if max(track.best_quality for track in group.core) >= _JUDGED_QUALITY
            and all(track.embedding @ embedding < most for track in group.tracks)
        ]


def _count_people(groups: list[_Group]) -> int:
    return sum(group.evidence >= _CROWD_EVIDENCE for group in groups)


def _merge(groups: list[_Group], least: float, sure: bool) -> list[_Group]:
    """From the best seen down, each group joins the most similar before it that it never shared a frame with."""
    kept: list[_Group] = []
    means = np.zeros((min(len(groups), _MOST_COMPARED), len(groups[0].total) if groups else 0), np.float32)
    for group in sorted(groups, key=lambda group: -group.evidence):
        scores = means[: len(kept)] @ group.mean
        for index in sorted(np.flatnonzero(scores >= least).tolist(), key=lambda index: -scores[index]):
            if not meets(kept[index].visible, group.visible):
                kept[index].absorb(group, sure)
                break
        else:
            index = len(kept)
            kept.append(group)
        if index < len(means):
            means[index] = kept[index].mean
    return kept
