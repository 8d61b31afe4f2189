"""Writes the report as a table or a page."""

import csv
import io
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from ...detector.drawing import colour_of
from ..outputs.destinations import write_whole
from ..outputs.output import Output, SourceInfo, by_ending
from ..outputs.thumbnail import clock
from ..result import Result
from ..sources.sound import SoundPacket
from .appearances import Appearance, Appearances

_TICKS = 6  # at most, and so spaced by the least of these seconds that will do, or by whole hours
_STEPS = (0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)


class ReportWriter(Output):
    """Writes when it is closed, so a run that is cut short is reported as far as it went."""

    def __init__(self, path: Path, source: SourceInfo) -> None:
        self._appearances = Appearances()
        self._path, self._source = path, source
        self._finished = False
        self._render = by_ending(path, {".html": _page, ".htm": _page, ".csv": _table}, "a report")

    def write(self, result: Result) -> None:
        self._appearances.add(result.frame, result.faces)

    def end(self, finished: bool, sound: Sequence[SoundPacket]) -> None:
        self._finished = finished

    def close(self) -> None:
        if self._appearances.frames:
            # A file's name need not be valid Unicode.
            text = self._render(self._appearances, self._source, self._finished).encode(errors="replace")
            write_whole(self._path, text)


def _table(seen: Appearances, source: SourceInfo, finished: bool) -> str:
    text = io.StringIO()
    rows = csv.writer(text)
    rows.writerow(["id", "first", "last", "seconds", "intervals", "thumbnail_time", "thumbnail"])
    for track in seen.people():
        times = (f"{time:.3f}" for time in (track.intervals[0][0], track.intervals[-1][1], track.seconds))
        intervals = " ".join(f"{start:.3f}-{end:.3f}" for start, end in track.intervals)
        rows.writerow([track.id, *times, intervals, f"{track.portrait.time:.3f}", _data_url(track)])
    return text.getvalue()


def _page(seen: Appearances, source: SourceInfo, finished: bool) -> str:
    people, doubtful = seen.people(), seen.doubtful()
    summary = f"{len(people)} {'person' if len(people) == 1 else 'people'}"
    if not source.still:
        summary += f" from {clock(seen.start)} to {clock(seen.end)}"
    if not (finished or source.live):
        summary += ", where the run stopped early"
    return Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(source.path.name if source.path else source.name),
        summary=summary,
        kind="still" if source.still else "video",
        ticks=_ticks(seen),
        people="\n".join(_row(track, seen) for track in people),
        doubtful="\n".join(_row(track, seen) for track in doubtful),
        doubtful_count=len(doubtful),
        doubtful_hidden="" if doubtful else " hidden",
    )


def _row(track: Appearance, seen: Appearances) -> str:
    spans = [f"{clock(start)} to {clock(end)}" for start, end in track.intervals]
    bars = "".join(
        f'<i style="left:{_share(start - seen.start, seen)};width:{_share(end - start, seen)}" title="{span}"></i>'
        for (start, end), span in zip(track.intervals, spans, strict=True)
    )
    blue, green, red = colour_of(track.id)
    return (
        f'<tr style="--ink:rgb({red},{green},{blue})">'
        f'<td><img src="{_data_url(track)}" alt="Track {track.id}" title="At {clock(track.portrait.time)}"></td>'
        f'<th scope="row">{track.id}</th>'
        f"<td>{clock(track.seconds)}<br><small>{_share(track.seconds, seen, 0)}</small></td>"
        f'<td><div class="line">{bars}</div><small>{", ".join(spans)}</small></td></tr>'
    )


def _ticks(seen: Appearances) -> str:
    least = (seen.end - seen.start) / _TICKS
    step = next((step for step in _STEPS if step >= least), 3600 * (least // 3600 + 1))
    times = (number * step for number in range(int(seen.start // step), int(seen.end // step) + 1))
    return "".join(
        f'<span style="left:{_share(time - seen.start, seen)}">{clock(time).removesuffix(".0")}</span>'
        for time in times
        if seen.start <= time < seen.end - step / 2
    )


def _share(seconds: float, seen: Appearances, digits: int = 3) -> str:
    return f"{seconds / max(seen.end - seen.start, 1e-3):.{digits}%}"


def _data_url(track: Appearance) -> str:
    return f"data:image/jpeg;base64,{b64encode(track.portrait.jpeg).decode()}"
