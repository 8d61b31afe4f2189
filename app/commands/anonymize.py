"""`facesieve anonymize`."""

import logging
import re
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ...configs import PRESETS
from .. import defaults
from . import options
from .options import FILE, arguments_for

log = logging.getLogger(__name__)

_SEARCH_OPTIONS = ("keep", "preset", "config", "model", "min_face", "min_score")


def _ids(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> set[int]:
    words = " ".join(texts).replace(",", " ").split()
    if not all(re.fullmatch(r"[0-9]{1,9}", word) for word in words):
        raise click.BadParameter(f"{','.join(texts)!r} is not a list of IDs such as 2,5")
    return set(map(int, words))


@click.command()
@click.argument("name", metavar="SOURCE")
@click.option("--output", "-o", type=FILE, help="Write the masked video (.mp4, .mov, .mkv) or image.")
@options.virtual_camera
@click.option("--show", is_flag=True, help="Show the result in a window, at the source's own speed.")
@click.option("--style", type=click.Choice(defaults.MASK_STYLES), default=defaults.MASK_STYLES[0], show_default=True)
@click.option("--review", type=FILE, help="Write an image of every track and of the least certain moments.")
@click.option("--keep", multiple=True, callback=_ids, metavar="ID,...", help="Leave these on the review sheet visible.")
@click.option("--tracks", type=FILE, help="Write what was masked, as .jsonl.")
@click.option("--from-tracks", type=FILE, help="Mask what an edited copy of that file says, and search for nothing.")
@options.force
@click.option("--preset", type=click.Choice(PRESETS), default=defaults.ANONYMIZE_PRESET, show_default=True)
@options.config
@options.model
@click.option(
    "--min-face", type=float, metavar="PIXELS", help=f"Narrowest face.  [default: {defaults.ANONYMIZE_MIN_FACE}]"
)
@click.option(
    "--min-score", type=float, metavar="0..1", help=f"Weakest face to mask.  [default: {defaults.ANONYMIZE_MIN_SCORE}]"
)
@click.option(
    "--threads", type=click.IntRange(min=1), default=2, show_default=True, metavar="N", help="Threads for the search."
)
@options.source_options
@options.encoder_options
def anonymize(
    name: str,
    output: Path | None,
    review: Path | None,
    keep: set[int],
    tracks: Path | None,
    from_tracks: Path | None,
    **settings: Any,
) -> None:
    """Blur, pixelate or fill every head in a video, image, camera or stream.

    No detector finds every face: look at the result, and at --review, before you publish it.
    """
    _check_usage(click.get_current_context())

    from ..anonymize.choice import Choice
    from ..anonymize.corrections import Corrections, TrackFileError
    from ..anonymize.pipeline import find_masks, sensitive_tracker
    from ..anonymize.review import Review
    from ..anonymize.styles import STYLES
    from ..job import Job
    from ..outputs.media import media_writer, virtual_camera_if
    from ..outputs.output import check_destinations
    from ..outputs.tracks import TrackWriter
    from ..outputs.window import window_if_possible
    from ..sources.opening import open_source

    paint = STYLES[settings["style"]]
    with open_source(name, **arguments_for(open_source, settings)) as source:
        if source.live and (keep or from_tracks):
            raise click.UsageError(f"--keep and --from-tracks go by an earlier run, and {source.name} is live")
        inputs = [source.path, from_tracks, settings["config"], settings["model"]]
        check_destinations([output, tracks, review], inputs, settings["force"])
        if from_tracks:
            found = Corrections(from_tracks)(source)
        else:
            found = find_masks(source, sensitive_tracker(**arguments_for(sensitive_tracker, settings)))
        sheet = Review(review, paint, keep) if review else None
        outputs = virtual_camera_if(settings["virtual_camera"], source, paint)
        if output:
            outputs.append(media_writer(output, source, paint, **arguments_for(media_writer, settings)))
        if tracks:
            outputs.append(TrackWriter(tracks))
        if settings["show"]:
            outputs += window_if_possible(source, paint)
        job, choose = Job(source), Choice(keep, sheet)
        try:
            job.run(choose(found), outputs)
        except TrackFileError:
            # The masks were another video's, so the frames written by now may show faces.
            if output and job.frames:
                output.unlink()
            raise
        finally:
            if sheet:
                sheet.save()

    notes = [job.summary([output, tracks, review])]
    if choose.visible:
        notes.append(f"left {_listed(choose.visible)} visible")
    if output and source.sound.tracks:
        notes.append("sound kept, voices unchanged (--mute drops it)" if source.sound.wanted else "sound dropped")
    log.info("; ".join(notes))
    if not (job.ids or choose.visible):
        log.warning("no face was found, so nothing is masked")
    if strays := keep - choose.visible:
        log.warning("--keep %s matched nobody; IDs hold only for the same file and settings", _listed(strays))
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


def _listed(ids: set[int]) -> str:
    return ",".join(map(str, sorted(ids)))
