"""The masks of a whole source, from a search or from a file, small enough to hold for hours of a crowd."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...detector.faces import Face
from ..errors import TrackFileError
from ..sources.frame import Frame
from ..track_format import Entry, read_json_lines
from .masks import Mask, head_mask

_SAME_TIME = 0.0011  # seconds; some containers round a time to a millisecond

# The fields of `Mask`, with a slant of NaN for a whole box, and then two more.
ROW = np.dtype(
    [
        ("id", "i4"),
        ("box", "f4", 4),
        ("score", "f4"),
        ("slant", "f4"),
        ("certain", "?"),
        ("person", "S6"),
        ("faint", "?"),
        ("lifted", "?"),
        ("nose", "f4", 2),  # NaN, unless the box is a face from `facesieve run`, and is yet to be grown to a head
    ]
)
_NO_NOSE = (math.nan, math.nan)


class FrameMasks(NamedTuple):
    """`size` and `signature` are those of the frame that was searched, if they were recorded."""

    time: float
    rows: np.ndarray
    size: tuple[int, int] | None = None
    signature: bytes | None = None

    def masks(self, frame: Frame, lifted: bool = False) -> tuple[Mask, ...]:
        """Those that are hidden, or those that were lifted, at this frame's size."""
        scale = np.tile(np.divide(frame.image.shape[1::-1], self.size), 2) if self.size else 1.0
        return tuple(_as_mask(row, scale, frame) for row in self.rows.tolist() if row[-2] == lifted)


@dataclass
class MaskTable:
    """`name` is fit for messages."""

    name: str
    frames: list[FrameMasks] = field(default_factory=list)

    def index_at(self, time: float) -> int | None:
        """Of the frame at that time."""
        first = bisect_left(self.frames, time - _SAME_TIME, key=lambda frame: frame.time)
        gaps = [abs(frame.time - time) for frame in self.frames[first : first + 3]]
        return first + gaps.index(min(gaps)) if gaps and min(gaps) <= _SAME_TIME else None

    def goes_on(self, index: int, end: float) -> bool:
        """Whether another frame follows that one before the time `end`."""
        return index + 1 < len(self.frames) and self.frames[index + 1].time < end - _SAME_TIME

    def people(self) -> set[str]:
        """The codes of those who can be left visible somewhere."""
        codes = {code for _, rows, *_ in self.frames for code in rows["person"][rows["certain"]].tolist()}
        return {code.decode() for code in codes if code}


def as_rows(masks: Iterable[Mask]) -> np.ndarray:
    return np.array([_as_row(mask) for mask in masks], ROW)


def read_masks(path: Path) -> MaskTable:
    """Reads the whole file at once, so that a mistake in it is found before anything is written."""
    table = MaskTable(str(path))
    lasting: list[Entry] = []
    for line in read_json_lines(path):
        lasting = [entry for entry in lasting if entry.until >= line.frame] + line.faces
        rows = np.array([*_rows_of(lasting, lifted=False), *_rows_of(line.visible, lifted=True)], ROW)
        made_from = (line.made_from.size, line.made_from.signature) if line.made_from else ()
        table.frames.append(FrameMasks(line.time, rows, *made_from))
    if not table.frames:
        raise TrackFileError(f"{path} is empty")
    return table


def _rows_of(entries: list[Entry], lifted: bool) -> Iterator[tuple]:
    for entry in entries:
        mask = Mask(entry.id, np.array(entry.box), entry.score)
        # A box that is not its oval's own has been edited, by someone who means all of it to be hidden.
        if entry.oval and entry.oval[:4] != entry.box:
            yield _as_row(mask)
        if entry.oval:
            mask = mask._replace(box=np.array(entry.oval[:4]), slant=entry.oval[4])
        person = entry.person if isinstance(entry.person, str) else ""
        nose = entry.landmarks[2] if len(entry.landmarks) == 5 else _NO_NOSE
        yield _as_row(mask._replace(certain=entry.certain, person=person, faint=entry.faint), lifted, nose)


def _as_row(mask: Mask, lifted: bool = False, nose: tuple[float, float] = _NO_NOSE) -> tuple:
    slant = math.nan if mask.slant is None else mask.slant
    return mask.id, mask.box, mask.score, slant, mask.certain, mask.person, mask.faint, lifted, nose


def _as_mask(row: tuple, scale: np.ndarray | float, frame: Frame) -> Mask:
    number, box, score, slant, certain, person, faint, _, nose = row
    box = np.array(box, float) * scale
    if not math.isnan(nose[0]):
        return head_mask(number, Face(box, score, np.tile(nose, (5, 1))), frame)._replace(slant=None)
    return Mask(number, box, score, None if math.isnan(slant) else round(slant, 2), certain, person.decode(), faint)
