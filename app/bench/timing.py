"""Times runners in turns on the same frames."""

import time
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from .clip import TimedFrame
from .contestant import Runner

Key = TypeVar("Key", bound=Hashable)


@dataclass
class Timings:
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: float = 0.0
    faces: int = 0

    def run(self, runner: Runner, frames: list[TimedFrame]) -> None:
        cpu_began = time.process_time()
        for image, seconds in frames:
            began = time.perf_counter()
            faces = runner(image, seconds)
            self.seconds.append(time.perf_counter() - began)
            self.faces += len(faces)
        self.cpu_seconds += time.process_time() - cpu_began

    def figures(self) -> dict[str, float]:
        """The rate comes from the mean, so that slow frames count in full."""
        frames = len(self.seconds)
        median, p95, p99 = (1000 * np.percentile(self.seconds, [50, 95, 99])).tolist()
        return {
            "fps": frames / sum(self.seconds),
            "median_ms": median,
            "p95_ms": p95,
            "p99_ms": p99,
            "cpu_ms": 1000 * self.cpu_seconds / frames,
            "faces": self.faces / frames,
        }


def take_turns(runners: Mapping[Key, Runner], turns: Iterable[list[TimedFrame]]) -> dict[Key, Timings]:
    """Every runner has a turn before the next frames come, so heat and other programs weigh on all alike."""
    timings = {key: Timings() for key in runners}
    order = list(runners)
    for frames in turns:
        for key in order:
            timings[key].run(runners[key], frames)
        order.append(order.pop(0))
    return timings
