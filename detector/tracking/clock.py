"""Turns the times that a caller gives into steps that the tracker can use."""

import math
from numbers import Real
from typing import NamedTuple

from ...errors import TimestampError

_USUAL_STEP = 1 / 30
_ABSURD_STEP = 4.0  # seconds: 250 frames a second, if the times are in milliseconds


class Step(NamedTuple):
    """The seconds since the last frame: as given, for the search, and as believed, for motion and memory."""

    given: float
    believed: float


class Clock:
    def __init__(self) -> None:
        self._seconds: float | None = None
        self._was_absurd = True

    def advance(self, seconds: float) -> Step:
        """One long step is a pause. A run of them is a time-lapse, or a clock that does not count seconds."""
        if not (isinstance(seconds, float | Real) and math.isfinite(seconds)):
            raise TimestampError(f"a frame's time must be a finite number of seconds, got {seconds!r}")
        before, self._seconds = self._seconds, float(seconds)
        if before is None or seconds <= before:
            return Step(_USUAL_STEP, _USUAL_STEP)
        elapsed = self._seconds - before
        was_absurd, self._was_absurd = self._was_absurd, elapsed >= _ABSURD_STEP
        return Step(elapsed, _USUAL_STEP if was_absurd and self._was_absurd else elapsed)
