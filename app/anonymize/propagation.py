"""Carries a mask through frames in which no face was seen, forwards or backwards in time."""

import numpy as np

from ..sources.frame import Frame
from .masks import shows_in
from .template import Template

_RANGE = 0.5  # of its size, that a head may move in a frame
_ALIKE = 0.7  # a correlation
_GROWTH = 0.2  # of its size on each side, in the first second for which a head is lost
_COAST_TIME = 0.3  # seconds over which a lost head is taken to come to rest


class MaskPropagator:
    """Looks for the head as it was last seen. While that fails, the mask slows down and grows.

    Attributes:
        found: the head was recognised in the latest frame.
    """

    def __init__(self, frame: Frame, head: np.ndarray) -> None:
        self.found = True
        self._box, self._template = head, Template(frame.image, head)
        self._time, self._lost_for = frame.time, 0.0
        self._velocity = np.zeros(2)
        self._past_cut = False

    def step(self, frame: Frame, cut: bool) -> np.ndarray | None:
        """Where to mask the next frame along, if anywhere. `cut` tells that a cut lies between the two."""
        elapsed, self._time = max(abs(frame.time - self._time), 1e-3), frame.time
        likeness, move = self._template.find(frame.image, self._box, _RANGE)
        self.found = likeness >= _ALIKE
        if self.found:
            self._velocity, self._lost_for = (self._velocity + move / elapsed) / 2, 0.0
        else:
            self._velocity *= _COAST_TIME / (_COAST_TIME + elapsed)
            move, self._lost_for = self._velocity * elapsed, self._lost_for + elapsed
        self._box = self._box + np.tile(move, 2)
        spread = (self._box[2:] - self._box[:2]) * _GROWTH * min(self._lost_for, 1)
        box = self._box + np.concatenate([-spread, spread])
        # A flash or a dissolve can pass for a cut, so a head that is still there stays masked.
        self._past_cut |= cut
        return box if (self.found or not self._past_cut) and shows_in(box, frame.image) else None
