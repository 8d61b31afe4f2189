"""Reads MOTChallenge labels."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from ...configs.validation import explain
from ...errors import DataError
from ...models.datasets.coco import Length, face_categories, read_label_text

# With ten columns, as in MOT15, the eighth is a position in the world.
_COLUMNS_WITH_A_CLASS = (8, 9)


class _Line(BaseModel):
    frame: int = Field(ge=1)
    id: int
    left: FiniteFloat
    top: FiniteFloat
    width: Length
    height: Length
    counts: FiniteFloat = 1
    category: int = 1


class LabelledFrame(NamedTuple):
    """Boxes are x1, y1, x2, y2."""

    ids: np.ndarray
    boxes: np.ndarray
    ignored: np.ndarray


UNLABELLED = LabelledFrame(np.empty(0, int), np.empty((0, 4)), np.empty((0, 4)))


def labels_beside(video: Path) -> Path:
    places = [video.with_suffix(".txt"), video.parent / "gt" / "gt.txt", video.parent / "gt.txt"]
    if not (found := next(filter(Path.is_file, places), None)):
        raise DataError(f"{video} has no labels; looked for {', '.join(map(str, places))}. Name them with --labels")
    return found


def read_mot(path: Path, categories: Collection[str] = ()) -> dict[int, LabelledFrame]:
    """The frames that have labels, by their index from 0. A 0 in the seventh column marks a region to ignore."""
    texts = enumerate(read_label_text(path).splitlines(), 1)
    lines = {number: line for number, text in texts if (line := _parse(text, f"{path}, line {number}"))}
    names = _class_names(path.with_name("labels.txt"), path)
    kinds = {line.category: names.get(line.category, str(line.category)) for line in lines.values() if line.counts}
    wanted = face_categories(path, set(kinds.values()), categories)

    faces: defaultdict[int, dict[int, list[float]]] = defaultdict(dict)
    ignored = defaultdict(list)
    for number, line in lines.items():
        box = [line.left, line.top, line.left + line.width, line.top + line.height]
        if not line.counts:
            ignored[line.frame].append(box)
        elif kinds[line.category] in wanted:
            if line.id < 0:
                raise DataError(f"{path}, line {number}: the box has no track ID; label tracks, not single shapes")
            if line.id in faces[line.frame]:
                raise DataError(f"{path}, line {number}: ID {line.id} is in frame {line.frame} twice")
            faces[line.frame][line.id] = box
    return {
        frame - 1: LabelledFrame(
            np.array([*faces[frame]], int),
            np.reshape([*faces[frame].values()], (-1, 4)),
            np.reshape(ignored[frame], (-1, 4)),
        )
        for frame in sorted({*faces, *ignored})
    }


def _parse(text: str, place: str) -> _Line | None:
    if not (text := text.partition("#")[0].strip(" \t,;")):
        return None
    # One separator to a line, so that a decimal comma is never taken for one.
    separator = next((mark for mark in ";\t," if mark in text), " +")
    cells = [cell.strip(' "') for cell in re.split(separator, text)]
    if not 6 <= len(cells) <= 10:
        raise DataError(f"{place}: expected frame,id,left,top,width,height and up to four more, got {text[:60]!r}")
    kept = cells[: 8 if len(cells) in _COLUMNS_WITH_A_CLASS else 7]
    try:
        return _Line.model_validate(dict(zip(_Line.model_fields, kept, strict=False)))
    except ValidationError as error:
        raise DataError(f"{place}: {explain(error, _Line)}") from None


def _class_names(path: Path, boxes: Path) -> dict[int, str]:
    """CVAT lists them in a file beside the boxes."""
    if path == boxes or not path.is_file():
        return {}
    return dict(enumerate(map(str.strip, read_label_text(path).splitlines()), 1))
