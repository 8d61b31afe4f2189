"""Leaves out the faint faces that nothing else in the picture speaks for."""

import math

import numpy as np

from ...detector.faces import Faces
from .. import defaults
from .masks import SURE

_UPRIGHT = 60  # degrees either way
_STAYS_TURNED = 3.0  # seconds


class CredibleFaces:
    """Faint faces are mostly real where there is a clearer one, and else mostly false.

    So in a photograph with no sure face, each must reach the bar for its quarter turn. In video, upright faces
    always count, and those at another turn do for a while after one at that turn has reached the bar.
    """

    def __init__(self, min_score: float, still: bool) -> None:
        self._still = still
        upright = defaults.ANONYMIZE_LONE_SCORE if still else 0
        # Whoever asks for fainter faces gets lower bars too.
        lowered = min(min_score / (defaults.ANONYMIZE_PHOTO_MIN_SCORE if still else defaults.ANONYMIZE_MIN_SCORE), 1)
        self._bars = lowered * np.array([upright, *[defaults.ANONYMIZE_TURNED_SCORE] * 3])
        self._sure = lowered * SURE
        self._counts_until = np.full(4, -math.inf)
        self._followed = np.empty(0, int)

    def __call__(self, faces: Faces, time: float) -> Faces:
        if faces.angles is None or faces.ids is None:
            return faces
        turns = np.where(abs(faces.angles) <= _UPRIGHT, 0, np.round(faces.angles / 90).astype(int) % 4)
        clear = faces.scores >= self._bars[turns]
        if self._still:
            return faces if (faces.scores >= self._sure).any() else faces[clear]
        self._counts_until[turns[clear]] = time + _STAYS_TURNED
        credible = self._counts_until[turns] >= time
        if not credible.all():
            faces = faces[credible | np.isin(faces.ids, self._followed)]
        self._followed = np.asarray(faces.ids)
        return faces
