"""Runs a benchmark: every contestant, at each size and thread count."""

import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import product

import cv2
import psutil
from cpuinfo import get_cpu_info
from numba.core.event import TimingListener, install_listener

from ...detector.simd import PATH
from ..terminal import progress_bar
from .clip import Clip, Size, TimedFrame, filling
from .contestant import DETECT, Contestant, Runner
from .memory import peak_megabytes
from .presets import Preset, StageClock
from .results import Benchmark, Machine, Row
from .timing import Timings, take_turns

# Numba holds this lock both to compile a kernel and to load one from its cache.
_KERNEL_ARRIVES = "numba:compiler_lock"
_STAGES = "stages"
_WARM_UP_FRAMES = 3
_LEAST_SHARE_OF_A_CORE = 0.9


def measure(
    clip: Clip, contestants: Sequence[Contestant], sizes: Sequence[Size], threads: Sequence[int], notes: Sequence[str]
) -> Benchmark:
    rows: list[Row] = []
    with (
        install_listener(_KERNEL_ARRIVES, kernels := TimingListener()),
        install_listener("numba:compile", compiling := TimingListener()),
    ):
        for size, count in product(sizes, threads):
            rows += _Comparison(clip, contestants, size, count).rows()
    return Benchmark(
        _machine(),
        clip.name,
        len(clip.frames),
        clip.decode_ms,
        compiling.done,
        kernels.duration if kernels.done else 0.0,
        rows,
        [*notes, *doubts(rows)],
    )


def doubts(rows: Sequence[Row]) -> Iterator[str]:
    single = [row for row in rows if row.threads == 1]
    share = sum(row.cpu_ms for row in single) / sum(1000 / row.fps for row in single) if single else 1
    if share < _LEAST_SHARE_OF_A_CORE:
        yield f"The machine was busy: one thread got {share:.0%} of a core, so these times are too long."


class _Comparison:
    """Every contestant at one size and thread count."""

    def __init__(self, clip: Clip, contestants: Sequence[Contestant], size: Size, threads: int) -> None:
        self._clip, self._contestants, self._size, self._threads = clip, contestants, size, threads
        self._first = TimedFrame(filling(size, clip.frames[0].image), clip.frames[0].seconds)

    def rows(self) -> Iterator[Row]:
        cv2.setNumThreads(self._threads)
        runners, timings = self._time_all()
        for contestant in self._contestants:
            peak = peak_megabytes(contestant, self._first, self._size, self._threads)
            clock = runners.get((contestant.name, _STAGES))
            for (name, mode), timing in timings.items():
                if name == contestant.name and mode != _STAGES:
                    stages = clock.means() if isinstance(clock, StageClock) and mode == DETECT else []
                    yield Row(name, mode, self._size, self._threads, **timing.figures(), peak_mb=peak, stages=stages)

    def _time_all(self) -> tuple[dict[tuple[str, str], Runner], dict[tuple[str, str], Timings]]:
        """A kernel may first be needed at any frame. If one arrives, the timing begins again with new runners."""
        while True:
            runners = self._runners()
            warm_up = [self._first] * _WARM_UP_FRAMES
            take_turns({key: runner for key, runner in runners.items() if key[1] == DETECT}, [warm_up])
            with install_listener(_KERNEL_ARRIVES, kernels := TimingListener()):
                timings = take_turns(runners, self._turns(until=kernels))
            if not kernels.done:
                return runners, timings

    def _runners(self) -> dict[tuple[str, str], Runner]:
        runners = {}
        for contestant in self._contestants:
            for mode, runner in contestant.runners(self._size, self._threads).items():
                if mode == DETECT or not self._clip.still:
                    runners[contestant.name, mode] = runner
            if isinstance(contestant, Preset):
                runners[contestant.name, _STAGES] = StageClock(contestant.detector(self._threads))
        return runners

    def _turns(self, until: TimingListener) -> Iterator[list[TimedFrame]]:
        title = "{}x{}, threads: {}".format(*self._size, self._threads)
        with progress_bar(len(self._clip.frames), desc=title, unit=" frames") as bar:
            for frames in self._clip.turns(self._size):
                yield frames
                if until.done:
                    return
                bar.update(len(frames))


def _machine() -> Machine:
    versions = {"python": platform.python_version(), "opencv": cv2.__version__}
    versions |= {package: version(package) for package in ("facesieve", "numba")}
    processor = get_cpu_info().get("brand_raw", platform.machine())
    return Machine(processor, psutil.cpu_count(), PATH, platform.platform(terse=True), versions)
