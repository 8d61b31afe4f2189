"""Peak memory. It is taken in a process of its own, since the benchmark's holds the clip and every contestant."""

from concurrent.futures import wait
from multiprocessing import get_context
from os import getpid

import cv2
import psutil
from pebble import ProcessPool

from .clip import Size, TimedFrame
from .contestant import Contestant

_FRAMES = 5
_SAMPLE_SECONDS = 0.002


def peak_megabytes(contestant: Contestant, frame: TimedFrame, size: Size, threads: int) -> float:
    """The most that is resident in a new Python which imports the contestant and runs it in each of its modes."""
    with ProcessPool(1, context=get_context("spawn")) as pool:
        process = psutil.Process(pool.schedule(getpid).result())
        running = pool.schedule(_run, [contestant, frame, size, threads])
        # The system's own peak would not do: on Linux a new process inherits its parent's.
        peak = 0
        while not running.done():
            wait([running], _SAMPLE_SECONDS)
            peak = max(peak, process.memory_info().rss)
        running.result()
    return peak / 1e6


def _run(contestant: Contestant, frame: TimedFrame, size: Size, threads: int) -> None:
    cv2.setNumThreads(threads)
    for runner in contestant.runners(size, threads).values():
        for number in range(_FRAMES):
            runner(frame.image, number / 30)
