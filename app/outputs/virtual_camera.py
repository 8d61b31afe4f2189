"""Sends frames to a virtual camera, which a video call can pick as its own. It needs the `camera` extra."""

import logging
import sys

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


class VirtualCamera(Output):
    """Opens at the first frame's size. A file is sent at its own speed."""

    def __init__(self, source: SourceInfo, paint: Paint) -> None:
        if source.still:
            raise OutputError(f"a virtual camera needs moving pictures, and {source.name} is an image")
        self._source, self._paint = source, paint
        self._camera: Camera | None = None

    def write(self, result: Result) -> None:
        image = with_square_pixels(painted(result, self._paint), result.frame.pixel_aspect)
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
