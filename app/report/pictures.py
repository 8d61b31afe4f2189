"""Chooses the best pictures of a face."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ...detector.faces import Face
from ..outputs.thumbnail import thumbnail
from ..sources.frame import Frame

_LEAST_APART = 0.5  # seconds between two pictures of a track, so that they differ
_HALF_SIZE = 80  # the face size, in pixels, that counts as half large
_PROBE = 48
_SHARP = 10.0  # the second derivative's deviation, in grey levels, that counts as half sharp


class Picture(NamedTuple):
    quality: float
    time: float
    jpeg: bytes


@dataclass(frozen=True)
class PictureChooser:
    """Keeps up to `count` pictures of a track, each of which `crop` cuts from its frame."""

    crop: Callable[[Frame, Face], np.ndarray]
    count: int
    jpeg_quality: int

    def updated(self, pictures: list[Picture], frame: Frame, face: Face) -> list[Picture]:
        """The best, in that order, of `pictures` and this later sighting."""
        time = max(frame.time, 0)
        rivals = [picture for picture in pictures if time - picture.time < _LEAST_APART] or pictures[self.count - 1 :]
        # Sharpness is at most 1, so most frames are ruled out without a look at their pixels.
        upper_bound, least = _size_and_pose(face), rivals[0].quality if rivals else -1
        if upper_bound <= least or (quality := upper_bound * _sharpness(frame, face)) <= least:
            return pictures
        _, jpeg = cv2.imencode(".jpg", self.crop(frame, face), [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])
        kept = [picture for picture in pictures if picture not in rivals]
        return sorted([*kept, Picture(quality, time, jpeg.tobytes())], reverse=True)


def _size_and_pose(face: Face) -> float:
    """From 0 to 1: how large, how frontal and how surely a face."""
    left_eye, right_eye, nose = face.landmarks[:3]
    eyes = right_eye - left_eye
    turn = np.dot(nose - (left_eye + right_eye) / 2, eyes) / max(np.dot(eyes, eyes), 1)
    size = np.sqrt(np.prod(face.box[2:] - face.box[:2]))
    return float(face.score * size / (size + _HALF_SIZE) / (1 + (4 * turn) ** 2))


def _sharpness(frame: Frame, face: Face) -> float:
    """From 0 to 1. Motion blurs one direction only, so the worse of the two counts."""
    grey = cv2.cvtColor(thumbnail(frame, face.box, _PROBE, 0.7), cv2.COLOR_BGR2GRAY)
    detail = min(cv2.meanStdDev(cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1))[1].item() for order in ((2, 0), (0, 2)))
    return detail / (detail + _SHARP)
