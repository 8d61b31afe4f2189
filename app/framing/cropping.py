"""Cuts the operator's views out of the frames."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...detector.faces import Faces
from ..result import Result
from ..sources.frame import Frame
from .layout import Layout, View
from .subjects import SubjectSelector


@dataclass(frozen=True)
class Framing:
    """A step that swaps each frame for its crop, and moves the faces to the crop's pixels. They may lie outside it.

    Attributes:
        favoured: gives the person numbers that, as of this frame, belong to the one to follow.
    """

    size: tuple[int, int]
    subjects: SubjectSelector
    favoured: Callable[[], Collection[int]] = tuple

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        layout, output_width = None, self.size[0]
        for result in results:
            frame, faces, new_shot = result.frame, result.faces, result.cut or layout is None
            (height, width), pixel_aspect = frame.image.shape[:2], float(frame.pixel_aspect)
            squaring = np.array([pixel_aspect, 1] * 2)
            layout = layout or Layout((width * pixel_aspect, height), self.size)
            boxes, favoured = {face.id or 0: face.box * squaring for face in faces}, self.favoured()
            matches = [face.id or 0 for face in faces if face.person and face.person in favoured]
            subjects = self.subjects.update(boxes, frame.time, new_shot, matches)
            views = layout.update(subjects, frame.time, new_shot, self.subjects.missing)
            views = [view._replace(crop=view.crop / squaring) for view in views]
            first, *others = (cropped(frame, crop, (output_width, bottom - top)) for crop, top, bottom in views)
            if others:
                first = replace(first, image=np.vstack([part.image for part in (first, *others)]))
            yield replace(result, frame=first, faces=_moved(faces, views, output_width))


def _moved(faces: Faces, views: list[View], width: int) -> Faces:
    """Each face goes with the view whose middle is nearest to it."""
    crops = np.array([view.crop for view in views])
    nearest = abs(faces.boxes[:, None, ::2].mean(axis=2) - crops[:, ::2].mean(axis=1)).argmin(axis=1)
    places = np.array([[(0, view.top), (width, view.bottom)] for view in views])[nearest]
    origins, ends = crops[nearest, None, :2], crops[nearest, None, 2:]

    def move(points: np.ndarray) -> np.ndarray:
        return (points - origins) / (ends - origins) * np.diff(places, axis=1) + places[:, :1]

    return replace(faces, boxes=move(faces.boxes.reshape(-1, 2, 2)).reshape(-1, 4), landmarks=move(faces.landmarks))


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
