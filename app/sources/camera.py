"""Cameras, through OpenCV."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import cv2

from ..defaults import CAMERA_BACKENDS
from ..errors import SourceError
from .frame import Frame, check_size
from .live import ConnectionLostError, LiveSource
from .source import TIMEOUT, USUAL_RATE, Span

log = logging.getLogger(__name__)

_NATIVE_BACKEND = {"win32": "msmf", "darwin": "avfoundation"}.get(sys.platform, "v4l2")
_MJPG = int.from_bytes(b"MJPG", "little")
# One failed read may be a damaged JPEG. An unplugged camera fails every read, and at once.
_MOST_FAILURES = 5


class CameraInfo(NamedTuple):
    number: int
    name: str
    path: str


def list_cameras(backend: str | None = None) -> list[CameraInfo]:
    """The cameras that are plugged in, found without switching any of them on."""
    from cv2_enumerate_cameras import enumerate_cameras

    try:
        found = enumerate_cameras(_api(backend))
    except NotImplementedError:
        raise SourceError(f"this system has no {backend} back end; its own is {_NATIVE_BACKEND}") from None
    return sorted(CameraInfo(camera.index, camera.name, camera.path or "") for camera in found)


class Camera(LiveSource):
    def __init__(
        self,
        device: int | str,
        span: Span,
        reconnect: float,
        size: tuple[int, int] | None = None,
        rate: float | None = None,
        backend: str | None = None,
    ) -> None:
        super().__init__(f"camera {device}", span, reconnect)
        check_size("the camera size", *size or (0, 0))
        self._device = device
        self._api = _api(backend)
        self._requests = _requests(self._api, size, rate)
        # With hardware transforms, Media Foundation takes many seconds to open some cameras.
        os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", f"{TIMEOUT:.0f}")
        self._connect()

    def _connect(self) -> None:
        # OpenCV's own warnings would repeat the one line below, on every retry.
        level = cv2.utils.logging.getLogLevel()
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self._camera = cv2.VideoCapture(self._device, self._api)
        cv2.utils.logging.setLogLevel(level)
        if not self._camera.isOpened():
            raise SourceError(
                f"cannot open {self.name}: it is missing, in use or not permitted. "
                "`facesieve cameras` lists cameras, and `facesieve run demo` needs none"
            )
        for setting, value in self._requests:
            self._camera.set(setting, value)
        granted = self._camera.get(cv2.CAP_PROP_FPS)
        self.rate = Fraction(granted).limit_denominator(1001) if 1 <= granted <= 1000 else USUAL_RATE
        log.info("%s: %s", self.name, self._mode())

    def _mode(self) -> str:
        width, height, rate, code = map(
            self._camera.get,
            (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS, cv2.CAP_PROP_FOURCC),
        )
        letters = (int(code) % 2**32).to_bytes(4, "little").strip()
        return f"{width:.0f}x{height:.0f} at {rate:.4g} fps" + (f", {letters.decode()}" if letters.isalnum() else "")

    def _capture(self) -> Iterator[Frame]:
        failures, latest = 0, time.monotonic()
        while not self.stopped:
            good, image = self._camera.read()
            if good:
                self.damaged += failures
                failures, latest = 0, time.monotonic()
                # DirectShow gives a grey camera's frames one channel.
                colour = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
                yield Frame(colour, latest, float(1 / self.rate))
            elif (failures := failures + 1) >= _MOST_FAILURES or time.monotonic() - latest > TIMEOUT:
                raise ConnectionLostError("it sends no frames")

    def _release(self) -> None:
        self._camera.release()


def _api(backend: str | None) -> int:
    if backend not in (None, *CAMERA_BACKENDS):
        raise SourceError(f"unknown camera back end {backend!r}; choose from {', '.join(CAMERA_BACKENDS)}")
    return getattr(cv2, f"CAP_{(backend or _NATIVE_BACKEND).upper()}")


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
