"""Carries a mask through frames in which no face was seen, forwards or backwards in time."""

import numpy as np

from ..sources.frame import Frame
from .masks import scaled, shows_in
from .template import Template

_RANGE, _STILL = 0.5, 0.1  # of its size, that a head may move in a frame, and through a cut
_ALIKE, _UNCHANGED = 0.7, 0.9  # correlations
_GROWTH = 0.2  # of its size on each side, in the first second for which a head is lost
_COAST_TIME = 0.3  # seconds over which a lost head is taken to come to rest


class MaskPropagator:
    """Looks in grey frames for the head as it was last seen. While that fails, the mask slows down and grows.

    Attributes:
        found: the head was recognised in the latest frame.
        ended: the head was left behind in another shot.
    """

    def __init__(self, frame: Frame, head: np.ndarray) -> None:
        self.found, self.ended = True, False
        self._box, self._template = head, Template(frame.image, head)
        self._frame, self._lost_for = frame, 0.0
        self._velocity = np.zeros(2)

    def step(self, frame: Frame, cut: bool) -> np.ndarray | None:
        """Where to mask the next frame along, if anywhere. `cut` tells that a cut lies between the two."""
        # In a dissolve, or as a light is switched on, the picture under the mask goes on through what counts as a cut.
        if cut and Template(self._frame.image, self._box).find(frame.image, self._box, _STILL)[0] < _UNCHANGED:
            self.found, self.ended = False, True
            return None
        elapsed, self._frame = max(abs(frame.time - self._frame.time), 1e-3), frame
        likeness, move = self._template.find(frame.image, self._box, _RANGE)
        self.found = likeness >= _ALIKE
        if self.found:
            self._velocity, self._lost_for = (self._velocity + move / elapsed) / 2, 0.0
        else:
            self._velocity *= _COAST_TIME / (_COAST_TIME + elapsed)
            move, self._lost_for = self._velocity * elapsed, self._lost_for + elapsed
        self._box = self._box + np.tile(move, 2)
        box = scaled(self._box, 1 + 2 * _GROWTH * min(self._lost_for, 1))
        return box if shows_in(box, frame.image) else None
