"""The preview window and its keys."""

import logging
import math
import os
import pickle
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Lock, Thread
from typing import Protocol

import numpy as np

from ...detector.canvas import Canvas, Plane
from ..errors import OutputError, WindowError
from ..result import Result
from ..sources.frame import with_square_pixels
from . import viewer
from .destinations import reserved
from .output import Output, SourceInfo
from .overlay import Paint, draw_status, draw_survivors, painted
from .still import write_image

log = logging.getLogger(__name__)

_ESCAPE = "\x1b"
_KEYS, _SURVIVORS_KEY = "q quit   space pause   s snapshot", "   p pre-network"
_LONGEST_WAIT = 0.05


class StoppableSource(SourceInfo, Protocol):
    @property
    def stopped(self) -> bool: ...

    def stop(self) -> None: ...


class Window(Output):
    """Plays a file at its own speed and holds a still image. Quitting or closing it stops the source.

    Where the results carry the pre-network's survivors, it also shows the tracker at work.

    Raises:
        WindowError: there is no display, or OpenCV was built with no windows.
    """

    def __init__(self, source: StoppableSource, paint: Paint) -> None:
        self._source, self._paint = source, paint
        self._paused = self._shows_survivors = False
        self._shown: Result | None = None
        self._tracking_seconds: deque[float] = deque(maxlen=30)
        self._arrivals: deque[float] = deque(maxlen=30)
        self._began = -math.inf
        self._drawing = Lock()
        self._viewer = subprocess.Popen(
            # `-P` keeps the working folder off the path. In a session of its own, Ctrl-C reaches only this process.
            [sys.executable, "-P", "-m", viewer.__name__, f"facesieve: {source.name}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._viewer.stdin and self._viewer.stdout
        self._to_viewer, self._from_viewer = self._viewer.stdin, self._viewer.stdout
        if (answer := self._from_viewer.readline().decode().strip()) != viewer.READY:
            self._viewer.communicate()
            raise WindowError(_why_not(answer))
        self._listener = Thread(target=self._listen, name="facesieve-keys", daemon=True)
        self._listener.start()

    def write(self, result: Result) -> None:
        if not self._source.live:
            # After a pause or a slow frame, play on from here and do not hurry to catch up.
            self._began = max(self._began, time.perf_counter() - result.frame.time - _LONGEST_WAIT)
            self._wait(lambda: math.inf if self._paused else self._began + result.frame.time - time.perf_counter())
        # A live source goes on being tracked and recorded behind a paused picture.
        if not (self._paused and self._shown):
            self._arrivals.append(time.perf_counter())
            self._shown = result
            self._tracking_seconds.append(result.tracking_seconds)
            self._show()
        if self._source.still:
            self._wait(lambda: math.inf)

    def close(self) -> None:
        self._viewer.kill()
        self._listener.join()
        with suppress(OSError):
            self._to_viewer.close()
        self._from_viewer.close()
        self._viewer.wait()

    @property
    def _shows_tracker(self) -> bool:
        return self._shown is not None and self._shown.survivors is not None

    def _wait(self, seconds_left: Callable[[], float]) -> None:
        while not self._source.stopped and (seconds := seconds_left()) > 0:
            time.sleep(min(seconds, _LONGEST_WAIT))

    def _listen(self) -> None:
        """On its own thread, so that the keys work while the source is stalled."""
        for line in self._from_viewer:
            key = chr(int(line)).lower()
            if key in ("q", _ESCAPE):
                break
            self._paused ^= key == " "
            self._shows_survivors ^= key == "p"
            if key == "s":
                self._snapshot()
            self._show()
        self._source.stop()

    def _render(self) -> np.ndarray | None:
        if not (shown := self._shown):
            return None

        def paint(canvas: Canvas, result: Result) -> None:
            if self._shows_survivors and result.survivors is not None:
                draw_survivors(canvas, result.survivors)
            self._paint(canvas, result)

        return with_square_pixels(painted(shown, paint), shown.frame.pixel_aspect)

    def _show(self) -> None:
        # If the viewer has gone, the listener stops the source.
        with self._drawing, suppress(OSError):
            if (image := self._render()) is not None:
                keys = _KEYS + _SURVIVORS_KEY if self._shows_tracker else _KEYS
                draw_status(Canvas(Plane(image)), f"{self._state()}   {keys}".strip())
                pickle.dump(image, self._to_viewer, pickle.HIGHEST_PROTOCOL)
                self._to_viewer.flush()

    def _state(self) -> str:
        if self._paused:
            return "paused"
        seconds = self._arrivals[-1] - self._arrivals[0]
        if not seconds:
            return ""
        pace = f"{(len(self._arrivals) - 1) / seconds:.0f} fps"
        return (
            f"{pace}, tracking {np.mean(self._tracking_seconds.copy()) * 1000:.1f} ms" if self._shows_tracker else pace
        )

    def _snapshot(self) -> None:
        if (image := self._render()) is not None:
            path = next(path for number in count(1) if not (path := Path(f"facesieve-{number:03}.png")).exists())
            try:
                with reserved([path], [], force=False):
                    write_image(path, image)
                log.info("saved %s", path)
            except OutputError as error:
                log.warning("%s", error)


def window_if_possible(source: StoppableSource, paint: Paint) -> list[Output]:
    try:
        return [Window(source, paint)]
    except WindowError as error:
        log.warning("running without a window: %s", error)
        return []


def _why_not(answer: str) -> str:
    if answer == viewer.HEADLESS:
        return "a headless OpenCV is installed (`pip install --force-reinstall opencv-python` cures that)"
    if display := os.environ.get("DISPLAY"):
        return f"display {display} does not answer, or a library is missing (`apt install libsm6 libxext6`)"
    return "there is no display"
