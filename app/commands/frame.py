"""`facesieve frame`."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..settings import DetectorSettings, EncoderSettings, SourceSettings
from . import options
from .options import FILE

if TYPE_CHECKING:
    from ..framing.subjects import Follow

log = logging.getLogger(__name__)

_SHAPES = {"16:9": "1280x720", "9:16": "720x1280", "4:3": "960x720", "1:1": "720x720"}
_SIDES = range(16, 8193)


def _output_size(ctx: click.Context, param: click.Parameter, text: str) -> tuple[int, int]:
    if ":" in text and text not in _SHAPES:
        raise click.BadParameter(f"choose from {', '.join(_SHAPES)}, or give a size such as 1080x1350")
    width, height = options.SIZE.convert(_SHAPES.get(text, text), param, ctx)
    if width not in _SIDES or height not in _SIDES:
        raise click.BadParameter(f"each side must be from {_SIDES[0]} to {_SIDES[-1]} pixels")
    return width, height


def _subject(ctx: click.Context, param: click.Parameter, text: str) -> str | int:
    if not re.fullmatch(r"group|largest|[1-9][0-9]{0,8}", text):
        raise click.BadParameter(f"{text!r} is not group, largest, or an ID that `facesieve run` shows")
    return int(text) if text.isdigit() else text


@click.command(
    epilog=options.examples("frame --virtual-camera --no-show", "frame talk.mp4 --output-size 9:16 -o short.mp4")
)
@click.argument("name", metavar="[SOURCE]", required=False)
@click.option(
    "--follow",
    default="group",
    show_default=True,
    callback=_subject,
    metavar="WHO",
    help="group, largest, or an ID that `facesieve run` shows.",
)
@click.option(
    "--follow-face", type=FILE, metavar="PHOTO", help="Follow this person through cuts; --follow frames other shots."
)
@click.option(
    "--output-size",
    default="16:9",
    show_default=True,
    callback=_output_size,
    metavar="SIZE",
    help=f"WIDTHxHEIGHT, or {', '.join(_SHAPES)} with a shorter side of 720.",
)
@click.option("--output", "-o", type=FILE, help="Write the framed video (.mp4, .mov, .mkv) or image.")
@options.virtual_camera
@options.force
@options.show
@options.detector_options
@options.source_options
@options.encoder_options
def frame(
    name: str | None,
    follow: "Follow",
    follow_face: Path | None,
    output_size: tuple[int, int],
    output: Path | None,
    virtual_camera: bool,
    force: bool,
    show: bool,
    search: DetectorSettings,
    reading: SourceSettings,
    encoder: EncoderSettings,
) -> None:
    """Crop and zoom to keep people in view.

    It moves as a camera operator would. SOURCE is as for `facesieve run`, and by default the first real camera.
    """
    if follow_face and isinstance(follow, int):
        raise click.UsageError("--follow-face and an ID both name one person; with it, --follow is group or largest")

    from ..face_photo import embedding_in
    from ..framing.cropping import Framing
    from ..framing.subjects import SubjectSelector
    from ..outputs.media import media_writer, virtual_camera_if
    from ..outputs.overlay import paint_nothing
    from ..outputs.window import window_if_possible
    from ..pipeline import Pipeline
    from ..replay import can_be_read_twice
    from ..result import Step
    from ..tracking import Tracking
    from ..warm_up import warm_up
    from .first_pass import run_first_pass
    from .foreground import ForegroundRun

    with reading.open(name) as source:
        options.reserve([output], [source.path, follow_face, *search.files], force)
        tracker, subjects = search.tracker(people=bool(follow_face)), SubjectSelector(follow)
        wanted = embedding_in(follow_face, search) if follow_face else None
        outputs = virtual_camera_if(virtual_camera, source, paint_nothing)
        if output:
            outputs.append(media_writer(output, source, paint_nothing, encoder))

        if source.live:
            warm_up(tracker)
        tracking: Step = Tracking(tracker)
        framing, first_exit_code, began = Framing(output_size, subjects), 0, None
        if wanted is not None and output and can_be_read_twice(source):
            tracking, grouping, first_exit_code, began = run_first_pass(reading.open(name), Tracking(tracker))
            matching = grouping.matching(wanted)
            framing = Framing(output_size, subjects, lambda: matching)
        elif wanted is not None:
            framing = Framing(output_size, subjects, lambda: [tracker.find_person(wanted)])

        if show:
            outputs += window_if_possible(source, paint_nothing)
        if not outputs:
            raise click.UsageError("with no window, say where the result goes: --output FILE, or --virtual-camera")
        job = ForegroundRun(Pipeline(source, [tracking, framing], outputs))
        job.run()
    log.info(job.summary([output], since=began))
    if not subjects.anyone:
        log.warning("--follow %s matched nobody, so the view stayed wide", follow)
    elif follow_face and not subjects.any_match:
        log.warning("nobody matches %s, so others were framed; try a clearer or more recent photograph", follow_face)
    raise SystemExit(job.exit_code or first_exit_code)
