"""Takes the masks from a track file that someone has corrected, in place of a search."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...detector.faces import Face
from ..errors import TrackFileError
from ..result import Result
from ..sources.frame import Frame
from ..sources.source import Source
from ..track_format import Entry, read_json_lines
from .masks import Mask, head_box, shows_in

_SAME_TIME = 0.0004  # seconds; no two frames are closer than a millisecond


class _Moment(NamedTuple):
    time: float
    boxes: list[Entry]


class StoredMasks:
    """Reads the whole file at once, so that a mistake in it is found before anything is written."""

    def __init__(self, path: Path, source: Source) -> None:
        self._path, self._source = path, source
        self._moments: list[_Moment] = []
        lasting: list[Entry] = []
        for line in read_json_lines(path):
            lasting = [box for box in lasting if box.until >= line.frame] + line.faces
            self._moments.append(_Moment(line.time, lasting))
        if not self._moments:
            raise TrackFileError(f"{path} is empty")

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        """Frames are matched by time, so that any part of the source can be rendered."""
        source, at = self._source, 0
        for result in results:
            frame = result.frame
            at = bisect_left(self._moments, frame.time - _SAME_TIME, key=lambda moment: moment.time)
            if at == len(self._moments) or self._moments[at].time > frame.time + _SAME_TIME:
                raise self._misfit(f"it has no line for the frame at {frame.time:.3f} s")
            masks = [_as_mask(box, frame) for box in self._moments[at].boxes]
            if not all(shows_in(mask.box, frame.image) for mask in masks):
                raise self._misfit(f"a box at {frame.time:.3f} s lies outside the picture")
            yield replace(result, masks=tuple(masks))
        if source.finished and any(moment.time < source.span.end - _SAME_TIME for moment in self._moments[at + 1 :]):
            raise self._misfit("it has more frames")

    def _misfit(self, why: str) -> TrackFileError:
        return TrackFileError(f"{self._path} does not fit {self._source.name}: {why}")


def _as_mask(entry: Entry, frame: Frame) -> Mask:
    box = np.array(entry.box)
    # `facesieve run` writes faces, with their landmarks, where this command writes heads.
    if len(entry.landmarks) == 5:
        box = head_box(Face(box, entry.score, np.array(entry.landmarks), entry.id), float(frame.pixel_aspect))
    return Mask(entry.id, box, entry.score)
