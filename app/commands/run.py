"""`facesieve run`."""

import logging
from pathlib import Path
from typing import Any

import click

from . import options
from .options import FILE, arguments_for

log = logging.getLogger(__name__)


@click.command()
@click.argument("name", metavar="[SOURCE]", default="0")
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
def run(name: str, output: Path | None, tracks: Path | None, report: Path | None, **settings: Any) -> None:
    """Follow the faces in a camera, stream, video or image.

    SOURCE is a camera's number (0 by default) or device path, an RTSP or HTTP URL, a file, or `demo`.
    """
    from ...detector.tracker import Tracker
    from ..job import Job
    from ..outputs.media import media_writer
    from ..outputs.output import Output, check_destinations
    from ..outputs.overlay import draw_faces
    from ..outputs.tracks import TrackWriter
    from ..outputs.window import window_if_possible
    from ..report.writer import ReportWriter
    from ..sources.opening import open_source
    from ..tracking import Follower

    tracks_file = None if tracks == Path("-") else tracks
    files = [output, tracks_file, report]
    with open_source(name, **arguments_for(open_source, settings)) as source:
        check_destinations(files, [source.path, settings["config"], settings["model"]], settings["force"])
        outputs: list[Output] = []
        if tracks:
            outputs.append(TrackWriter(tracks_file))
        if output:
            outputs.append(media_writer(output, source, draw_faces, **arguments_for(media_writer, settings)))
        if report:
            outputs.append(ReportWriter(report, source))
        follow = Follower(Tracker(**arguments_for(Tracker, settings)))
        if settings["show"]:
            outputs += window_if_possible(source, draw_faces, follow)
        job = Job(source)
        job.run(follow(source), outputs)
    log.info(job.summary(files))
    raise SystemExit(job.exit_code)
