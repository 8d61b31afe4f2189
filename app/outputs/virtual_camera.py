"""Sends frames to a virtual camera, which a video call can pick as its own. It needs the `camera` extra."""

import logging
import sys

import cv2
import numpy as np
from pyvirtualcam import Camera, PixelFormat

from ..errors import OutputError
from ..result import Result
from ..sources.frame import with_square_pixels
from .output import Output, SourceInfo, writing
from .overlay import Paint, painted

log = logging.getLogger(__name__)

_DRIVER = (
    "run `apt install v4l2loopback-dkms` and `modprobe v4l2loopback exclusive_caps=1`"
    if sys.platform == "linux"
    else "install OBS Studio, then start and stop its virtual camera once"
)
# On macOS, pyvirtualcam sends a blank frame unless the system's buffer has no padding, which few widths ensure.
_MAC_SIZES = (640, 480), (1280, 720), (1920, 1080)


class VirtualCamera(Output):
    """Opens at the first frame's size. A file is sent at its own speed."""

    def __init__(self, source: SourceInfo, paint: Paint) -> None:
        if source.still:
            raise OutputError(f"a virtual camera needs moving pictures, and {source.name} is an image")
        self._source, self._paint = source, paint
        self._camera: Camera | None = None

    def write(self, result: Result) -> None:
        image = with_square_pixels(painted(result, self._paint), result.frame.pixel_aspect)
        if sys.platform == "darwin":
            image = _in_a_mac_size(image)
        # The drivers keep colour at half the size.
        height, width = (side // 2 * 2 for side in image.shape[:2])
        camera = self._camera = self._camera or self._open(width, height)
        with writing(camera.device, RuntimeError):
            camera.send(image[:height, :width])
        if not self._source.live:
            camera.sleep_until_next_frame()

    def close(self) -> None:
        if self._camera:
            self._camera.close()

    def _open(self, width: int, height: int) -> Camera:
        try:
            camera = Camera(width, height, float(self._source.rate), fmt=PixelFormat.BGR)
        except RuntimeError as error:
            raise OutputError(f"cannot open a virtual camera: {_DRIVER} ({' '.join(str(error).split())})") from None
        log.info("sending %dx%d to %s", width, height, camera.device)
        return camera


def _in_a_mac_size(image: np.ndarray) -> np.ndarray:
    """Fitted between black bars, unless it has such a size."""
    height, width = image.shape[:2]
    if (width, height) in _MAC_SIZES:
        return image
    wide, high = _MAC_SIZES[1] if min(width, height) <= 720 else _MAC_SIZES[2]
    scale = min(wide / width, high / height)
    width, height = max(1, round(width * scale)), max(1, round(height * scale))
    left, top = (wide - width) // 2, (high - height) // 2
    fitted = np.zeros((high, wide, 3), np.uint8)
    fitted[top : top + height, left : left + width] = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return fitted
