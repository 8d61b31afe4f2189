"""Makes a frame into what H.264 players expect: 8-bit 4:2:0 in limited range, with an even width and height."""

import av
import cv2
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from ...detector.canvas import Canvas, Plane
from ..result import Result
from ..sources.frame import Frame
from .overlay import Paint

COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")


class YuvPainter:
    def __init__(self, paint: Paint) -> None:
        self._paint = paint
        self._converter = VideoReformatter()

    def __call__(self, result: Result) -> av.VideoFrame:
        frame, marked = result.frame, bool(len(result.faces) or result.masks)
        picture = self._as_420(frame)
        odd = picture.width % 2 or picture.height % 2
        # The decoder still predicts later frames from its own picture, so that one must not be drawn on.
        if odd or (marked and picture is frame.picture):
            picture = _even_copy(picture)
        if marked:
            self._paint(Canvas(*_planes(picture)), result)
        # Otherwise the encoder would be held to the source's choice of keyframes.
        picture.pict_type = PictureType.NONE
        return picture

    def _as_420(self, frame: Frame) -> av.VideoFrame:
        picture = frame.picture
        if picture is None:
            picture = av.VideoFrame.from_numpy_buffer(frame.image, "bgr24")
            picture.color_primaries, picture.color_trc = ColorPrimaries.BT709, ColorTrc.IEC61966_2_1
        if picture.format.name == "yuv420p" and picture.color_range != ColorRange.JPEG:
            return picture
        matrix = Colorspace.ITU709 if picture.format.is_rgb or picture.format.has_palette else None
        return self._converter.reformat(
            picture, format="yuv420p", dst_colorspace=matrix, dst_color_range=ColorRange.MPEG, threads=1
        )


def _planes(picture: av.VideoFrame) -> list[Plane]:
    planes = []
    for channel, plane in enumerate(picture.planes):
        rows = np.asarray(plane).reshape(plane.height, -1)[:, : plane.width]
        # FFmpeg turns a picture upside down by making its rows run backwards through memory.
        planes.append(Plane(rows if plane.line_size > 0 else rows[::-1], 0.5 if channel else 1.0, channel))
    return planes


def _even_copy(picture: av.VideoFrame) -> av.VideoFrame:
    copy = av.VideoFrame(picture.width + picture.width % 2, picture.height + picture.height % 2, "yuv420p")
    for tag in COLOUR_TAGS:
        setattr(copy, tag, getattr(picture, tag))
    for (old, *_), (new, *_) in zip(_planes(picture), _planes(copy), strict=True):
        below, right = np.subtract(new.shape, old.shape)
        cv2.copyMakeBorder(old, 0, below, 0, right, cv2.BORDER_REPLICATE, new)
    return copy
