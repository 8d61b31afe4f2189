"""Tells a new shot from a flash, a pan or a change in one part of the picture, by where the edges lie."""

from collections import deque
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from .dissolves import DissolveDetector
from .thumbnail import Lighting, best_shifted_similarity, correlation, edge_similarity, make_thumbnail

_STILL = 0.03  # the share of a frame that must have changed before it is worth comparing
_RELIT = 0.12  # the change in mean brightness, as a share of it
_LONG_BLANK = 0.15  # seconds, in which people move
_CUT, _JUMP = 0.5, 0.8  # similarities, as shares of the usual one
_RECOVERY = 0.2  # of the way back up, in each frame, for the usual similarity

# Similarities of edges.
_BLANK = 0.9  # a frame with too few edges is less like itself than this
_USUAL_AFTER_BLANK = 0.55
_RESTLESS = 0.4  # a usual one so low that a fall from it shows nothing
_UNRELATED = 0.15  # a cut, whatever is usual
_PANNED = 0.62  # at the best shift, of two frames that show the same thing
_SAME_LAYOUT, _UNRELATED_LAYOUT = 0.85, 0.5  # correlations of shades


class Transition(Enum):
    NONE = auto()
    RELIT = auto()  # the same picture in another light, or a blank one
    JUMP = auto()  # part of the picture was replaced, or all of it moved
    CUT = auto()
    DISSOLVE = auto()


class _Seen(NamedTuple):
    thumbnail: np.ndarray
    usual: float | None  # the similarity of one frame to the next, lately. None as a shot begins


class CutDetector:
    """Blank frames are passed over, so the pictures on either side of them are compared with each other."""

    def __init__(self, brightness: np.ndarray) -> None:
        self.lighting, self.dissolves = Lighting(0.0, 0.0, 0.0), DissolveDetector()
        self._latest: deque[_Seen] = deque(maxlen=2)
        self._waited = self._changed = self._blank_for = 0.0
        self.update(brightness, 1.0)

    def update(self, brightness: np.ndarray, elapsed: float, changed: float = 1.0) -> Transition:
        """What leads to the next frame: a grid of grey levels, of which the share `changed` are new."""
        self._waited, self._changed = self._waited + elapsed, self._changed + changed
        if self._changed < _STILL and not self.dissolves.under_way:
            return Transition.NONE
        waited, light = self._waited, self.lighting.mean
        self._waited = self._changed = 0.0
        thumbnail, self.lighting = make_thumbnail(brightness)
        relit = abs(self.lighting.mean - light) > _RELIT * (light + 1)
        if edge_similarity(thumbnail, thumbnail, 0) < _BLANK:
            self._blank_for += waited if self._blank_for else elapsed
            return Transition.RELIT if relit else Transition.NONE

        after_gap = self._blank_for > 0 and self._blank_for + waited > _LONG_BLANK
        if after_gap and self._latest:
            self._latest.extend([self._latest[-1]._replace(usual=_USUAL_AFTER_BLANK)] * 2)
        self._blank_for = 0.0
        transition = self._follow(thumbnail, waited)
        # A flash can clip so many edges as to look like a jump. After a gap, a jump may be a cut that was missed.
        same_picture = transition is Transition.NONE or (transition is Transition.JUMP and not after_gap)
        return Transition.RELIT if relit and same_picture else transition

    def _follow(self, thumbnail: np.ndarray, elapsed: float) -> Transition:
        transition = self._compare(thumbnail) if self._latest else Transition.NONE
        if transition is Transition.CUT:
            self.dissolves.forget()
        elif self.dissolves.update(thumbnail, elapsed):
            transition = Transition.DISSOLVE
        elif self._latest:
            return transition
        self._latest.clear()
        self._latest.append(_Seen(thumbnail, None))
        return transition

    def _compare(self, thumbnail: np.ndarray) -> Transition:
        earlier, previous = self._latest[0], self._latest[-1]
        similarity = edge_similarity(previous.thumbnail, thumbnail, 0)
        usual = similarity if previous.usual is None else previous.usual
        # Fast motion can change as much as a cut does, but it goes on doing so.
        self._latest.append(_Seen(thumbnail, min(similarity, usual + _RECOVERY * (similarity - usual))))
        if usual > _RESTLESS and similarity < _CUT * usual and _differ(previous.thumbnail, thumbnail, _SAME_LAYOUT):
            return Transition.CUT
        if similarity < _UNRELATED and _differ(previous.thumbnail, thumbnail, _UNRELATED_LAYOUT):
            return Transition.CUT
        if _is_blended_cut(earlier, thumbnail, max(similarity, usual)):
            return Transition.CUT
        return Transition.JUMP if similarity < _JUMP * usual else Transition.NONE


def _is_blended_cut(earlier: _Seen, thumbnail: np.ndarray, smaller_fall: float) -> bool:
    """A change of frame rate can leave one frame that blends both shots, and so two falls in similarity."""
    usual = earlier.usual or 0.0
    return (
        usual > _RESTLESS
        and smaller_fall < _JUMP * usual
        and edge_similarity(earlier.thumbnail, thumbnail, 0) < _CUT * usual**4  # motion loses more over two frames
        and _differ(earlier.thumbnail, thumbnail, _SAME_LAYOUT)
    )


def _differ(first: np.ndarray, second: np.ndarray, most_correlation: float) -> bool:
    """Whether two frames show different things, and not one thing that has moved."""
    return correlation(first, second) <= most_correlation and best_shifted_similarity(first, second) < _PANNED
