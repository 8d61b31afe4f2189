"""Writes the report as a table or a page."""

import csv
import io
import logging
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from ...detector.drawing import colour_of
from ..outputs.destinations import write_whole
from ..outputs.output import Output, SourceInfo, by_ending
from ..outputs.thumbnail import clock, thumbnail
from ..result import Result
from ..sources.sound import SoundPacket
from .appearances import Appearances, Person, Regroup, seconds_in
from .pictures import Picture, PictureChooser

log = logging.getLogger(__name__)

_TICKS = 6  # at most, and so spaced by the least of these seconds that will do, or by whole hours
_STEPS = (0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
_MOST_LISTED = 6  # intervals under a timeline; more are folded away
_COLUMNS = ("id", "first", "last", "seconds", "intervals", "thumbnail_time", "thumbnail")
_THUMBNAILS = PictureChooser(lambda frame, face: thumbnail(frame, face.box, 128, margin=1.6), count=1, jpeg_quality=85)
_PEOPLE_NOTE = "Someone who is seen poorly may be listed twice."
_TRACKS_NOTE = "Someone who leaves for more than a few seconds, or returns after a cut, is counted again."


class ReportWriter(Output):
    """Writes when it is closed, so a run that is cut short is reported as far as it went."""

    def __init__(self, path: Path, source: SourceInfo, regroup: Regroup | None = None) -> None:
        self._appearances = Appearances(_THUMBNAILS, regroup)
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
    people, text = seen.people(), io.StringIO()
    if not seen.has_people and (doubtful := sum(not person.counted for person in people)):
        log.info("brief and doubtful tracks left out of the table: %d. A report in .html shows them", doubtful)
        people = [person for person in people if person.counted]
    rows = csv.writer(text)
    rows.writerow([*_COLUMNS, "person", "counted"] if seen.has_people else _COLUMNS)
    for track, person in sorted(((track, each) for each in people for track in each.tracks), key=lambda row: row[0].id):
        spans, picture = track.intervals, track.pictures[0]
        times = (f"{time:.3f}" for time in (spans[0][0], spans[-1][1], seconds_in(spans)))
        intervals = " ".join(f"{start:.3f}-{end:.3f}" for start, end in spans)
        row = [track.id, *times, intervals, f"{picture.time:.3f}", _data_url(picture)]
        rows.writerow([*row, person.number, int(person.counted)] if seen.has_people else row)
    return text.getvalue()


def _page(seen: Appearances, source: SourceInfo, finished: bool) -> str:
    everyone = seen.people()
    people, doubtful = ([person for person in everyone if person.counted == counted] for counted in (True, False))
    summary = f"{len(people)} {'person' if len(people) == 1 else 'people'}"
    if not source.still:
        summary += f" from {clock(seen.start)} to {clock(seen.end)}"
    if not (finished or source.live):
        summary += ", where the run stopped early"
    return Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(source.path.name if source.path else source.name),
        summary=summary,
        note=_PEOPLE_NOTE if seen.has_people else _TRACKS_NOTE,
        kind="still" if source.still else "video",
        number="Person" if seen.has_people else "ID",
        ticks=_ticks(seen),
        people="\n".join(_row(person, seen) for person in people),
        doubtful="\n".join(_row(person, seen) for person in doubtful),
        doubtful_kind="faces" if seen.has_people else "tracks",
        doubtful_count=len(doubtful),
        doubtful_hidden="" if doubtful else " hidden",
    )


def _row(person: Person, seen: Appearances) -> str:
    intervals, picture = person.intervals, person.pictures[0]
    spans = [f"{clock(start)} to {clock(end)}" for start, end in intervals]
    bars = "".join(
        f'<i style="left:{_share(start - seen.start, seen)};width:{_share(end - start, seen)}" title="{span}"></i>'
        for (start, end), span in zip(intervals, spans, strict=True)
    )
    kind, number = ("Person", person.number) if seen.has_people else ("Track", person.tracks[0].id)
    caption = ", ".join(spans)
    if seen.has_people:
        caption += f" &middot; track{'s' * (len(person.tracks) > 1)} {', '.join(str(t.id) for t in person.tracks)}"
    caption = f"<small>{caption}</small>"
    if len(spans) > _MOST_LISTED:
        caption = f"<details><summary><small>{len(spans)} appearances</small></summary>{caption}</details>"
    blue, green, red = colour_of(number)
    seconds = seconds_in(intervals)
    return (
        f'<tr style="--ink:rgb({red},{green},{blue})">'
        f'<td><img src="{_data_url(picture)}" alt="{kind} {number or "?"}" title="At {clock(picture.time)}"></td>'
        f'<th scope="row">{number or "?"}</th>'
        f"<td>{clock(seconds)}<br><small>{_share(seconds, seen, 0)}</small></td>"
        f'<td><div class="line">{bars}</div>{caption}</td></tr>'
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


def _data_url(picture: Picture) -> str:
    return f"data:image/jpeg;base64,{b64encode(picture.jpeg).decode()}"
