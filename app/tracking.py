"""The pipeline's tracking step, and the Python call that runs it alone."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..detector.faces import Faces
from .pipeline import Pipeline
from .result import Result
from .settings import DetectorSettings
from .sources.frame import Frame, with_square_pixels
from .sources.opening import SourceName, open_source
from .sources.source import Source

if TYPE_CHECKING:
    from ..detector.tracker import Tracker


def track(source: SourceName | Source | None = None, tracker: "Tracker | None" = None) -> Iterator[tuple[Frame, Faces]]:
    """Each frame of a source, with the faces in it. The source is closed when the loop ends.

    Args:
        source: whatever `open_source` takes, or what it returned.
        tracker: one with your own settings. It is reset first, so that no ID carries over from another source.

    Raises:
        SourceError: the source cannot be opened, or breaks off. In that case its frames come first.
    """
    with source if isinstance(source, Source) else open_source(source) as opened:
        for result in Pipeline(opened, [Tracking(tracker or DetectorSettings().tracker())]).results():
            yield result.frame, result.faces


def without_people(results: Iterator[Result]) -> Iterator[Result]:
    """A step for runs whose people are regrouped at the end, so that no output shows the numbers they had before."""
    return (replace(result, faces=replace(result.faces, people=None)) for result in results)


@dataclass(frozen=True)
class Tracking:
    """Adds the faces and the cuts. It searches on square pixels, and answers in the frame's own."""

    tracker: "Tracker"
    with_survivors: bool = False

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        self.tracker.reset()
        shot = 1
        for result in results:
            frame = result.frame
            image = with_square_pixels(frame.image, frame.pixel_aspect)
            began = time.perf_counter()
            faces = self.tracker.update(image, frame.time)
            seconds, cut = time.perf_counter() - began, self.tracker.cut
            survivors = self.tracker.survivors if self.with_survivors else None
            if image is not frame.image:
                scale = np.array([frame.image.shape[1] / image.shape[1], 1], np.float32)
                faces = replace(faces, boxes=faces.boxes * np.tile(scale, 2), landmarks=faces.landmarks * scale)
                survivors = None if survivors is None else survivors * np.tile(scale, 2)
            shot += cut
            yield replace(result, faces=faces, cut=cut, shot=shot, survivors=survivors, tracking_seconds=seconds)
