"""Tells a new shot from a flash, a pan or a change in one part of the picture, by where the edges lie."""

from collections import deque
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..simd import kernel
from .thumbnail import COLUMNS, Lighting, correlation, edge_similarity, make_thumbnail, measure_blend

_BLANK = 0.9  # a frame with too few edges is less like itself than this
_CUT, _JUMP = 0.5, 0.8  # similarities, as shares of the usual one
_UNRELATED = 0.15  # a similarity that is a cut whatever is usual
_SAME_LAYOUT, _UNRELATED_LAYOUT = 0.85, 0.5  # correlations
_RECOVERY = 0.2  # of the way back up, in each frame, for the usual similarity
_PANNED = 0.62  # the similarity, at the best shift, of two frames that show the same thing
_SHIFTS = [down * COLUMNS + across for down in range(-3, 4) for across in range(-6, 7)]
_RELIT = 0.12  # the change in mean brightness, as a share of it

_HISTORY_STEP = 0.06  # seconds between the frames kept for finding dissolves
_HALF_LENGTHS = (1, 2, 3, 5, 8, 14)  # of the dissolves looked for, in those steps
_DISSOLVED, _DISSOLVED_LAYOUT = 0.45, 0.7  # the most similarity and correlation between a dissolve's ends
_MIDWAY, _MOST_OVERSHOOT, _MOST_VARIANCE = 0.3, 0.08, 0.9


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
    """Blank frames are passed over, so the pictures on either side of them are compared with each other.

    Attributes:
        dissolve_seconds: how long the latest dissolve had run when it was noticed.
    """

    def __init__(self, brightness: np.ndarray) -> None:
        self.lighting = Lighting(0.0, 0.0, 0.0)
        self._latest: deque[_Seen] = deque(maxlen=2)
        self._history: deque[np.ndarray] = deque(maxlen=2 * _HALF_LENGTHS[-1] + 1)
        self._since_kept = self.dissolve_seconds = 0.0
        self.update(brightness, 0.0)

    def update(self, brightness: np.ndarray, elapsed: float) -> Transition:
        """What leads to the next frame, which is given as a grid of grey levels."""
        before = self.lighting.mean
        thumbnail, self.lighting = make_thumbnail(brightness)
        transition = Transition.NONE
        if edge_similarity(thumbnail, thumbnail, 0) >= _BLANK:
            transition = self._compare(thumbnail)
            if transition is not Transition.CUT and self._ends_dissolve(thumbnail, elapsed):
                transition = Transition.DISSOLVE
        if transition is Transition.CUT or transition is Transition.DISSOLVE:
            self._history.clear()
            self._latest.clear()
            self._latest.append(_Seen(thumbnail, None))
        elif abs(self.lighting.mean - before) > _RELIT * (before + 1):
            return Transition.RELIT
        return transition

    def _compare(self, thumbnail: np.ndarray) -> Transition:
        if not self._latest:
            self._latest.append(_Seen(thumbnail, None))
            return Transition.NONE
        earlier, previous = self._latest[0], self._latest[-1]
        similarity = edge_similarity(previous.thumbnail, thumbnail, 0)
        usual = similarity if previous.usual is None else previous.usual
        # Fast motion can change as much as a cut does, but it goes on doing so.
        self._latest.append(_Seen(thumbnail, min(similarity, usual + _RECOVERY * (similarity - usual))))
        if similarity < _CUT * usual and _differ(previous.thumbnail, thumbnail, _SAME_LAYOUT):
            return Transition.CUT
        if similarity < _UNRELATED and _differ(previous.thumbnail, thumbnail, _UNRELATED_LAYOUT):
            return Transition.CUT
        # A change of frame rate can leave one frame that blends both shots.
        calm = earlier.usual or 0.0
        if (
            max(similarity, usual) < _JUMP * calm
            and edge_similarity(earlier.thumbnail, thumbnail, 0) < _CUT * calm**4
            and _differ(earlier.thumbnail, thumbnail, _SAME_LAYOUT)
        ):
            return Transition.CUT
        return Transition.JUMP if similarity < _JUMP * usual else Transition.NONE

    def _ends_dissolve(self, thumbnail: np.ndarray, elapsed: float) -> bool:
        self._since_kept += elapsed
        if self._since_kept < _HISTORY_STEP:
            return False
        history, step, self._since_kept = self._history, self._since_kept, 0.0
        history.append(thumbnail)
        for half in reversed(_HALF_LENGTHS):
            if 2 * half < len(history) and _is_dissolve(history[-1 - 2 * half], history[-1 - half], thumbnail):
                self.dissolve_seconds = 2 * half * step
                return True
        return False


def _differ(first: np.ndarray, second: np.ndarray, most_correlation: float) -> bool:
    """Whether two frames show different things, and not one thing that has moved."""
    if correlation(first, second) > most_correlation:
        return False
    return all(edge_similarity(first, second, shift) < _PANNED for shift in _SHIFTS)


@kernel
def _is_dissolve(first: np.ndarray, middle: np.ndarray, last: np.ndarray) -> bool:
    if correlation(first, last) > _DISSOLVED_LAYOUT or edge_similarity(first, last, 0) > _DISSOLVED:
        return False
    blend = measure_blend(first, middle, last)
    return abs(blend.progress - 0.5) < _MIDWAY and blend.overshoot < _MOST_OVERSHOOT and blend.variance < _MOST_VARIANCE
