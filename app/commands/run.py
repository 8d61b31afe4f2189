"""`facesieve run`."""

import logging
import os
import tempfile
from itertools import chain, count
from pathlib import Path

import click

from ..settings import DetectorSettings, EncoderSettings, SourceSettings
from . import options
from .options import FILE

log = logging.getLogger(__name__)


@click.command(epilog=options.examples("run demo", "run talk.mp4 --no-show -o marked.mp4 --tracks faces.csv"))
@click.argument("name", metavar="[SOURCE]", required=False)
@click.option("--output", "-o", type=FILE, help="Write the marked-up video (.mp4, .mov, .mkv) or image.")
@click.option(
    "--tracks",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write the faces as .jsonl, .csv or MOTChallenge .txt; `-` streams JSON Lines.",
)
@click.option("--report", type=FILE, help="Write who was on screen and when, as .html or .csv.")
@options.force
@options.show
@options.detector_options
@options.source_options
@options.encoder_options
def run(
    name: str | None,
    output: Path | None,
    tracks: Path | None,
    report: Path | None,
    force: bool,
    show: bool,
    search: DetectorSettings,
    reading: SourceSettings,
    encoder: EncoderSettings,
) -> None:
    """Follow the faces in a camera, stream, video or image.

    SOURCE is a camera's number or device path, an RTSP or HTTP URL, a file, or `demo`. By default it is the first
    real camera.
    """
    from ..outputs.media import media_writer
    from ..outputs.output import Output
    from ..outputs.overlay import paint_faces
    from ..outputs.tracks import TrackWriter
    from ..outputs.window import window_if_possible
    from ..pipeline import Pipeline
    from ..report.writer import ReportWriter
    from ..tracking import Tracking
    from .foreground import ForegroundRun

    tracks_file = None if tracks == Path("-") else tracks
    files = [output, tracks_file, report]
    with reading.open(name) as source:
        options.reserve(files, [source.path, *search.files], force)
        outputs: list[Output] = []
        if tracks:
            outputs.append(TrackWriter(tracks_file))
        if output:
            outputs.append(media_writer(output, source, paint_faces, encoder))
        if report:
            outputs.append(ReportWriter(report, source))
        tracker = search.tracker()
        windows = window_if_possible(source, paint_faces) if show else []
        if name == "demo" and show and not (windows or outputs):
            files.append(video := _unused_demo_path())
            options.reserve([video], [], force=False)
            outputs.append(media_writer(video, source, paint_faces, encoder))
        job = ForegroundRun(Pipeline(source, [Tracking(tracker, with_survivors=bool(windows))], outputs + windows))
        job.run()
    log.info(job.summary(files))
    raise SystemExit(job.exit_code)


def _unused_demo_path() -> Path:
    """Where the demo leaves something to look at, when there is no window."""
    folder = Path.cwd() if os.access(".", os.W_OK) else Path(tempfile.mkdtemp(prefix="facesieve-"))
    names = chain(["facesieve-demo.mp4"], (f"facesieve-demo-{number}.mp4" for number in count(2)))
    return next(folder / name for name in names if not os.path.lexists(folder / name))
