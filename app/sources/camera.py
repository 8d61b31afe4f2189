"""Cameras, through OpenCV."""

import logging
import os
import time
from collections.abc import Iterator
from fractions import Fraction
from threading import Lock

import cv2

from .devices import find_camera, opencv_api, why_closed
from .frame import Frame, check_size
from .live import ConnectionLostError, LiveSource, UnavailableError
from .source import TIMEOUT, USUAL_RATE, Span

log = logging.getLogger(__name__)

_MJPG = int.from_bytes(b"MJPG", "little")
# One failed read may be a damaged JPEG. An unplugged camera fails every read, and at once.
_MOST_FAILURES = 5
# These open a camera that is busy, and fail only to read it.
_NO_FRAMES_HINT = dict.fromkeys((cv2.CAP_MSMF, cv2.CAP_DSHOW), "; another program may be using it")


class _Silence:
    """Keeps OpenCV's warnings, which would repeat ours on every retry, off the terminal while any camera is busy."""

    def __init__(self) -> None:
        self._lock, self._users, self._usual_level = Lock(), 0, 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._usual_level = cv2.utils.logging.getLogLevel()
                cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                cv2.utils.logging.setLogLevel(self._usual_level)


_silence = _Silence()


class Camera(LiveSource):
    """With no `device`, it is the first camera that is not a virtual one."""

    def __init__(
        self,
        device: int | str | None,
        span: Span,
        reconnect: float,
        size: tuple[int, int] | None = None,
        rate: float | None = None,
        backend: str | None = None,
    ) -> None:
        check_size("the camera size", *size or (0, 0))
        self._backend, self._api = backend, opencv_api(backend)
        if device is None:
            device = listed.number if (listed := find_camera(None, backend)) else 0
        super().__init__(f"camera {device}", span, reconnect)
        self._device = device
        self._requests = _requests(self._api, size, rate)
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", f"{TIMEOUT:.0f}")
        self._connect()

    def _connect(self) -> None:
        listed = find_camera(self._device, self._backend)
        with _silence:
            self._camera = cv2.VideoCapture(self._device, self._api)
            if not self._camera.isOpened():
                raise UnavailableError(f"cannot open {self.name}: {why_closed(self._device, bool(listed))}")
            for setting, value in self._requests:
                self._camera.set(setting, value)
            granted, mode = self._camera.get(cv2.CAP_PROP_FPS), self._mode()
        self.rate = Fraction(granted).limit_denominator(1001) if 1 <= granted <= 1000 else USUAL_RATE
        log.info("%s%s: %s", self.name, f" ({listed.name})" if listed else "", mode)

    def _mode(self) -> str:
        width, height, rate, code = map(
            self._camera.get,
            (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS, cv2.CAP_PROP_FOURCC),
        )
        letters = (int(code) % 2**32).to_bytes(4, "little").strip()
        return f"{width:.0f}x{height:.0f} at {rate:.4g} fps" + (f", {letters.decode()}" if letters.isalnum() else "")

    def _capture(self) -> Iterator[Frame]:
        failures, latest = 0, time.perf_counter()
        while not self.stopped:
            with _silence:
                good, image = self._camera.read()
            if good:
                self.damaged += failures
                failures, latest = 0, time.perf_counter()
                # DirectShow gives a grey camera's frames one channel.
                colour = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
                yield Frame(colour, latest, float(1 / self.rate))
            elif (failures := failures + 1) >= _MOST_FAILURES or time.perf_counter() - latest > TIMEOUT:
                raise ConnectionLostError(f"it sends no frames{_NO_FRAMES_HINT.get(self._api, '')}")

    def _release(self) -> None:
        with _silence:
            self._camera.release()


def _requests(api: int, size: tuple[int, int] | None, rate: float | None) -> list[tuple[int, float]]:
    """The settings to make, in order. Raw video is too much for USB 2 at 1080p, so they ask for MJPG."""
    mode: list[tuple[int, float]] = []
    if size:
        mode += [(cv2.CAP_PROP_FRAME_WIDTH, size[0]), (cv2.CAP_PROP_FRAME_HEIGHT, size[1])]
    if rate:
        mode.append((cv2.CAP_PROP_FPS, rate))
    if api == cv2.CAP_V4L2:
        # It remembers the last rate granted, so a large raw mode must never be tried first.
        return [(cv2.CAP_PROP_FOURCC, _MJPG), *mode]
    if api == cv2.CAP_DSHOW:
        # It reopens the device in its default format when the rate is set.
        return [*mode, (cv2.CAP_PROP_FOURCC, _MJPG)]
    # AVFoundation has no such setting. Media Foundation's is the format to convert to, and it picks the camera's.
    return mode
