"""Cuts the operator's shots out of the frames."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ...detector.faces import Faces
from ..sources.frame import Frame
from ..sources.source import Source
from ..tracking import Follower
from .cast import Cast
from .operator import Operator

if TYPE_CHECKING:
    from ...detector.tracker import Tracker


def shots(source: Source, tracker: "Tracker", aspect: float, cast: Cast) -> Iterator[tuple[Frame, Faces, np.ndarray]]:
    """Each frame with its faces and its crop, all in the frame's own pixels."""
    operator = None
    for frame, faces in Follower(tracker)(source):
        height, width = frame.image.shape[:2]
        squaring = np.array([float(frame.pixel_aspect), 1] * 2)
        operator = operator or Operator((width * squaring[0], height), aspect, cast)
        boxes = {face.id or 0: face.box * squaring for face in faces}
        yield frame, faces, operator.update(boxes, frame.time, tracker.cut) / squaring


def cropped(frame: Frame, box: np.ndarray, size: tuple[int, int]) -> Frame:
    """The box at `size`, placed to a fraction of a pixel, since whole pixels would make a slow move judder."""
    limits, step = frame.image.shape[1::-1], (box[2:] - box[:2]) / size
    (left, top), (right, bottom) = (box.reshape(2, 2) + np.outer((-2, 2), step + 1)).clip(0, limits).astype(int)
    image, origin = frame.image[top:bottom, left:right], box[:2] - (left, top) + step / 2 - 0.5
    # Interpolation alone would skip pixels, and fine patterns would shimmer.
    while step.min() > 2:
        image, origin, step = cv2.pyrDown(image), origin / 2, step / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.column_stack([np.diag(step), origin])
    result = cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    # A black border would also darken the edge of a crop that only touches it, so the bars are drawn afterwards.
    inside = (np.array([(0, 0), limits]) - box[:2]) / (box[2:] - box[:2]) * size
    (left, top), (right, bottom) = inside.round().clip(0, size).astype(int)
    result[:top] = result[bottom:] = result[:, :left] = result[:, right:] = 0
    return Frame(result, frame.time, frame.duration, frame.index, colour_profile=frame.colour_profile)
