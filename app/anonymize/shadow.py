"""Carries a mask through frames in which no face was seen, forwards or backwards in time."""

import cv2
import numpy as np

from facesieve.app.anonymize.masks import shows_in
from facesieve.app.sources.frame import Frame

_SAMPLES, _RANGE = 16, 8  # across the head, and how many of them it may move in a frame
_ALIKE = 0.7  # a correlation
_GROWTH = 0.2  # head sizes a second on each side, while the head is lost
_COAST_TIME = 0.3  # seconds over which a lost head is taken to come to rest


class Shadow:
    """Looks for the head as it was last seen. While that fails, it coasts and spreads.

    Attributes:
        found: the head was recognised in the latest frame.
    """

    def __init__(self, frame: Frame, head: np.ndarray) -> None:
        self.found = True
        self._centre, self._size = (head[:2] + head[2:]) / 2, head[2:] - head[:2]
        self._look = self._sample(frame.image, _SAMPLES)
        self._time, self._lost_for = frame.time, 0.0
        self._velocity = np.zeros(2)
        self._past_cut = False

    def step(self, frame: Frame, cut: bool) -> np.ndarray | None:
        """Where to mask the next frame along, if anywhere. `cut` tells that a cut lies between the two."""
        elapsed, self._time = max(abs(frame.time - self._time), 1e-3), frame.time
        move = self._search(frame.image)
        self.found = move is not None
        if move is not None:
            self._velocity, self._lost_for = (self._velocity + move / elapsed) / 2, 0.0
        else:
            self._velocity *= _COAST_TIME / (_COAST_TIME + elapsed)
            move, self._lost_for = self._velocity * elapsed, self._lost_for + elapsed
        self._centre = self._centre + move
        reach = self._size * (0.5 + _GROWTH * min(self._lost_for, 1))
        box = np.concatenate([self._centre - reach, self._centre + reach])
        # A flash or a dissolve can pass for a cut, so a head that is still there stays masked.
        self._past_cut |= cut
        return box if (self.found or not self._past_cut) and shows_in(box, frame.image) else None

    def _search(self, image: np.ndarray) -> np.ndarray | None:
        # OpenCV finds a blank template everywhere.
        if self._look.min() == self._look.max():
            return None
        area = self._sample(image, _SAMPLES + 2 * _RANGE)
        _, likeness, _, place = cv2.minMaxLoc(cv2.matchTemplate(area, self._look, cv2.TM_CCOEFF_NORMED))
        return np.subtract(place, _RANGE) * self._size / _SAMPLES if likeness >= _ALIKE else None

    def _sample(self, image: np.ndarray, side: int) -> np.ndarray:
        """A small picture around the centre, which costs the same for a head of any size."""
        step = self._size / _SAMPLES / 2
        matrix = np.column_stack([np.diag(step), self._centre - step * (side - 0.5)])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        fine = cv2.warpAffine(image, matrix, (2 * side, 2 * side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.resize(cv2.cvtColor(fine, cv2.COLOR_BGR2GRAY), (side, side), interpolation=cv2.INTER_AREA)
