"""Track files, written and read. `docs/formats.md` describes them."""

import json
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..configs.validation import explain
from .errors import TrackFileError, reason
from .result import Result

_LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
_COLUMNS = ("frame", "time", "id", "x1", "y1", "x2", "y2", "score", *(f"{n}_{a}" for n in _LANDMARKS for a in "xy"))
_Pixels = Annotated[float, Field(ge=-1e6, le=1e6)]


def _entries(result: Result) -> list[dict[str, Any]]:
    """The masks when anonymising, and else the faces. `Entry` must know every key of both."""
    if result.masks is None:
        return result.faces.to_dicts()
    return [
        {"id": mask.id, "box": mask.pixel_box, "score": round(mask.score, 3), "landmarks": []} for mask in result.masks
    ]


def _row(*cells: object) -> str:
    return ",".join(map(str, cells)) + "\n"


def _json_line(result: Result) -> str:
    frame = result.frame
    return json.dumps({"frame": frame.index, "time": round(frame.time, 6), "faces": _entries(result)}) + "\n"


def _csv_rows(result: Result) -> str:
    frame = result.frame
    return "".join(
        _row(frame.index, f"{frame.time:.6f}", face["id"], *face["box"], face["score"], *chain(*face["landmarks"]))
        for face in _entries(result)
    )


def _mot_rows(result: Result) -> str:
    """MOTChallenge counts frames from 1, and gives a box by its corner and size."""
    rows = []
    for face in _entries(result):
        x1, y1, x2, y2 = face["box"]
        size = round(x2 - x1, 1), round(y2 - y1, 1)
        rows.append(_row(result.frame.index + 1, face["id"], x1, y1, *size, face["score"], -1, -1, -1))
    return "".join(rows)


class TrackFormat(NamedTuple):
    header: str
    lines: Callable[[Result], str]


TRACK_FORMATS = {
    ".jsonl": TrackFormat("", _json_line),
    ".csv": TrackFormat(_row(*_COLUMNS), _csv_rows),
    ".txt": TrackFormat("", _mot_rows),
}


class _Strict(BaseModel):
    # A misspelt key would leave a face unmasked.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Entry(_Strict):
    box: tuple[_Pixels, _Pixels, _Pixels, _Pixels]
    id: int = Field(default=0, ge=0, lt=2**31)
    score: float = Field(default=1, ge=0, le=1)
    landmarks: list[tuple[_Pixels, _Pixels]] = []
    person: int | None = None
    pose: tuple[float, float, float] | None = None
    until: int = 0


class Line(_Strict):
    frame: int
    time: float
    faces: list[Entry]


def read_json_lines(path: Path) -> Iterator[Line]:
    """Each frame's line of a `.jsonl` file, which may have been edited by hand."""
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise TrackFileError(f"cannot read {path}: {reason(error)}") from None
    except UnicodeError:
        raise TrackFileError(f"{path} is not UTF-8 text; save it as that") from None
    previous = None
    for number, row in enumerate(text.split("\n"), 1):
        if row.strip():
            try:
                previous = _checked(_parsed(row), previous)
            except ValueError as error:
                raise TrackFileError(f"{path}, line {number}: {error}") from None
            yield previous


def _parsed(row: str) -> Line:
    try:
        return Line.model_validate_json(row)
    except ValidationError as error:
        cause = explain(error, Line)
        is_object = error.errors()[0]["loc"]
        raise ValueError(cause if is_object else f"expected one whole JSON object on each line ({cause})") from None


def _checked(line: Line, previous: Line | None) -> Line:
    if previous and (line.frame != previous.frame + 1 or line.time <= previous.time):
        raise ValueError(f"expected frame {previous.frame + 1}, at a later time; every frame needs one line, in order")
    for face in line.faces:
        left, top, right, bottom = face.box
        if left >= right or top >= bottom:
            raise ValueError(f"box {list(face.box)} is not left, top, right, bottom")
        if 0 != face.until < line.frame:
            raise ValueError(f"until is the number of the last frame to mask, and {face.until} has passed")
    return line
