"""Finds the files of a batch, and gives each the name of its output."""

# Paths are text here, since to build a `Path` for each of a million files is slow.
# ruff: noqa: PTH110, PTH116, PTH118

import logging
import mimetypes
import os
import stat
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..errors import OutputError, SourceError, reason
from ..redaction import redact
from ..sources.still import IMAGE_FORMATS, is_still
from .summary import FAILED, IGNORED, SUMMARY, SummaryRow

log = logging.getLogger(__name__)

BOOKKEEPING = ".facesieve"

# In a folder, a video is known by its ending. FFmpeg would take nearly any file for one.
_VIDEO_ENDINGS = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".3gp", ".ogv", ".mxf", ".dv", ".gif"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".264", ".h264", ".265", ".h265", ".hevc", ".mjpeg", ".y4m"),
}
_PHOTO_ENDINGS = {".heic", ".heif", ".hif", ".avif", ".jfif", ".jpe", ".mpo", *IMAGE_FORMATS}
_WRITABLE_VIDEO_ENDINGS = {".mp4", ".m4v", ".mov", ".mkv"}


class FileStamp(NamedTuple):
    """What tells one version of a file from another without reading it."""

    size: int
    modified: int

    @classmethod
    def of(cls, status: os.stat_result) -> "FileStamp":
        return cls(status.st_size, status.st_mtime_ns)


class Item(NamedTuple):
    """A file to process. `name` is relative to the inputs' common folder, and `output` to the output folder."""

    source: str
    stamp: FileStamp
    still: bool
    name: str
    output: str = ""


class Plan:
    """The files in and under the inputs.

    Attributes:
        items: in order of name.
        left_out: what cannot be read, or is not media.
    """

    def __init__(self, inputs: Sequence[Path], out: Path, anonymize: bool) -> None:
        missing = {path: redact(str(path)) for path in inputs if not os.path.exists(path)}
        self.left_out = [SummaryRow(name, FAILED, note=f"cannot find {name}") for name in missing.values()]
        if not (inputs := [path for path in inputs if path not in missing]):
            raise SourceError(self.left_out[0].note)
        self._out = out.resolve()
        # A link to a file keeps its own name and place.
        places = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in inputs]
        if self._out in places:
            raise OutputError(f"{out} is an input; choose another folder for the outputs")
        try:
            root = Path(os.path.commonpath([place if place.is_dir() else place.parent for place in places]))
        except ValueError:
            raise SourceError("the inputs are on different drives; run a batch for each") from None

        # As they are spelt in messages, the longest first.
        folders = {
            os.path.join(folder, "") for folder in (root, out, out.absolute(), *(path.parent for path in missing))
        }
        self._folders = sorted((each for each in folders if Path(each).anchor not in ("", each)), key=len)[::-1]
        self._files: set[tuple[int, int]] = set()
        found = {item.name: item for place in places for item in self._named(place, root)}
        self.items = list(_with_outputs(sorted(found.values(), key=lambda item: item.name), anonymize))
        self.left_out = [line for line in dict.fromkeys(self.left_out) if line.name not in found]
        if not self.items and all(line.status == IGNORED for line in self.left_out):
            raise SourceError(f"there are no videos or images of a supported format in {', '.join(map(str, inputs))}")

    def is_input(self, status: os.stat_result) -> bool:
        return (status.st_dev, status.st_ino) in self._files

    def without_folders(self, row: SummaryRow) -> SummaryRow:
        """The output folder may be published, so its summary must not tell where anything lay on this machine."""
        if not row.note:
            return row
        name, note = row.name, row.note
        for folder in self._folders:
            name, note = name.removeprefix(folder), note.replace(folder, "./")
        return row._replace(name=name, note=note)

    def _named(self, place: Path, root: Path) -> Iterator[Item]:
        name = place.relative_to(root).as_posix()
        if place.is_dir():
            yield from self._folder(str(place), "" if place == root else f"{name}/")
        else:
            yield from self._file(str(place), name)

    def _folder(self, path: str, prefix: str) -> Iterator[Item]:
        try:
            entries = list(os.scandir(path))
        except OSError as error:
            self.left_out.append(SummaryRow(prefix, FAILED, note=f"cannot open {path}: {reason(error)}"))
            return
        for entry in entries:
            name = prefix + entry.name
            if entry.name.startswith("."):
                self.left_out.append(SummaryRow(name, IGNORED, note="hidden"))
            elif entry.is_dir(follow_symlinks=False):
                if Path(entry.path) != self._out:
                    yield from self._folder(entry.path, f"{name}/")
            elif (ending := _ending(name)) in _PHOTO_ENDINGS or ending in _VIDEO_ENDINGS:
                yield from self._file(entry.path, name)
            elif why := _why_pass_over(entry):
                self.left_out.append(SummaryRow(name, IGNORED, note=why))
            else:
                yield from self._file(entry.path, name)

    def _file(self, path: str, name: str) -> Iterator[Item]:
        try:
            status = os.stat(path)
        except OSError as error:
            self.left_out.append(SummaryRow(name, FAILED, note=f"cannot open {path}: {reason(error)}"))
            return
        if stat.S_ISREG(status.st_mode):
            self._files.add((status.st_dev, status.st_ino))
            yield Item(path, FileStamp.of(status), _is_still(path), name)
        else:
            self.left_out.append(SummaryRow(name, FAILED, note=f"cannot open {path}: it is not an ordinary file"))


def _is_still(path: str) -> bool:
    """The usual endings are taken at their word, so that a rerun need not open a million photographs."""
    if _ending(path) in IMAGE_FORMATS:
        return True
    try:
        return is_still(Path(path))
    except SourceError:  # a worker will say why
        return _ending(path) not in _VIDEO_ENDINGS


def _why_pass_over(entry: os.DirEntry[str]) -> str | None:
    """For a file whose ending is not that of a video or a photograph. A picture that is left out is also announced."""
    if not entry.is_file():
        return "a link that is not followed" if entry.is_symlink() else "not an ordinary file"
    try:
        if is_still(Path(entry.path)):
            return None
        if not (mimetypes.guess_type(entry.name)[0] or "").startswith("image/"):
            return "not an image, and not the ending of a video"
        why = f"{entry.path} is an image in a format that cannot be read"
    except SourceError as error:
        why = str(error)
    log.warning("Passed over: %s", why)
    return why


def _added_ending(item: Item, anonymize: bool) -> str:
    if not anonymize:
        return ".jsonl"
    if item.still:
        return "" if _ending(item.name) in IMAGE_FORMATS else ".jpg"
    return "" if _ending(item.name) in _WRITABLE_VIDEO_ENDINGS else ".mp4"


def _with_outputs(items: list[Item], anonymize: bool) -> Iterator[Item]:
    """Endings are added and never swapped. A name that is taken even so, on any kind of file system, gets a number."""
    folders = {item.name.rpartition("/")[0] for item in items}
    taken = {_folded(str(path)) for name in folders for path in (name, *PurePosixPath(name).parents)} | {SUMMARY}
    for item in items:
        added = _added_ending(item, anonymize)
        output, numbers = item.name + added, count(2)
        while _folded(output) in taken:
            stem, _, ending = (item.name + added).rpartition(".")
            output = f"{stem}.{next(numbers)}.{ending}"
        taken.add(_folded(output))
        yield item._replace(output=output)


def _ending(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
