"""Notices a dissolve: two frames that are unlike each other, and midway between them a mixture of the two."""

from collections import deque
from typing import NamedTuple

import numpy as np

from .thumbnail import best_shifted_similarity, correlation, edge_similarity, measure_blend

_STEP = 0.06  # seconds between the frames that are kept
_HALF_LENGTHS = (14, 8, 5, 3, 2, 1)  # of the dissolves looked for, in those steps
_MIDWAY, _MOST_OVERSHOOT = 0.3, 0.08
_STALLED = 0.01  # the least fall in similarity in a step of a dissolve
_CLEARLY_BETTER = 0.1  # the gain in similarity from a shift that shows motion


class _Limits(NamedTuple):
    """The most of each that a dissolve has. The first two are between its ends, and the others are of its `Blend`."""

    similarity: float
    correlation: float
    residual: float
    variance: float


# Where the shots move, the mixture is inexact, and so it takes ends that differ more to prove it.
_EXACT, _INEXACT = _Limits(0.62, 0.8, 0.1, 0.97), _Limits(0.45, 0.7, 0.3, 0.9)


class DissolveDetector:
    """
    Attributes:
        length: the seconds for which the latest dissolve had run when it was noticed.
        under_way: one has begun, and is yet to be reported.
    """

    def __init__(self) -> None:
        self._history: deque[np.ndarray] = deque(maxlen=2 * _HALF_LENGTHS[0] + 1)
        self._since_kept = self.length = 0.0
        self.under_way = False

    def forget(self) -> None:
        self._history.clear()

    def update(self, thumbnail: np.ndarray, elapsed: float) -> bool:
        """Whether a dissolve has led to this frame. The picture is taken to have stood still for `elapsed`."""
        self._since_kept += elapsed
        if self._since_kept < _STEP:
            return False
        history, steps = self._history, int(self._since_kept / _STEP)
        step, self._since_kept = self._since_kept / steps, 0.0
        if history:
            history.extend([history[-1]] * min(steps - 1, _HALF_LENGTHS[0]))
        history.append(thumbnail)
        self.under_way = False
        for half in _HALF_LENGTHS:
            if 2 * half < len(history) and _is_dissolve(history[-1 - 2 * half], history[-1 - half], thumbnail):
                # Wait for the new shot to dominate, or a face found now would still turn into someone else.
                now, before = (edge_similarity(history[-1 - 2 * half], each, 0) for each in (thumbnail, history[-2]))
                self.under_way = _INEXACT.similarity < now < before - _STALLED
                if self.under_way:
                    return False
                self.length, self._since_kept = 2 * half * step, -half * step  # what is left of it is not another
                history.clear()
                return True
        return False


def _is_dissolve(first: np.ndarray, middle: np.ndarray, last: np.ndarray) -> bool:
    layout = correlation(first, last)
    if layout > _EXACT.correlation or (similarity := edge_similarity(first, last, 0)) > _EXACT.similarity:
        return False
    blend = measure_blend(first, middle, last)
    if abs(blend.progress - 0.5) > _MIDWAY or blend.overshoot > _MOST_OVERSHOOT:
        return False
    measured = similarity, layout, blend.residual, blend.variance
    mixed = any(np.less_equal(measured, limits).all() for limits in (_EXACT, _INEXACT))
    return mixed and not (_has_moved(first, middle) and _has_moved(middle, last))


def _has_moved(first: np.ndarray, second: np.ndarray) -> bool:
    return best_shifted_similarity(first, second) > edge_similarity(first, second, 0) + _CLEARLY_BETTER
