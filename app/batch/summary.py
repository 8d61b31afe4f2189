"""What became of each file."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..terminal import table

SUMMARY = "summary.csv"
STATUSES = "done", "skipped", "check", "failed", "unfinished", "ignored"
DONE, SKIPPED, CHECK, FAILED, UNFINISHED, IGNORED = STATUSES


class SummaryRow(NamedTuple):
    name: str
    status: str
    output: str = ""
    frames: int | None = None
    tracks: int | None = None
    seconds: float | None = None
    note: str = ""


def write_summary(path: Path, lines: Iterable[SummaryRow]) -> None:
    # The byte-order mark tells Excel that it is UTF-8. The quotes keep a semicolon in a name from starting a cell.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(("file", *SummaryRow._fields[1:]))
        for line in sorted(lines, key=lambda line: line.name):
            # Led by `./`, a name is still a true path, and a spreadsheet takes it for no formula, number or date.
            writer.writerow(line._replace(name=f"./{line.name}", output=line.output and f"./{line.output}"))


def totals(lines: Sequence[SummaryRow]) -> str:
    files, frames, tracks = Counter[str](), Counter[str](), Counter[str]()
    for line in lines:
        files[line.status] += 1
        frames[line.status] += line.frames or 0
        tracks[line.status] += line.tracks or 0
    present = [each for each in STATUSES if each in files]
    rows = [(each, files[each], *((frames[each], tracks[each]) if frames[each] else (None, None))) for each in present]
    return table({"": "", "files": ",", "frames": ",", "tracks": ","}, rows)
