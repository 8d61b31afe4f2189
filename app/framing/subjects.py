"""Decides who should be in view."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

Follow = Literal["group", "largest"] | int

# In seconds: how long a newcomer must stay to count, and how long a place is kept for someone who is hidden.
_SETTLE_IN, _KEEP_PLACE = 0.3, 2.5
_MISSING_AFTER = 1.0  # seconds unseen
# Someone this many times as wide, for this many seconds, takes over as the largest.
_TAKEOVER, _TAKEOVER_AFTER = 1.4, 3.0


@dataclass
class _Person:
    box: np.ndarray
    arrived: float
    seen: float
    settled: bool
    larger_since: float
    matches: bool = False

    @property
    def size(self) -> float:
        return float(np.sqrt(np.prod(self.box[2:] - self.box[:2])))


class SubjectSelector:
    """Picks the people to show.

    Attributes:
        missing: the IDs of those shown who have not been seen for a while.
        anyone: there has been somebody to show.
        any_match: there has been somebody who matches the photograph.
    """

    def __init__(self, follow: Follow) -> None:
        self.anyone = self.any_match = False
        self.missing: list[int] = []
        self._follow = follow
        self._people: dict[int, _Person] = {}
        self._leader: int | None = None

    def update(
        self, boxes: dict[int, np.ndarray], now: float, new_shot: bool, matches: Collection[int] = ()
    ) -> dict[int, np.ndarray]:
        """From the faces seen in this frame to those to hold in view, both by ID. One of `matches` comes before all."""
        if new_shot:
            self._people, self._leader = {}, None
        for number, box in boxes.items():
            person = self._people.setdefault(number, _Person(box, now, now, new_shot, now))
            person.box, person.seen, person.matches = box, now, number in matches
            person.settled |= person.matches or now - person.arrived >= _SETTLE_IN
        self._people = {
            number: person
            for number, person in self._people.items()
            if now - person.seen <= (_KEEP_PLACE if person.settled else _SETTLE_IN)
        }
        present = {number: person for number, person in self._people.items() if person.settled}
        if matching := [number for number, person in present.items() if person.matches]:
            # The others are tracks of the same person that have been lost.
            wanted: Follow | None = max(matching, key=lambda number: present[number].seen)
        else:
            wanted = self._largest(present, now) if self._follow == "largest" else self._follow
        shown = {number: person.box for number, person in present.items() if wanted in ("group", number)}
        self.missing = [number for number in shown if now - present[number].seen > _MISSING_AFTER]
        self.anyone |= bool(shown)
        self.any_match |= bool(matching)
        return shown

    def _largest(self, present: dict[int, _Person], now: float) -> int | None:
        leader = None if self._leader is None else present.get(self._leader)
        for person in present.values():
            if leader is None or person.size < _TAKEOVER * leader.size:
                person.larger_since = now
        rivals = [
            number
            for number, person in present.items()
            if leader is None or (person.seen == now and now - person.larger_since >= _TAKEOVER_AFTER)
        ]
        self._leader = max(rivals, key=lambda number: present[number].size, default=self._leader)
        return self._leader
