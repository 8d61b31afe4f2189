"""Track files. `docs/formats.md` describes them."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import FileIO
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...detector.faces import Faces
from ..sources.frame import Frame
from .output import Output, by_ending, writing

_LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
_COLUMNS = ("frame", "time", "id", "x1", "y1", "x2", "y2", "score", *(f"{n}_{a}" for n in _LANDMARKS for a in "xy"))


def _records(faces: Faces) -> Iterator[dict[str, Any]]:
    for face in faces:
        box, landmarks = _tenths(face.box), _tenths(face.landmarks)
        yield {"id": face.id, "box": box, "score": round(face.score, 3), "landmarks": landmarks}


def _tenths(pixels: np.ndarray) -> list[Any]:
    return pixels.astype(float).round(1).tolist()


def _row(*cells: object) -> str:
    return ",".join(map(str, cells)) + "\n"


def _json_line(frame: Frame, faces: Faces) -> str:
    return json.dumps({"frame": frame.index, "time": round(frame.time, 6), "faces": list(_records(faces))}) + "\n"


def _csv_rows(frame: Frame, faces: Faces) -> str:
    return "".join(
        _row(frame.index, f"{frame.time:.6f}", face["id"], *face["box"], face["score"], *chain(*face["landmarks"]))
        for face in _records(faces)
    )


def _mot_rows(frame: Frame, faces: Faces) -> str:
    """MOTChallenge counts frames from 1, and gives a box by its corner and size."""
    rows = []
    for face in _records(faces):
        x1, y1, x2, y2 = face["box"]
        size = round(x2 - x1, 1), round(y2 - y1, 1)
        rows.append(_row(frame.index + 1, face["id"], x1, y1, *size, face["score"], -1, -1, -1))
    return "".join(rows)


class _Format(NamedTuple):
    header: str
    lines: Callable[[Frame, Faces], str]


_FORMATS = {
    ".jsonl": _Format("", _json_line),
    ".csv": _Format(_row(*_COLUMNS), _csv_rows),
    ".txt": _Format("", _mot_rows),
}


class TrackWriter(Output):
    """Writes each frame at once and unbuffered, so that neither a reader nor a crash finds anything held back.

    With no path it writes JSON Lines to standard output.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._format = by_ending(path, _FORMATS, "tracks") if path else _FORMATS[".jsonl"]
        self._file: FileIO | None = None
        self._whole_bytes = 0

    def write(self, frame: Frame, faces: Faces) -> None:
        text = self._format.lines(frame, faces)
        with writing(self._path or "standard output"):
            if self._file is None:
                self._file = FileIO(self._path, "w") if self._path else FileIO(sys.stdout.fileno(), "w", closefd=False)
                text = self._format.header + text
            self._append(self._file, text.encode())

    def close(self) -> None:
        if self._file:
            with writing(self._path or "standard output"):
                self._file.close()

    def _append(self, file: FileIO, lines: bytes) -> None:
        try:
            written = 0
            while written < len(lines):
                written += file.write(lines[written:])
        except OSError:
            # A full disk can take half a line, which would make the file unparseable.
            if self._path:
                with suppress(OSError):
                    file.truncate(self._whole_bytes)
            raise
        self._whole_bytes += len(lines)
