"""What is kept of a track to tell who it is: its mean embedding, and the frames that it was in."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

Threshold = Callable[[float], float]  # the similarity that a given share of pairs of strangers exceeds

_MOST_SPANS = 256  # for each track, so that one that never ends does not grow
_FULL_EVIDENCE = 3.0  # in samples of the best quality. More of one track says little that is new
_MATCH_RATE, _SURE_RATE = 0.001, 0.0002  # chances that a stranger is taken for one of the people known
_FEWEST_PEOPLE, _LOWEST_RATE = 5, 1e-5  # models are not calibrated below that
_BETTER = 1.25  # times the reference's quality
_MOST_CANDIDATES = 16


class Span(NamedTuple):
    """Of frame numbers, with both ends included."""

    first: int
    last: int


@dataclass(slots=True, eq=False)
class Identity:
    """
    Attributes:
        total: the sum of its embeddings, each weighted by its quality.
        reference: an early, good embedding. Unlike the mean, it cannot drift to someone else.
        doubted_until: the first frame that may be verified.
        suspect: a good sample, from frame `suspected_at`, that was unlike the track.
        weight: the sum of those weights.
        visible: the spans in which it was reported.
        verified: the spans from one sample to another that agree with the rest of the track.
    """

    track_id: int
    total: np.ndarray
    reference: np.ndarray = field(default_factory=lambda: np.zeros(0))
    weight: float = 0.0
    best_quality: float = 0.0
    reference_quality: float = 0.0
    person: int = 0
    doubted_until: int = 0
    suspect: np.ndarray | None = None
    suspected_at: int = 0
    visible: list[Span] = field(default_factory=list)
    verified: list[Span] = field(default_factory=list)

    @property
    def embedding(self) -> np.ndarray:
        return self.total / max(float(np.sqrt(self.total @ self.total)), 1e-12)

    @property
    def evidence(self) -> float:
        """Many poor samples do not add up to a good one."""
        return min(self.weight, _FULL_EVIDENCE * self.best_quality)

    def add(self, embedding: np.ndarray, quality: float, agreement: float = -1.0) -> None:
        """A much better sample becomes the reference if it reaches `agreement` with the mean."""
        if not self.weight or (quality > _BETTER * self.reference_quality and embedding @ self.embedding >= agreement):
            self.reference, self.reference_quality = embedding.copy(), quality
        self.total = self.total + quality * embedding
        self.weight, self.best_quality = self.weight + quality, max(self.best_quality, quality)

    def show_from(self, frame: int, until: int) -> None:
        """With too many spans, the first gap is closed, which can only keep two tracks apart."""
        self.visible.append(Span(frame, until))
        if len(self.visible) > _MOST_SPANS:
            self.visible[:2] = [Span(self.visible[0].first, self.visible[1].last)]

    def verify(self, frame: int, longest_gap: int) -> None:
        """Join this frame to the last one verified, if that is recent and the face has not been lost since."""
        if self.verified and self.verified[-1].last >= max(frame - longest_gap, self.visible[-1].first):
            self.verified[-1] = Span(self.verified[-1].first, frame)
        else:
            self.verified = [*self.verified[1 - _MOST_SPANS :], Span(frame, frame)]

    def doubt_from(self, frame: int) -> None:
        if self.verified and self.verified[-1].last >= frame:
            self.verified = [Span(first, min(last, frame - 1)) for first, last in self.verified if first < frame]


def meets(spans: list[Span], others: Iterable[Span]) -> bool:
    """Whether any frame is in both. `spans` are in order, and do not overlap."""
    for other in others:
        after = bisect_left(spans, other.first, key=lambda span: span.last)
        if after < len(spans) and spans[after].first <= other.last:
            return True
    return False


def best_above(similarities: np.ndarray, least: float) -> np.ndarray:
    """The places of the few highest that reach `least`, best first. A crowd of doubles would else cost its square."""
    places = np.flatnonzero(similarities >= least)
    return places[np.argsort(-similarities[places], kind="stable")[:_MOST_CANDIDATES]]


def match_threshold(threshold: Threshold, people: int, sure: bool = False) -> float:
    """The more people there are, the likelier a stranger is to resemble one, and so the higher this is."""
    return threshold(max((_SURE_RATE if sure else _MATCH_RATE) / max(people, _FEWEST_PEOPLE), _LOWEST_RATE))
