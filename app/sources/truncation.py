"""Tells a truncated file from a whole one, since FFmpeg reports the same end for both."""

from pathlib import Path
from uuid import UUID

from .container import Container

# What a writer that cannot go back to the header leaves there as an AVI's frame count.
_AVI_UNKNOWN_COUNT = 2**30
_ASF_FILE_PROPERTIES = UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


def promises_more(container: Container, path: Path | None) -> bool:
    """Whether the header tells of more than was read. A format with no index and no stated length cannot tell."""
    file, video = container.input, container.video
    length, slack = container.length or 0, max(0.25, float(2 / container.rate))
    last_entries = [stream.index_entries[-1] for stream in (video, *container.audio) if len(stream.index_entries)]
    if file.size and any(entry.pos + entry.size > file.size for entry in last_entries):
        return True
    match file.format.name:
        case "avi" if video.frames < _AVI_UNKNOWN_COUNT:
            # FFmpeg shortens the length of a truncated AVI to fit, but leaves its frame count.
            return video.frames * container.time_base - max(length, container.reached) > slack
        case "matroska,webm" if path and path.is_file() and _stated_matroska_size(path) > path.stat().st_size:
            return True
        case "matroska,webm" | "flv" if video.duration is None:
            # A stream has a length of its own here only when FFmpeg guessed it from the bit rate.
            return length - container.origin - container.reached > slack
        case "mxf":
            return length - container.reached > slack
        case "asf" if path and path.is_file():
            return _stated_asf_size(path) > path.stat().st_size
    return False


def _stated_asf_size(path: Path) -> int:
    """FFmpeg reads this too, but only to distrust the length."""
    _, properties = _split_header(path, _ASF_FILE_PROPERTIES)
    return int.from_bytes(properties[24:32], "little")


def _stated_matroska_size(path: Path) -> int:
    """The first set bit of the segment's size tells how many bytes that number has. All ones means unknown."""
    start, segment = _split_header(path, _MATROSKA_SEGMENT)
    width = 9 - int.from_bytes(segment[:1]).bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(segment[:width]) & unknown
    return 0 if size in (0, unknown) else start + width + size


def _split_header(path: Path, marker: bytes) -> tuple[int, bytes]:
    """Where `marker` ends, and the bytes that follow it."""
    with path.open("rb") as file:
        before, _, after = file.read(65_536).partition(marker)
    return len(before) + len(marker), after
