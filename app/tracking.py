"""Runs a tracker over a source."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..detector.faces import Faces
from ..detector.tracker import Tracker
from .sources.frame import Frame, with_square_pixels
from .sources.opening import SourceName, open_source
from .sources.source import Source


def track(source: SourceName | Source = 0, tracker: Tracker | None = None) -> Iterator[tuple[Frame, Faces]]:
    """Each frame of a source, with the faces in it. The source is closed when the loop ends.

    Args:
        source: whatever `open_source` takes, or what it returned.
        tracker: one with your own settings. It is reset first, so that no ID carries over from another source.

    Raises:
        SourceError: the source cannot be opened, or breaks off. In that case its frames come first.
    """
    with source if isinstance(source, Source) else open_source(source) as opened:
        yield from Follower(tracker or Tracker())(opened)


class Follower:
    """A tracker that searches on square pixels, and answers in the frame's own.

    Attributes:
        costs: the seconds that the tracker took over each of the latest frames.
    """

    def __init__(self, tracker: Tracker) -> None:
        self.costs: deque[float] = deque(maxlen=30)
        self._tracker = tracker
        self._squeeze = np.ones(2, np.float32)

    def __call__(self, source: Source) -> Iterator[tuple[Frame, Faces]]:
        self._tracker.reset()
        for frame in source:
            image = with_square_pixels(frame.image, frame.pixel_aspect)
            self._squeeze[0] = frame.image.shape[1] / image.shape[1]
            began = time.perf_counter()
            faces = self._tracker.update(image, frame.time)
            self.costs.append(time.perf_counter() - began)
            if image is not frame.image:
                faces = replace(faces, boxes=self._in_frame(faces.boxes), landmarks=faces.landmarks * self._squeeze)
            yield frame, faces

    def survivors(self) -> np.ndarray:
        """The boxes that the pre-network passed in the latest frame."""
        return self._in_frame(self._tracker.survivors)

    def _in_frame(self, boxes: np.ndarray) -> np.ndarray:
        return boxes * np.tile(self._squeeze, 2)
