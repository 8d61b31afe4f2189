"""Takes the masks from a track file that someone has corrected, in place of a search."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...detector.faces import Face
from ...errors import FacesieveError
from ..errors import reason
from ..sources.frame import Frame
from ..sources.source import Source
from .masks import Mask, head_of, shows_in

_SAME_TIME = 0.0004  # seconds; no two frames are closer than a millisecond
_Pixels = Annotated[float, Field(ge=-1e6, le=1e6)]


class TrackFileError(FacesieveError):
    """A track file is unreadable, or was not made from this source."""


class _Entry(BaseModel):
    # A misspelt key would leave a face unmasked.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Box(_Entry):
    box: tuple[_Pixels, _Pixels, _Pixels, _Pixels]
    id: int = Field(default=0, ge=0, lt=2**31)
    score: float = Field(default=1, ge=0, le=1)
    landmarks: list[tuple[_Pixels, _Pixels]] = []
    until: int = 0


class _Line(_Entry):
    frame: int
    time: float
    faces: list[_Box]


class _Moment(NamedTuple):
    time: float
    boxes: list[_Box]


class Corrections:
    """Reads the whole file at once, so that a mistake in it is found before anything is written."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._moments: list[_Moment] = []
        lasting: list[_Box] = []
        for line in self._lines():
            lasting = [box for box in lasting if box.until >= line.frame] + line.faces
            self._moments.append(_Moment(line.time, lasting))
        if not self._moments:
            raise TrackFileError(f"{path} is empty")

    def __call__(self, source: Source) -> Iterator[tuple[Frame, list[Mask]]]:
        """Frames are matched by time, so that any part of the source can be rendered."""
        at = 0
        for frame in source:
            at = bisect_left(self._moments, frame.time - _SAME_TIME, key=lambda moment: moment.time)
            if at == len(self._moments) or self._moments[at].time > frame.time + _SAME_TIME:
                raise self._misfit(source, f"it has no line for the frame at {frame.time:.3f} s")
            masks = [_as_mask(box, frame) for box in self._moments[at].boxes]
            if not all(shows_in(mask.box, frame.image) for mask in masks):
                raise self._misfit(source, f"a box at {frame.time:.3f} s lies outside the picture")
            yield frame, masks
        if source.finished and any(moment.time < source.span.end - _SAME_TIME for moment in self._moments[at + 1 :]):
            raise self._misfit(source, "it has more frames")

    def _misfit(self, source: Source, why: str) -> TrackFileError:
        return TrackFileError(f"{self._path} does not fit {source.name}: {why}")

    def _lines(self) -> Iterator[_Line]:
        try:
            text = self._path.read_text("utf-8-sig")
        except OSError as error:
            raise TrackFileError(f"cannot read {self._path}: {reason(error)}") from None
        except UnicodeError:
            raise TrackFileError(f"{self._path} is not UTF-8 text; save it as that") from None
        previous = None
        for number, row in enumerate(text.split("\n"), 1):
            if row.strip():
                try:
                    previous = _checked(_Line.model_validate_json(row), previous)
                except ValueError as error:
                    raise TrackFileError(f"{self._path}, line {number}: {_explain(error)}") from None
                yield previous


def _checked(line: _Line, previous: _Line | None) -> _Line:
    if previous and (line.frame != previous.frame + 1 or line.time <= previous.time):
        raise ValueError(f"expected frame {previous.frame + 1}, at a later time; every frame needs one line, in order")
    for face in line.faces:
        if face.box[0] >= face.box[2] or face.box[1] >= face.box[3]:
            raise ValueError(f"box {list(face.box)} is not left, top, right, bottom")
        if 0 != face.until < line.frame:
            raise ValueError(f"until is the number of the last frame to mask, and {face.until} has passed")
    return line


def _explain(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    if not fault["loc"]:
        return f"expected one whole JSON object on each line ({fault['msg'].replace('line 1 ', '')})"
    key = ".".join(map(str, fault["loc"]))
    return f"unknown key {key!r}" if fault["type"] == "extra_forbidden" else f"{key}: {fault['msg'].lower()}"


def _as_mask(entry: _Box, frame: Frame) -> Mask:
    box = np.array(entry.box)
    # `facesieve run` writes faces, with their landmarks, where this command writes heads.
    if len(entry.landmarks) == 5:
        box = head_of(Face(box, entry.score, np.array(entry.landmarks), entry.id), float(frame.pixel_aspect))
    return Mask(entry.id, box, entry.score)
