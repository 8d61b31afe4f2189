"""Holds frames back, so that masks can fill gaps and reach both ways in time from each sighting."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..result import Result
from ..sources.frame import Frame
from .masks import SURE, Mask, overlap
from .propagation import MaskPropagator

# Seconds for which a sure sighting is masked before and after. A weak one, which is often false, gets its share.
REACH = 1.0
_LEAST_REACH = 0.2
# A head that is still recognised, though its face has turned away, is masked this many times as long.
_LINGER = 3
_MOST_PIXELS = 500_000_000  # in all the frames that are held: a second of 4K at 60 fps
_SAME_PLACE = 0.75  # by `overlap`


@dataclass
class _Held:
    result: Result
    masks: dict[int, Mask]

    @property
    def frame(self) -> Frame:
        return self.result.frame


@dataclass
class _Track:
    """`lead` runs back from the first sighting, and has come to frame `led_to`. `tail` runs on from the latest."""

    mask: Mask
    seen: Frame
    lead: MaskPropagator | None
    led_to: int
    tail: MaskPropagator | None = None
    masked_until: float = -math.inf
    lingers_until: float = -math.inf


class Lookahead:
    """With no seconds to look ahead, as for a live source, masks only reach forwards."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._held: deque[_Held] = deque()
        self._tracks: dict[int, _Track] = {}

    def push(self, result: Result, seen: list[Mask]) -> Iterator[Result]:
        """Take in the next frame with the heads seen in it, and give out those that nothing later can change."""
        frame, newest = result.frame, _Held(result, {mask.id: mask for mask in seen})
        self._held.append(newest)
        for mask in seen:
            self._sight(frame, mask)
        for number in [number for number in self._tracks if number not in newest.masks]:
            self._hold(newest, number, seen)
        most = max(_MOST_PIXELS // math.prod(frame.image.shape[:2]), 1)
        while self._held and (frame.time - self._held[0].frame.time >= self._seconds or len(self._held) > most):
            yield self._release()

    def drain(self) -> Iterator[Result]:
        while self._held:
            yield self._release()

    def _release(self) -> Result:
        held = self._held.popleft()
        return replace(held.result, masks=tuple(held.masks.values()))

    def _at(self, index: int) -> _Held:
        return self._held[index - self._held[0].frame.index]

    def _sight(self, frame: Frame, mask: Mask) -> None:
        if track := self._tracks.get(mask.id):
            self._bridge(track, frame, mask)
            track.mask, track.seen, track.tail = mask, frame, None
        else:
            track = self._tracks[mask.id] = _Track(mask, frame, MaskPropagator(frame, mask.box), frame.index)
        # In slow footage, such as a time lapse, the reach would else fall short of the very next frame.
        reach = max(REACH * min(mask.score / SURE, 1), _LEAST_REACH, 1.5 * frame.duration)
        track.masked_until = max(track.masked_until, frame.time + reach)
        if mask.score >= SURE:
            track.lingers_until = frame.time + _LINGER * reach
        self._lead(track, frame.time - reach)

    def _bridge(self, track: _Track, frame: Frame, mask: Mask) -> None:
        """Add the straight path between two sightings to what was held in the gap."""
        before, began = track.mask, track.seen
        for index in range(max(began.index + 1, self._held[0].frame.index), frame.index):
            held = self._at(index)
            box = before.box + (mask.box - before.box) * (held.frame.time - began.time) / (frame.time - began.time)
            if other := held.masks.get(mask.id):
                box = np.concatenate([np.minimum(box, other.box)[:2], np.maximum(box, other.box)[2:]])
            held.masks[mask.id] = Mask(mask.id, box, certain=before.certain and mask.certain)

    def _lead(self, track: _Track, since: float) -> None:
        while track.lead and track.led_to > self._held[0].frame.index:
            later, held = self._at(track.led_to), self._at(track.led_to - 1)
            if held.frame.time < since:
                return
            track.led_to -= 1
            if (box := track.lead.step(held.frame, later.result.cut)) is None:
                continue
            if _is_taken(box, list(held.masks.values())):
                break
            held.masks[track.mask.id] = Mask(track.mask.id, box)
        track.lead = None

    def _hold(self, held: _Held, number: int, seen: list[Mask]) -> None:
        track = self._tracks[number]
        track.tail = track.tail or MaskPropagator(track.seen, track.mask.box)
        box = track.tail.step(held.frame, held.result.cut)
        until = max(track.masked_until, track.lingers_until) if track.tail.found else track.masked_until
        if held.frame.time > until:
            del self._tracks[number]
        elif box is not None and not (track.tail.found and _is_taken(box, seen)):
            held.masks[number] = Mask(number, box)


def _is_taken(box: np.ndarray, masks: list[Mask]) -> bool:
    """Whether a face was seen in just that place. It is then this one, under another number."""
    return any(mask.score >= SURE and overlap(box, mask.box) > _SAME_PLACE for mask in masks)
