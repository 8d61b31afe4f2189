"""Cuts the operator's views out of the frames."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...detector.faces import Faces
from ..result import Result
from ..sources.frame import Frame
from .operator import Operator
from .subjects import SubjectSelector


@dataclass(frozen=True)
class Framing:
    """A step that swaps each frame for its crop, and moves the faces to the crop's pixels. They may lie outside it."""

    size: tuple[int, int]
    subjects: SubjectSelector

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        operator, (output_width, output_height) = None, self.size
        for result in results:
            frame = result.frame
            (height, width), pixel_aspect = frame.image.shape[:2], float(frame.pixel_aspect)
            squaring = np.array([pixel_aspect, 1] * 2)
            operator = operator or Operator((width * pixel_aspect, height), output_width / output_height, self.subjects)
            boxes = {face.id or 0: face.box * squaring for face in result.faces}
            crop = operator.update(boxes, frame.time, result.cut) / squaring
            yield replace(result, frame=cropped(frame, crop, self.size), faces=_moved(result.faces, crop, self.size))


def _moved(faces: Faces, crop: np.ndarray, size: tuple[int, int]) -> Faces:
    origin, end = crop.reshape(2, 2)
    scale = size / (end - origin)
    boxes = (faces.boxes - np.tile(origin, 2)) * np.tile(scale, 2)
    return replace(faces, boxes=boxes, landmarks=(faces.landmarks - origin) * scale)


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
