"""Which cameras there are, and why one does not open."""

import errno
import os
import re
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2

from ..defaults import CAMERA_BACKENDS
from ..errors import SourceError, reason

_NATIVE_BACKEND = {"win32": "msmf", "darwin": "avfoundation"}.get(sys.platform, "v4l2")
# OBS's and others' on macOS and Windows, and v4l2loopback's on Linux.
_VIRTUAL = re.compile(r"virtual|dummy video device|loopback", re.IGNORECASE)

_MISSING = "it is missing. `facesieve cameras` lists cameras, and `facesieve run demo` needs none"
_BUSY = "it is in use by another program"
_VIDIOC_REQBUFS = 0xC0145608
_NO_BUFFERS = struct.pack("5I", 0, 1, 1, 0, 0)  # a count of 0, for video capture, by memory mapping
_WINDOWS_CONSENT = r"Software\Microsoft\Windows\CurrentVersion\CapabilityAccessManager\ConsentStore\webcam"


class CameraInfo(NamedTuple):
    number: int
    name: str
    path: str


def opencv_api(backend: str | None) -> int:
    if backend not in (None, *CAMERA_BACKENDS):
        raise SourceError(f"unknown camera back end {backend!r}; choose from {', '.join(CAMERA_BACKENDS)}")
    return getattr(cv2, f"CAP_{(backend or _NATIVE_BACKEND).upper()}")


def list_cameras(backend: str | None = None) -> list[CameraInfo]:
    """The cameras that are plugged in, found without switching any of them on."""
    from cv2_enumerate_cameras import enumerate_cameras

    try:
        found = enumerate_cameras(opencv_api(backend))
    except NotImplementedError:
        raise SourceError(f"this system has no {backend} back end; its own is {_NATIVE_BACKEND}") from None
    return sorted(CameraInfo(camera.index, camera.name, camera.path or "") for camera in found)


def find_camera(device: int | str | None, backend: str | None) -> CameraInfo | None:
    """The listed camera with that number or path. For None it is the first real one, or failing that the first."""
    try:
        cameras = list_cameras(backend)
    except (SourceError, OSError):
        return None
    if device is None:
        # A virtual camera may be showing this very program's output.
        return min(cameras, key=lambda camera: bool(_VIRTUAL.search(camera.name)), default=None)
    wanted = os.path.realpath(device) if isinstance(device, str) else device
    return next((camera for camera in cameras if wanted in (camera.number, camera.path)), None)


def why_closed(device: int | str, listed: bool) -> str:
    """Why OpenCV, which does not say, could not open a camera."""
    if sys.platform == "linux":
        return _ask_v4l2(device if isinstance(device, str) else f"/dev/video{device}")
    if not listed:
        return _MISSING
    if sys.platform == "darwin":  # where programs share a camera
        return "it is not permitted. Allow your terminal in System Settings, Privacy & Security, Camera, and run again"
    if _windows_forbids_cameras():
        return "it is not permitted. Allow desktop apps in Settings, Privacy & security, Camera"
    return _BUSY


def _ask_v4l2(path: str) -> str:
    import fcntl

    try:
        with Path(path).open("r+b", buffering=0) as device:
            fcntl.ioctl(device, _VIDIOC_REQBUFS, _NO_BUFFERS)
    except PermissionError:
        return f"it is not permitted. Join the group that owns {path}, usually `video`, and log in again"
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
            return _MISSING
        if error.errno in (errno.EINVAL, errno.ENOTTY):
            return f"{path} gives no pictures. `facesieve cameras` lists the devices that do"
        return _BUSY if error.errno == errno.EBUSY else reason(error)
    return "it offers no pixel format that OpenCV reads"


def _windows_forbids_cameras() -> bool:
    if sys.platform == "win32":
        import winreg

        for root in (winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER):
            for path in (_WINDOWS_CONSENT, rf"{_WINDOWS_CONSENT}\NonPackaged"):
                with suppress(OSError), winreg.OpenKey(root, path) as key:
                    if winreg.QueryValueEx(key, "Value")[0] == "Deny":
                        return True
    return False
