"""Writes a track file as the frames come."""

import errno
import sys
from contextlib import suppress
from io import FileIO
from pathlib import Path

from ..result import Result
from ..track_format import TRACK_FORMATS
from .output import Output, by_ending, writing


class TrackWriter(Output):
    """Writes each frame at once and unbuffered, so that neither a reader nor a crash finds anything held back.

    With no path it writes JSON Lines to standard output.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._format = by_ending(path, TRACK_FORMATS, "tracks") if path else TRACK_FORMATS[".jsonl"]
        self._file: FileIO | None = None
        self._whole_bytes = 0

    def write(self, result: Result) -> None:
        text = self._format.lines(result)
        with writing(self._path or "standard output"):
            if self._file is None:
                self._file = FileIO(self._path, "w") if self._path else FileIO(sys.stdout.fileno(), "w", closefd=False)
                text = self._format.header(result) + text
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
        except OSError as error:
            if sys.platform == "win32" and error.errno == errno.EINVAL and not self._path:
                raise BrokenPipeError from None  # as Windows reports it
            # A full disk can take half a line, which would make the file unparseable.
            if self._path:
                with suppress(OSError):
                    file.truncate(self._whole_bytes)
            raise
        self._whole_bytes += len(lines)
