"""Decides when the camera moves, and how."""

import math
from collections import deque

import numpy as np

from .composition import CENTRE, HEIGHT, Composer

# How far the best view may stray before the camera stirs: in the view's heights, and as a ratio of heights.
_DEAD_ZONE, _DEAD_ZOOM = 0.15, 1.3
_CRAMPED = 0.25  # the shortfall that is corrected at once
# In seconds: how long any lesser fault must last, and for how long the camera then keeps up with the best view.
_PATIENCE, _ATTENTION = 0.8, 1.0
# Seconds of lag in each of the two stages of the easing: at leisure, and with a face about to leave the view.
_EASY, _HURRIED = 0.45, 0.1
_URGENT = 0.75  # the shortfall at which the hurry is complete
_RANGE_MEMORY = 4.0  # seconds
_AT_REST = 0.02  # pixels


class Operator:
    """Turns the faces of one shot into a crop that rests, or moves with no jolt. It never looks ahead."""

    def __init__(self, composer: Composer) -> None:
        self._composer = composer
        self._time: float | None = None
        self._recent: deque[tuple[float, np.ndarray]] = deque()
        self._begin(np.zeros(3), 0.0)

    def update(self, faces: np.ndarray, now: float) -> np.ndarray:
        """The crop, as x1, y1, x2, y2, for the (N, 4) boxes to hold in view. Outside the frame it stands for bars."""
        best = self._composer.compose(self._range(faces, now))
        if self._time is None:
            self._begin(best, now)
        else:
            self._aim(best, self._composer.shortfall(self._goal, best, faces) > _CRAMPED, now)
            self._ease(now - self._time, self._composer.shortfall(self._view, best, faces))
        self._time = now
        return self._composer.edges(self._composer.kept_inside(self._view))

    def _range(self, faces: np.ndarray, now: float) -> np.ndarray:
        """A group gets room for wherever its members have just been, so the view widens at once and tightens late."""
        while self._recent and (len(faces) < 2 or now - self._recent[0][0] > _RANGE_MEMORY):
            self._recent.popleft()
        self._recent.append((now, faces))
        return np.concatenate([boxes for _, boxes in self._recent])

    def _begin(self, view: np.ndarray, now: float) -> None:
        self._goal = self._noted = self._halfway = self._view = view
        self._content_at, self._attends_until = now, -math.inf

    def _aim(self, best: np.ndarray, cramped: bool, now: float) -> None:
        attending = now < self._attends_until
        # In motion, the measure is from where the best view last was, so that a steady walk is followed steadily.
        strayed = _differ(best, self._noted if attending else self._goal)
        strayed |= self._composer.has_bars(self._goal) and not self._composer.has_bars(best)
        if not strayed:
            self._content_at = now
        if cramped or (strayed and (attending or now - self._content_at >= _PATIENCE)):
            self._noted, self._attends_until = best, now + _ATTENTION
        if now < self._attends_until:
            self._goal = best

    def _ease(self, elapsed: float, shortfall: float) -> None:
        """Two lags in a row start gently and never overshoot."""
        urgency = np.interp(shortfall, (_CRAMPED, _URGENT), (0, 1)) if self._near(self._goal) else 0
        share = -math.expm1(-elapsed / (_EASY + (_HURRIED - _EASY) * urgency))
        self._halfway = self._halfway + (self._goal - self._halfway) * share
        self._view = self._view + (self._halfway - self._view) * share
        if abs(self._view - self._goal).max() < _AT_REST:
            self._halfway = self._view = self._goal

    def _near(self, view: np.ndarray) -> bool:
        """A long way to go means a change of subject, which is no reason to hurry."""
        return bool(abs(view[CENTRE] - self._view[CENTRE]).max() < 0.6 * self._view[HEIGHT])


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    heights = sorted([one[HEIGHT], other[HEIGHT]])
    return bool(
        abs(one[CENTRE] - other[CENTRE]).max() > _DEAD_ZONE * heights[1] or heights[1] > _DEAD_ZOOM * heights[0]
    )
