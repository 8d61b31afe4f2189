"""The interface of everything that is timed."""

from collections.abc import Callable, Sized
from typing import Protocol

import numpy as np

from .clip import Size

DETECT, TRACK = "detect", "track"

# From a BGR frame and its time to its faces.
Runner = Callable[[np.ndarray, float], Sized]


class Contestant(Protocol):
    """It holds settings alone, so that it can be sent to another process."""

    @property
    def name(self) -> str: ...

    def runners(self, size: Size, threads: int) -> dict[str, Runner]:
        """A new runner for each mode that it has."""
