"""`facesieve anonymize`."""

import logging
import math
import re
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from ...configs import PRESETS
from .. import defaults
from ..settings import DetectorSettings, EncoderSettings, SourceSettings
from . import options
from .options import FILE

if TYPE_CHECKING:
    from ..pipeline import Pipeline

log = logging.getLogger(__name__)

_SEARCH_OPTIONS = ("preset", "config", "min_face", "min_score")


def _codes(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> set[str]:
    words = " ".join(texts).replace(",", " ").lower().split()
    if any(word.isdigit() for word in words):
        raise click.BadParameter(
            "numbers are no longer taken, since one could name another person in another run. "
            "Run with --review FILE, and give the codes on that sheet"
        )
    if not all(re.fullmatch(defaults.CODE_PATTERN, word) for word in words):
        raise click.BadParameter(f"{','.join(texts)!r} is not a list of the review's codes, such as k3mf7a,pw94ce")
    return set(words)


@click.command(
    epilog=options.examples(
        "anonymize talk.mp4 -o public.mp4 --review sheet.jpg",
        "anonymize photo.jpg -o public.jpg --style fill",
    )
)
@click.argument("name", metavar="SOURCE")
@click.option("--output", "-o", type=FILE, help="Write the masked video (.mp4, .mov, .mkv) or image.")
@options.virtual_camera
@click.option("--show", is_flag=True, help="Show the result in a window, at the source's own speed.")
@click.option("--style", type=click.Choice(defaults.MASK_STYLES), default=defaults.MASK_STYLES[0], show_default=True)
@click.option("--shape", type=click.Choice(defaults.MASK_SHAPES), default=defaults.MASK_SHAPES[0], show_default=True)
@click.option(
    "--margin", type=click.FloatRange(0, 2), default=0, metavar="SHARE", help="Add this share of a mask on each side."
)
@click.option("--review", type=FILE, help="Write an image of the people and of the least certain moments.")
@click.option("--keep", multiple=True, callback=_codes, metavar="CODE,...", help="Leave these on the review visible.")
@click.option("--keep-face", multiple=True, type=FILE, metavar="PHOTO", help="Leave this person visible.")
@click.option("--hide-face", multiple=True, type=FILE, metavar="PHOTO", help="Uncover all who are surely someone else.")
@click.option(
    "--delay",
    type=click.FloatRange(0, 1),
    default=defaults.LIVE_DELAY,
    show_default=True,
    metavar="SECONDS",
    help="Hold a live source back, to mask newcomers from their first frame.",
)
@click.option("--tracks", type=FILE, help="Write what was masked, as .jsonl.")
@click.option("--from-tracks", type=FILE, help="Mask what an edited copy of that file says, and search for nothing.")
@options.force
@options.grouped(
    "search",
    DetectorSettings,
    preset=click.option("--preset", type=click.Choice(PRESETS), default=defaults.ANONYMIZE_PRESET, show_default=True),
    config=options.config,
    model=options.model,
    min_face=click.option(
        "--min-face", type=float, metavar="PIXELS", help=f"Narrowest face.  [default: {defaults.ANONYMIZE_MIN_FACE}]"
    ),
    min_score=click.option(
        "--min-score",
        type=float,
        metavar="0..1",
        help="Weakest face to mask.  "
        f"[default: {defaults.ANONYMIZE_MIN_SCORE}, or {defaults.ANONYMIZE_PHOTO_MIN_SCORE} in a photograph]",
    ),
    threads=click.option(
        "--threads",
        type=click.IntRange(min=1),
        default=2,
        show_default=True,
        metavar="N",
        help="Threads for the search.",
    ),
)
@options.source_options
@options.encoder_options
def anonymize(
    name: str,
    output: Path | None,
    virtual_camera: bool,
    show: bool,
    style: str,
    shape: str,
    margin: float,
    review: Path | None,
    keep: set[str],
    keep_face: tuple[Path, ...],
    hide_face: tuple[Path, ...],
    delay: float,
    tracks: Path | None,
    from_tracks: Path | None,
    force: bool,
    search: DetectorSettings,
    reading: SourceSettings,
    encoder: EncoderSettings,
) -> None:
    """Blur, pixelate or fill every head.

    SOURCE is a video, image, camera or stream. No detector finds every face: look at the result, and at --review,
    before you publish it.
    """
    began = time.perf_counter()
    _check_usage(click.get_current_context())

    from ..anonymize.choice import PeopleChoice
    from ..anonymize.face_probe import FaceProbe
    from ..anonymize.keep import VisibleTally
    from ..anonymize.mask_table import read_masks
    from ..anonymize.masking import Reshaping, masking_steps, masking_warnings, sensitive
    from ..anonymize.passes import is_too_large_to_hold, plan_from_table, plan_with_people
    from ..anonymize.review import ReviewSheet
    from ..anonymize.stored_masks import StoredMasks
    from ..anonymize.styles import STYLES
    from ..errors import TrackFileError
    from ..outputs.media import media_writer, virtual_camera_if
    from ..outputs.tracks import TrackWriter
    from ..outputs.window import window_if_possible
    from ..pipeline import Pipeline
    from ..replay import can_be_read_twice
    from .foreground import ForegroundRun

    paint, tally = STYLES[style], VisibleTally()
    with reading.open(name) as source:
        if source.live and from_tracks:
            raise click.UsageError(f"--from-tracks goes by an earlier run, and {source.name} is live")
        if (keep or keep_face or hide_face) and not can_be_read_twice(source):
            kind = "live" if source.live else "not on disk"
            raise click.UsageError(f"people are chosen in a file that is read twice, and {source.name} is {kind}")
        inputs = [source.path, from_tracks, *keep_face, *hide_face, *search.files]
        options.reserve([output, tracks, review], inputs, force)
        outputs = virtual_camera_if(virtual_camera, source, paint)
        if review:
            outputs.append(ReviewSheet(review, paint))
        if output:
            outputs.append(media_writer(output, source, paint, encoder))
        if tracks:
            outputs.append(TrackWriter(tracks))

        table = read_masks(from_tracks) if from_tracks else None
        choice = PeopleChoice(keep, keep_face, hide_face, search)
        wants_people = bool(choice or review or tracks)
        too_large = is_too_large_to_hold(source) and not (show or virtual_camera)
        if can_be_read_twice(source) and (table or wants_people or too_large):
            reopen = partial(reading.open, name)
            if table:
                steps = plan_from_table(reopen, table, search, choice, _run_first_pass).steps(source)
            else:
                steps = plan_with_people(reopen, search, source.still, wants_people, choice, _run_first_pass).steps(
                    source
                )
        elif table:
            steps = [StoredMasks(table, source, FaceProbe(search))]
        else:
            steps = masking_steps(source, sensitive(search, source.still).tracker(), delay)

        if show:
            outputs += window_if_possible(source, paint)
        pipeline = Pipeline(source, [*steps, Reshaping(shape == "box", margin), tally], outputs)
        job = ForegroundRun(pipeline)
        try:
            job.run()
        except TrackFileError:
            # The masks were another video's, so the frames written by now may show faces.
            if output and pipeline.frames:
                output.unlink()
            raise

    notes = [job.summary([output, tracks, review], since=None if source.live else began)]
    if tally.visible:
        notes.append(f"left {','.join(sorted(tally.visible))} visible")
    if output and source.sound.tracks and not source.sound.wanted:
        notes.append("sound dropped")
    log.info("; ".join(notes))
    for warning in masking_warnings(found_faces=bool(pipeline.ids or tally.visible), has_sound=source.sound.wanted):
        log.warning(warning)
    raise SystemExit(job.exit_code)


def _run_first_pass(pipeline: "Pipeline") -> None:
    from .foreground import ForegroundRun

    job = ForegroundRun(pipeline)
    job.run()
    if job.exit_code:
        log.info("%s: stopped in the first pass, before anything was written", pipeline.source.name)
        raise SystemExit(job.exit_code)


def _check_usage(ctx: click.Context) -> None:
    given = {name for name in ctx.params if ctx.get_parameter_source(name) != ParameterSource.DEFAULT}
    if not given & {"output", "virtual_camera", "show", "review", "tracks"}:
        raise click.UsageError("say where the result goes: --output FILE, or --virtual-camera")
    if "from_tracks" in given and (unused := [name for name in _SEARCH_OPTIONS if name in given]):
        raise click.UsageError(
            f"--from-tracks masks just what the file says; leave out --{unused[0].replace('_', '-')}"
        )
    if "tracks" in given and ctx.params["tracks"].suffix.lower() != ".jsonl":
        raise click.UsageError("--tracks must end in .jsonl here, since no other format records a frame with no mask")
    for name in ("margin", "delay"):
        if math.isnan(ctx.params[name]):
            raise click.UsageError(f"--{name} must be a number")
