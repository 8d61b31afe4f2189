"""The last pass over a file's tracks, which groups them into people with all the evidence at hand."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .identity import Identity, Span, Threshold, best_above, match_threshold, meets

_MOST_COMPARED = 2000  # groups that a track is compared with, so that the time grows only with the tracks
# The shares of strangers who are too like a photograph, or the person whom it matches, to be ruled out.
_UNLIKE_PHOTO_RATE, _UNLIKE_PERSON_RATE = 0.03, 0.003
_WELL_SEEN = 0.4  # the quality below which crops embed alike whatever they show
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

    @property
    def well_seen(self) -> bool:
        return self.core[0].best_quality >= _WELL_SEEN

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
        for only_sure in (True, True, False):  # the second round joins groups that the first has made
            groups = _merge(groups, threshold, only_sure)
        self._groups = sorted(groups, key=lambda group: min(track.track_id for track in group.tracks))
        self.people = {track.track_id: n for n, group in enumerate(self._groups, 1) for track in group.tracks}
        self._verified = {track.track_id: list(track.verified) for group in groups for track in group.core}

    def is_sure(self, track_id: int, frame: int) -> bool:
        """Whether, in this frame, the track shows its person beyond doubt. Frames count from 0."""
        return meets(self._verified.get(track_id, []), [Span(frame, frame)])

    def matching(self, embedding: np.ndarray, sure: bool = False) -> list[int]:
        """The people whom a face matches, best first, of whom no two were ever in one frame."""
        least = match_threshold(self._threshold, _count_people(self._groups), sure)
        scores = np.array([group.mean @ embedding if group.well_seen or not sure else -1 for group in self._groups])
        found: list[int] = []
        for index in np.argsort(-scores)[: np.count_nonzero(scores >= least)].tolist():
            if not any(meets(self._groups[person - 1].visible, self._groups[index].visible) for person in found):
                found.append(index + 1)
        return found

    def surely_not(self, embedding: np.ndarray) -> list[int]:
        """The people who were seen well, and are unlike both this face and whoever matches it."""
        like_photo, like_person = self._threshold(_UNLIKE_PHOTO_RATE), self._threshold(_UNLIKE_PERSON_RATE)
        matches = [self._groups[person - 1] for person in self.matching(embedding)]
        return [
            person
            for person, group in enumerate(self._groups, 1)
            if group.well_seen
            and all(track.embedding @ embedding < like_photo for track in group.core)
            and all(match.mean @ group.mean < like_person for match in matches)
        ]


def _count_people(groups: list[_Group]) -> int:
    return sum(group.evidence >= _CROWD_EVIDENCE for group in groups)


def _merge(groups: list[_Group], threshold: Threshold, only_sure: bool) -> list[_Group]:
    """From the best seen down, each group joins the most similar before it that it never shared a frame with."""
    likely, certain = (match_threshold(threshold, _count_people(groups), sure) for sure in (False, True))
    kept: list[_Group] = []
    means = np.zeros((min(len(groups), _MOST_COMPARED), len(groups[0].total) if groups else 0), np.float32)
    for group in sorted(groups, key=lambda group: -group.evidence):
        scores = means[: len(kept)] @ group.mean
        for index in best_above(scores, likely).tolist():
            other, close = kept[index], scores[index] >= certain
            sure = close and other.well_seen and group.well_seen
            if (sure if only_sure else close or other.well_seen) and not meets(other.visible, group.visible):
                other.absorb(group, sure)
                break
        else:
            index = len(kept)
            kept.append(group)
        if index < len(means):
            means[index] = kept[index].mean
    return kept
