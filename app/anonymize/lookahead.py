"""Holds frames back, so that masks can fill gaps and reach both ways in time from each sighting."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..result import Result
from ..sources.frame import Frame
from .box_grid import BoxGrid
from .masks import SURE, Mask
from .propagation import MaskPropagator

# Seconds for which a sure sighting is masked before and after. A weak one, which is often false, gets its share.
REACH = 1.0
LEAST_REACH = 0.2
# A head that is still recognised, though its face has turned away, is masked this many times as long.
_LINGER = 3
_MOST_PIXELS = 270_000_000  # in all the frames that are held: a second of 4K at 30 fps
_SAME_PLACE = 0.75  # by `overlap`


class Handover(NamedTuple):
    """One tracklet's head was followed into the place of another's. They are one person, or a dissolve joins them."""

    taker: int
    other: int
    time: float


class _Held(NamedTuple):
    result: Result
    grey: Frame
    masks: dict[int, Mask]
    sure_faces: BoxGrid


@dataclass
class _Track:
    """`lead` runs back from the first sighting, and has come to frame `led_to`. `tail` runs on from the latest."""

    first: Mask
    latest: Mask
    seen_index: int
    seen_time: float
    lead: MaskPropagator | None
    led_to: int
    tail: MaskPropagator | None = None
    masked_until: float = -math.inf
    lingers_until: float = -math.inf


class Lookahead:
    """With no seconds to look ahead, masks only reach forwards."""

    def __init__(self, seconds: float, on_handover: Callable[[Handover], object] = lambda handover: None) -> None:
        self._seconds, self._on_handover = seconds, on_handover
        self._held: deque[_Held] = deque()
        self._tracks: dict[int, _Track] = {}
        self._previous: Frame | None = None

    def push(self, result: Result, grey: Frame, seen: list[Mask]) -> Iterator[Result]:
        """Take in the next frame with the heads seen in it, and give out those that nothing later can change."""
        sure_faces = BoxGrid({mask.id: mask.box for mask in seen if mask.score >= SURE})
        newest = _Held(result, grey, {mask.id: mask for mask in seen}, sure_faces)
        self._held.append(newest)
        for mask in seen:
            self._sight(grey, mask)
        for number in [number for number in self._tracks if number not in newest.masks]:
            self._hold(newest, number)
        self._previous = grey
        most = max(_MOST_PIXELS // grey.image.size, 1)
        while self._held and (grey.time - self._held[0].grey.time >= self._seconds or len(self._held) > most):
            yield self._release()

    def drain(self) -> Iterator[Result]:
        while self._held:
            yield self._release()

    def _release(self) -> Result:
        held = self._held.popleft()
        return replace(held.result, masks=tuple(held.masks.values()))

    def _at(self, index: int) -> _Held:
        return self._held[index - self._held[0].grey.index]

    def _sight(self, frame: Frame, mask: Mask) -> None:
        if track := self._tracks.get(mask.id):
            self._bridge(track, frame, mask)
            track.latest, track.seen_index, track.seen_time, track.tail = mask, frame.index, frame.time, None
        else:
            lead = MaskPropagator(frame, mask.box)
            track = self._tracks[mask.id] = _Track(mask, mask, frame.index, frame.time, lead, frame.index)
        # In slow footage, such as a time lapse, the reach would else fall short of the very next frame.
        reach = max(REACH * min(mask.score / SURE, 1), LEAST_REACH, 1.5 * frame.duration)
        track.masked_until = max(track.masked_until, frame.time + reach)
        if mask.score >= SURE:
            track.lingers_until = frame.time + _LINGER * reach
        self._lead(track, frame.time - reach)

    def _bridge(self, track: _Track, frame: Frame, mask: Mask) -> None:
        """Add the straight path between two sightings to what was held in the gap."""
        before, began = track.latest, track.seen_time
        for index in range(max(track.seen_index + 1, self._held[0].grey.index), frame.index):
            held = self._at(index)
            box = before.box + (mask.box - before.box) * (held.grey.time - began) / (frame.time - began)
            if other := held.masks.get(mask.id):
                box = np.concatenate([np.minimum(box, other.box)[:2], np.maximum(box, other.box)[2:]])
            held.masks[mask.id] = Mask(mask.id, box, slant=before.slant, certain=before.certain and mask.certain)

    def _lead(self, track: _Track, since: float) -> None:
        number = track.first.id
        while track.lead and not track.lead.ended and track.led_to > self._held[0].grey.index:
            later, held = self._at(track.led_to), self._at(track.led_to - 1)
            if held.grey.time < since:
                return
            track.led_to -= 1
            if (box := track.lead.step(held.grey, later.result.cut)) is None:
                continue
            if self._is_taken(held, number, box, track.lead.found):
                break
            held.masks[number] = Mask(number, box, slant=track.first.slant)
        track.lead = None

    def _hold(self, held: _Held, number: int) -> None:
        track = self._tracks[number]
        track.tail = track.tail or MaskPropagator(self._previous or held.grey, track.latest.box)
        box = track.tail.step(held.grey, held.result.cut)
        until = max(track.masked_until, track.lingers_until) if track.tail.found else track.masked_until
        if held.grey.time > until or track.tail.ended:
            del self._tracks[number]
        elif box is not None:
            just_lost = held.grey.time - track.seen_time <= REACH / 2
            if not (track.tail.found and self._is_taken(held, number, box, just_lost)):
                held.masks[number] = Mask(number, box, slant=track.latest.slant)

    def _is_taken(self, held: _Held, number: int, box: np.ndarray, is_handover: bool) -> bool:
        """Whether a face was seen in just that place. Its mask then does for both."""
        takers = held.sure_faces.overlapping(box, _SAME_PLACE)
        for taker in takers if is_handover else ():
            self._on_handover(Handover(taker, number, held.grey.time))
        return bool(takers)
