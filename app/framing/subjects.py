"""Decides who should be in view."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Follow = Literal["group", "largest"] | int

# In seconds: how long a newcomer must stay to count, and how long a place is kept for someone who is hidden.
_SETTLE_IN, _KEEP_PLACE = 0.3, 2.5
# Someone this many times as wide, for this many seconds, takes over as the largest.
_TAKEOVER, _TAKEOVER_AFTER = 1.4, 3.0


@dataclass
class _Person:
    box: np.ndarray
    arrived: float
    seen: float
    settled: bool
    larger_since: float

    @property
    def size(self) -> float:
        return float(np.sqrt(np.prod(self.box[2:] - self.box[:2])))


class SubjectSelector:
    """Picks the people to show. `anyone` tells whether there has ever been somebody to show."""

    def __init__(self, follow: Follow) -> None:
        self.anyone = False
        self._follow = follow
        self._people: dict[int, _Person] = {}
        self._leader: int | None = None

    def update(self, boxes: dict[int, np.ndarray], now: float, new_shot: bool) -> np.ndarray:
        """From the faces seen in this frame, by ID, to the (N, 4) boxes to hold in view."""
        if new_shot:
            self._people, self._leader = {}, None
        for number, box in boxes.items():
            person = self._people.setdefault(number, _Person(box, now, now, new_shot, now))
            person.box, person.seen = box, now
            person.settled |= now - person.arrived >= _SETTLE_IN
        self._people = {
            number: person
            for number, person in self._people.items()
            if now - person.seen <= (_KEEP_PLACE if person.settled else _SETTLE_IN)
        }
        present = {number: person for number, person in self._people.items() if person.settled}
        wanted = self._largest(present, now) if self._follow == "largest" else self._follow
        shown = [person.box for number, person in present.items() if wanted in ("group", number)]
        self.anyone |= bool(shown)
        return np.array(shown).reshape(-1, 4)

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
