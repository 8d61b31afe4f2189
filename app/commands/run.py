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


@click.command(epilog=options.examples("run demo", "run talk.mp4 --no-show --people -o marked.mp4 --tracks faces.csv"))
@click.argument("name", metavar="[SOURCE]", required=False)
@click.option("--output", "-o", type=FILE, help="Write the marked-up video (.mp4, .mov, .mkv) or image.")
@click.option(
    "--tracks",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write the faces as .jsonl, .csv or MOTChallenge .txt; `-` streams JSON Lines.",
)
@click.option("--report", type=FILE, help="Write who was on screen and when, as .html or .csv.")
@click.option(
    "--crops",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write each person's best aligned faces into this folder.",
)
@click.option("--people", is_flag=True, help="Mark each face with a person number, which lasts through cuts.")
@click.option("--pose", is_flag=True, help="Mark each face with its yaw, pitch and roll.")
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
    crops: Path | None,
    people: bool,
    pose: bool,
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
    from ..replay import can_be_read_twice
    from ..report.crops import CropWriter, prepare_folder
    from ..report.writer import ReportWriter
    from ..result import Step
    from ..tracking import Tracking, without_people
    from ..warm_up import warm_up
    from .first_pass import run_first_pass
    from .foreground import ForegroundRun

    tracks_file = None if tracks == Path("-") else tracks
    files = [output, tracks_file, report]
    if (people or pose) and tracks and tracks.suffix.lower() == ".txt":
        log.warning("MOTChallenge has no column for a person or a pose; .jsonl and .csv have")
    with reading.open(name) as source:
        tells_apart = bool(people or crops or (report and search.can_tell_people_apart()))
        tracker = search.tracker(people=tells_apart, pose=pose)
        options.reserve([*files, *(prepare_folder(crops) if crops else ())], [source.path, *search.files], force)
        # Where no frame shows a person's number, the report and the crops can wait for the end to get theirs.
        regroup = (lambda: tracker.regroup().people) if tells_apart and not people else None
        tracker.keep_history = regroup is not None

        outputs: list[Output] = []
        if tracks:
            outputs.append(TrackWriter(tracks_file))
        if output:
            outputs.append(media_writer(output, source, paint_faces, encoder))
        if report:
            outputs.append(ReportWriter(report, source, regroup))
        if crops:
            outputs.append(CropWriter(crops, regroup))

        if source.live:
            warm_up(tracker)
        first_pass = None
        if people and outputs and can_be_read_twice(source):
            first_pass = run_first_pass(reading.open(name), Tracking(tracker, with_survivors=show))
        windows = window_if_possible(source, paint_faces) if show else []
        if name == "demo" and show and not (windows or outputs):
            files.append(video := _unused_demo_path())
            options.reserve([video], [], force=False)
            outputs.append(media_writer(video, source, paint_faces, encoder))
        steps: list[Step] = [first_pass.replay if first_pass else Tracking(tracker, with_survivors=bool(windows))]
        job = ForegroundRun(Pipeline(source, [*steps, without_people] if regroup else steps, outputs + windows))
        job.run()
    log.info(job.summary([*files, crops], since=first_pass.began if first_pass else None))
    raise SystemExit(job.exit_code or (first_pass.exit_code if first_pass else 0))


def _unused_demo_path() -> Path:
    """Where the demo leaves something to look at, when there is no window."""
    folder = Path.cwd() if os.access(".", os.W_OK) else Path(tempfile.mkdtemp(prefix="facesieve-"))
    names = chain(["facesieve-demo.mp4"], (f"facesieve-demo-{number}.mp4" for number in count(2)))
    return next(folder / name for name in names if not os.path.lexists(folder / name))
