"""Track files, written and read. `docs/formats.md` describes them."""

import base64
import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, ValidationError

from ..configs.validation import explain
from .defaults import CODE_PATTERN
from .errors import TrackFileError, reason
from .result import Result
from .signature import SIDE, signature_of

if TYPE_CHECKING:
    from .anonymize.masks import Mask

# Of a file of masks. Version 1 has no number, no ovals and no record of its footage.
MASKS_VERSION = 2
_LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
_COLUMNS = ("frame", "time", "id", "x1", "y1", "x2", "y2", "score", *(f"{n}_{a}" for n in _LANDMARKS for a in "xy"))
_ONE_OBJECT = "expected one whole JSON object on each line"
_Pixels = Annotated[float, Field(ge=-1e6, le=1e6)]


def _entries(result: Result) -> list[dict[str, Any]]:
    """The masks when anonymising, and else the faces. `Entry` must know every key of both."""
    if result.masks is None:
        return result.faces.to_dicts()
    return list(map(_mask_entry, result.masks))


def _mask_entry(mask: "Mask") -> dict[str, Any]:
    box = mask.pixel_box
    extras = {
        "oval": mask.slant is not None and [*box, round(mask.slant, 2)],
        "person": mask.person,
        "certain": mask.certain and bool(mask.person),
        "faint": mask.faint,
    }
    entry = {"id": mask.id, "box": box, "score": round(mask.score, 3), "landmarks": []}
    return entry | {key: value for key, value in extras.items() if value}


def _mask_keys(result: Result) -> dict[str, Any]:
    """They stand on every line, so that any part of a file is a whole file."""
    image = result.frame.image
    made_from = {"size": image.shape[1::-1], "signature": base64.b64encode(signature_of(image)).decode()}
    visible = {"visible": list(map(_mask_entry, result.lifted))} if result.lifted else {}
    return visible | {"version": MASKS_VERSION, "made_from": made_from}


def _row(*cells: object) -> str:
    return ",".join(map(str, cells)) + "\n"


def _json_line(result: Result) -> str:
    frame = result.frame
    line = {"frame": frame.index, "time": round(frame.time, 6), "faces": _entries(result)}
    return json.dumps(line | ({"shot": result.shot} if result.masks is None else _mask_keys(result))) + "\n"


def _csv_header(result: Result) -> str:
    person = () if result.faces.people is None else ("person",)
    pose = () if result.faces.poses is None else ("yaw", "pitch", "roll")
    return _row(*_COLUMNS, "shot", *person, *pose)


def _csv_rows(result: Result) -> str:
    frame, rows = result.frame, []
    for face in _entries(result):
        place = *face["box"], face["score"], *chain(*face["landmarks"])
        asked_for = *([face["person"]] if "person" in face else ()), *face.get("pose", ())
        rows.append(_row(frame.index, f"{frame.time:.6f}", face["id"], *place, result.shot, *asked_for))
    return "".join(rows)


def _mot_rows(result: Result) -> str:
    """MOTChallenge counts frames from 1, and gives a box by its corner and size."""
    rows = []
    for face in _entries(result):
        x1, y1, x2, y2 = face["box"]
        size = round(x2 - x1, 1), round(y2 - y1, 1)
        rows.append(_row(result.frame.index + 1, face["id"], x1, y1, *size, face["score"], -1, -1, -1))
    return "".join(rows)


class TrackFormat(NamedTuple):
    """`header` is given the first result."""

    lines: Callable[[Result], str]
    header: Callable[[Result], str] = lambda _: ""


TRACK_FORMATS = {
    ".jsonl": TrackFormat(_json_line),
    ".csv": TrackFormat(_csv_rows, _csv_header),
    ".txt": TrackFormat(_mot_rows),
}


class _Strict(BaseModel):
    # A misspelt key would leave a face unmasked.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Entry(_Strict):
    box: tuple[_Pixels, _Pixels, _Pixels, _Pixels]
    id: int = Field(default=0, ge=0, lt=2**31)
    score: float = Field(default=1, ge=0, le=1)
    landmarks: list[tuple[_Pixels, _Pixels]] = []
    oval: tuple[_Pixels, _Pixels, _Pixels, _Pixels, Annotated[float, Field(gt=-1, lt=1)]] | None = None
    person: int | Annotated[str, Field(pattern=f"^{CODE_PATTERN}$")] | None = None
    certain: bool = False
    faint: bool = False
    pose: tuple[float, float, float] | None = None
    until: int = 0


class MadeFrom(_Strict):
    size: tuple[Annotated[int, Field(gt=0)], Annotated[int, Field(gt=0)]]
    signature: Annotated[Base64Bytes, Field(min_length=SIDE**2, max_length=SIDE**2)]


class Line(_Strict):
    frame: int
    time: float
    faces: list[Entry]
    shot: int = 1
    visible: list[Entry] = []
    version: int = 1
    made_from: MadeFrom | None = None


def read_json_lines(path: Path) -> Iterator[Line]:
    """Each frame's line of a `.jsonl` file, which may have been edited by hand."""
    previous = None
    for number, row in enumerate(_rows(path), 1):
        if row.strip():
            try:
                previous = _checked(_parsed(row), previous)
            except ValueError as error:
                raise TrackFileError(f"{path}, line {number}: {error}") from None
            yield previous


def _rows(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except OSError as error:
        raise TrackFileError(f"cannot read {path}: {reason(error)}") from None
    except UnicodeError:
        raise TrackFileError(f"{path} is not UTF-8 text; save it as that") from None


def _parsed(row: str) -> Line:
    try:
        line = json.loads(row, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"{_ONE_OBJECT} ({error.msg} at column {error.pos + 1})") from None
    except RecursionError:
        line = None
    if not isinstance(line, dict):
        raise ValueError(_ONE_OBJECT)
    if isinstance(version := line.get("version"), int) and version > MASKS_VERSION:
        raise ValueError(f"version {version} is from a later release; upgrade facesieve")
    try:
        return Line.model_validate(line)
    except ValidationError as error:
        raise ValueError(explain(error, Line)) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep only the last, and so lose a box that was added beside another."""
    if len(unique := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is repeated; each mask needs an entry of its own, in the one list of faces")
    return unique


def _checked(line: Line, previous: Line | None) -> Line:
    if previous and (line.frame != previous.frame + 1 or line.time <= previous.time):
        raise ValueError(f"expected frame {previous.frame + 1}, at a later time; every frame needs one line, in order")
    for face in line.faces + line.visible:
        for key, (left, top, right, bottom, *_) in {"box": face.box, "oval": face.oval or face.box}.items():
            if left >= right or top >= bottom:
                raise ValueError(f"{key} {[left, top, right, bottom]} is not left, top, right, bottom")
        if 0 != face.until < line.frame:
            raise ValueError(f"until is the number of the last frame to mask, and {face.until} has passed")
    return line
