"""Gives tracks their person numbers as the video goes by, in bounded memory."""

import sys
from itertools import islice

import numpy as np

from ..descriptors import Embedder
from .identity import Identity, Span, match_threshold, meets

_MOST_TRACKS = 2000  # remembered, beside those in view
_STILL_VISIBLE = sys.maxsize
_GOOD_QUALITY = 0.5
_NEW_PERSON_EVIDENCE = 0.8  # which a track needs before it is numbered as someone new
_STRANGER_RATE, _AGREEMENT_RATE = 0.1, 0.003  # shares of strangers that are as like a track as a sample of it is
_VERIFIED_GAP = 30  # frames
_SLIDE_MARGIN = 30  # frames on either side of a slide, which may show both faces at once


class People:
    """A person is no more than the remembered tracks that have one number.

    Attributes:
        history: every track by its ID, or only the latest ones.
    """

    def __init__(self, embedder: Embedder) -> None:
        self.embedder, threshold = embedder, embedder.threshold
        self.history: dict[int, Identity] = {}
        self._stranger, self._agreement = threshold(_STRANGER_RATE), threshold(_AGREEMENT_RATE)
        self._slots: dict[int, int] = {}  # by track ID, the longest unseen first
        self._free: list[int] = []
        self._embeddings = np.zeros((0, embedder.size), np.float32)  # by slot
        self._evidence, self._people = np.zeros(0), np.zeros(0, np.int64)
        self._members: dict[int, list[Identity]] = {}
        self._unverified_until: dict[int, int] = {}
        self._in_view: list[int] = []
        self._numbers: np.ndarray | None = None
        self._frame, self._last_person = -1, 0

    def advance(self, ids: list[int], keep_history: bool) -> None:
        """Move on to the next frame, which shows these tracks."""
        self._frame += 1
        if ids == self._in_view:
            return
        before, self._in_view, self._numbers = set(self._in_view), ids, None
        for track_id in before.difference(ids):
            self._leave(self.history[track_id])
        for track_id in ids:
            if track_id not in before:
                self._enter(track_id)
        self._forget_oldest(keep_history)

    def numbers(self) -> np.ndarray:
        """The person of each track in view."""
        if self._numbers is None:
            self._numbers = np.array([self.history[track_id].person for track_id in self._in_view], np.int64)
        return self._numbers

    def is_someone_else(self, track_id: int, embedding: np.ndarray, quality: float) -> bool:
        """Whether a good sample is no more like a well-seen track than a stranger would be."""
        identity = self.history[track_id]
        seen_well = min(quality, identity.best_quality) >= _GOOD_QUALITY
        return seen_well and bool(embedding @ identity.embedding < self._stranger)

    def split(self, track_id: int, new_id: int) -> None:
        """End a track that has slid on to someone else, who goes on as `new_id`."""
        ended, limit = self.history[track_id], self._frame - _SLIDE_MARGIN
        self._leave(ended)
        ended.verified = [Span(first, min(last, limit)) for first, last in ended.verified if first <= limit]
        self._in_view = [new_id if each == track_id else each for each in self._in_view]
        self._enter(new_id)
        self._numbers, self._unverified_until[new_id] = None, self._frame + _SLIDE_MARGIN

    def add_sample(self, track_id: int, embedding: np.ndarray, quality: float) -> None:
        identity = self.history[track_id]
        agrees = not identity.weight or embedding @ identity.embedding >= self._agreement
        if agrees and self._frame > self._unverified_until.get(track_id, -1):
            identity.verify(self._frame, _VERIFIED_GAP)
        identity.add(embedding, quality)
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
        least, scores = match_threshold(self.embedder.threshold, len(self._members)), {}
        for person in set(self._people[(similarities >= least) & (weights > 0)].tolist()):
            own = weights * (self._people == person)
            scores[person] = similarities @ own / own.sum()
        return sorted((person for person in scores if scores[person] >= least), key=lambda person: -scores[person])

    def _has_met(self, identity: Identity, person: int) -> bool:
        first = identity.visible[0].first
        others = (other for other in self._members[person] if other is not identity and other.visible[-1].last >= first)
        return any(meets(identity.visible, other.visible) for other in others)

    def _make_new(self, identity: Identity) -> None:
        if identity.weight >= _NEW_PERSON_EVIDENCE:
            self._last_person += 1
        self._set_person(identity, self._last_person if identity.weight >= _NEW_PERSON_EVIDENCE else 0)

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

    def _enter(self, track_id: int) -> None:
        self._slots[track_id] = self._slots.pop(track_id) if track_id in self._slots else self._free_slot()
        if track_id not in self.history:
            self.history[track_id] = Identity(track_id, np.zeros(self.embedder.size, np.float32))
        identity = self.history[track_id]
        identity.show_from(self._frame, _STILL_VISIBLE)
        if identity.person and self._has_met(identity, identity.person):  # another took its number while it was hidden
            self._make_new(identity)

    def _leave(self, identity: Identity) -> None:
        identity.visible[-1] = Span(identity.visible[-1].first, self._frame - 1)
        self._slots[identity.track_id] = self._slots.pop(identity.track_id)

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
            self._unverified_until.pop(track_id, None)
            if not keep_history:
                del self.history[track_id]
