"""Gives tracks their person numbers as the video goes by, in bounded memory."""

import math
import sys
from collections import deque
from enum import Enum, auto
from itertools import islice

import numpy as np

from .cuts import Transition
from .identity import Identity, Span, Threshold, best_above, match_threshold, meets

_MOST_TRACKS = 2000  # remembered, beside those in view
_MOST_ENDED = 64
_STILL_VISIBLE = sys.maxsize
_GOOD_QUALITY = 0.55
_NEW_PERSON_EVIDENCE = 0.5  # which a track needs before it is numbered as someone new
# The shares of strangers who are as like a track as a sample of it must be.
_SLIDE_RATE, _SLIDE_MEAN_RATE, _AGREEMENT_RATE = 0.03, 0.01, 0.002
_VERIFIED_GAP = 1.0  # seconds
_HANDOVER = 0.3  # seconds between one track's end and another's start, within which they may be one blurred change
_MARGIN = 0.7  # seconds on either side of such a change, which may show both faces at once
_CONFIRMATION = 0.15  # seconds


class Verdict(Enum):
    SAME = auto()
    SUSPECT = auto()
    SOMEONE_ELSE = auto()


class People:
    """A person is no more than the remembered tracks that have one number.

    Attributes:
        history: every track by its ID, or only the latest ones.
    """

    def __init__(self, size: int, threshold: Threshold) -> None:
        self._size, self.threshold = size, threshold
        self.history: dict[int, Identity] = {}
        self._slide, self._slide_mean, self._agreement = map(
            threshold, (_SLIDE_RATE, _SLIDE_MEAN_RATE, _AGREEMENT_RATE)
        )
        self._slots: dict[int, int] = {}  # by track ID, the longest unseen first
        self._free: list[int] = []
        self._embeddings = np.zeros((0, size), np.float32)  # by slot
        self._evidence, self._people = np.zeros(0), np.zeros(0, np.int64)
        self._members: dict[int, list[Identity]] = {}
        self._ended: deque[Identity] = deque(maxlen=_MOST_ENDED)
        self._in_view: list[int] = []
        self._numbers: np.ndarray | None = None
        self._frame, self._last_person, self._elapsed = -1, 0, 1.0
        self._cut_frame = self._blended_until = 0

    def advance(self, elapsed: float, transition: Transition, dissolve_seconds: float) -> None:
        """Move on to the next frame."""
        self._frame += 1
        self._elapsed += (elapsed - self._elapsed) / min(max(self._frame, 1), 10)
        if transition is Transition.CUT:
            self._cut_frame = self._frame
        elif transition is Transition.DISSOLVE:
            margin = self._frames_in(dissolve_seconds + _MARGIN / 2)
            for track_id in self._slots:
                self.history[track_id].doubt_from(self._frame - margin)
            self._blended_until = self._frame + margin

    def show(self, ids: list[int], keep_history: bool) -> None:
        """Say which tracks this frame shows."""
        if ids == self._in_view:
            return
        before, self._in_view, self._numbers = set(self._in_view), ids, None
        for track_id in before.difference(ids):
            self._leave(self.history[track_id])
        entering = [track_id for track_id in ids if track_id not in before]
        handed_over = any(track_id not in self.history for track_id in entering) and self._doubt_ended_tracks()
        for track_id in entering:
            self._enter(track_id, handed_over)
        self._forget_oldest(keep_history)

    def numbers(self) -> np.ndarray:
        """The person of each track in view."""
        if self._numbers is None:
            self._numbers = np.array([self.history[track_id].person for track_id in self._in_view], np.int64)
        return self._numbers

    def judge(self, track_id: int, embedding: np.ndarray, quality: float) -> Verdict:
        """Blur or a hand can make one sample unlike its track, so it takes two that are like each other."""
        identity = self.history[track_id]
        if min(quality, identity.reference_quality) < _GOOD_QUALITY:
            return Verdict.SAME
        if embedding @ identity.reference >= self._slide or embedding @ identity.embedding >= self._slide_mean:
            identity.suspect = None
            return Verdict.SAME
        identity.doubt_from(self._frame - self._frames_in(_MARGIN))
        if identity.suspect is None or embedding @ identity.suspect < self._agreement:
            identity.suspect, identity.suspected_at = embedding.copy(), self._frame
        confirmed = self._frame >= identity.suspected_at + self._frames_in(_CONFIRMATION)
        return Verdict.SOMEONE_ELSE if confirmed else Verdict.SUSPECT

    def split(self, track_id: int, new_id: int) -> None:
        """End a track that has slid on to someone else, who goes on as `new_id`."""
        self._leave(self.history[track_id])
        self._in_view, self._numbers = [new_id if each == track_id else each for each in self._in_view], None
        self._enter(new_id, self._doubt_ended_tracks())

    def add_sample(self, track_id: int, embedding: np.ndarray, quality: float) -> None:
        identity = self.history[track_id]
        identity.add(embedding, quality, self._agreement)
        agrees = min(embedding @ identity.reference, embedding @ identity.embedding) >= self._agreement
        if agrees and self._frame >= max(identity.doubted_until, self._blended_until):
            identity.verify(self._frame, self._frames_in(_VERIFIED_GAP))
        slot = self._slots[track_id]
        self._embeddings[slot], self._evidence[slot] = identity.embedding, identity.evidence
        self._assign(identity)

    def find(self, embedding: np.ndarray) -> int:
        """The person whom a face matches best, or 0."""
        return next(iter(self._matches(embedding)), 0)

    def _assign(self, identity: Identity) -> None:
        """Join the best match who was never in a frame with this track, or else be someone new."""
        alone = len(self._members.get(identity.person, ())) == 1
        for person in self._matches(identity.embedding, self._slots[identity.track_id]):
            if not self._has_met(identity, person):
                return self._set_person(identity, person)
        if not alone:
            self._make_new(identity)

    def _matches(self, embedding: np.ndarray, own_slot: int | None = None) -> list[int]:
        """The people whose tracks are on average similar enough, best first."""
        similarities, weights = self._embeddings @ embedding, self._evidence * (self._people > 0)
        if own_slot is not None:
            weights[own_slot] = 0
        least, scores = match_threshold(self.threshold, len(self._members)), {}
        for person in set(self._people[best_above(similarities * (weights > 0), least)].tolist()):
            own = weights * (self._people == person)
            scores[person] = similarities @ own / own.sum()
        return sorted((person for person in scores if scores[person] >= least), key=lambda person: -scores[person])

    def _has_met(self, identity: Identity, person: int) -> bool:
        first = identity.visible[0].first
        others = (other for other in self._members[person] if other is not identity and other.visible[-1].last >= first)
        return any(meets(identity.visible, other.visible) for other in others)

    def _make_new(self, identity: Identity) -> None:
        known = identity.evidence >= _NEW_PERSON_EVIDENCE
        self._last_person += known
        self._set_person(identity, self._last_person if known else 0)

    def _set_person(self, identity: Identity, person: int) -> None:
        if person == identity.person:
            return
        if identity.person:
            self._members[identity.person].remove(identity)
            if not self._members[identity.person]:
                del self._members[identity.person]
        if person:
            self._members.setdefault(person, []).append(identity)
        identity.person = self._people[self._slots[identity.track_id]] = person
        self._numbers = None

    def _enter(self, track_id: int, handed_over: bool) -> None:
        self._slots[track_id] = self._slots.pop(track_id) if track_id in self._slots else self._free_slot()
        if track_id not in self.history:
            nothing, margin = np.zeros(self._size, np.float32), self._frames_in(_MARGIN) * handed_over
            self.history[track_id] = Identity(track_id, nothing, doubted_until=self._frame + margin)
        identity = self.history[track_id]
        identity.show_from(self._frame, _STILL_VISIBLE)
        if identity.person and self._has_met(identity, identity.person):  # another took its number while it was hidden
            self._make_new(identity)

    def _leave(self, identity: Identity) -> None:
        identity.visible[-1] = Span(identity.visible[-1].first, self._frame - 1)
        self._slots[identity.track_id] = self._slots.pop(identity.track_id)
        if self._frame > self._cut_frame:
            self._ended.append(identity)

    def _doubt_ended_tracks(self) -> bool:
        """A track that ends as another begins, with no cut, may have faded into it. Returns whether any just did."""
        since = max(self._frame - 1 - self._frames_in(_HANDOVER), self._cut_frame)
        ended = [identity for identity in self._ended if since <= identity.visible[-1].last < self._frame]
        for identity in ended:
            identity.doubt_from(identity.visible[-1].last - self._frames_in(_MARGIN))
        return bool(ended) and self._frame > self._cut_frame

    def _frames_in(self, seconds: float) -> int:
        return math.ceil(seconds / self._elapsed)

    def _free_slot(self) -> int:
        if not self._free:
            count, more = len(self._people), max(len(self._people) // 2, 16)
            self._embeddings = np.pad(self._embeddings, ((0, more), (0, 0)))
            self._evidence, self._people = np.pad(self._evidence, (0, more)), np.pad(self._people, (0, more))
            self._free = list(range(count, count + more))
        return self._free.pop()

    def _forget_oldest(self, keep_history: bool) -> None:
        excess = len(self._slots) - len(self._in_view) - _MOST_TRACKS
        if excess <= 0:
            return
        in_view = set(self._in_view)
        for track_id in list(islice((each for each in self._slots if each not in in_view), excess)):
            self._set_person(self.history[track_id], 0)
            self._free.append(self._slots.pop(track_id))
            if not keep_history:
                del self.history[track_id]
