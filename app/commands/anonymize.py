"""`facesieve anonymize`."""

import logging
import re
from pathlib import Path

import click
from click.core import ParameterSource

from ...configs import PRESETS
from .. import defaults
from ..settings import DetectorSettings, EncoderSettings, SourceSettings
from . import options
from .options import FILE

log = logging.getLogger(__name__)

_SEARCH_OPTIONS = ("keep", "preset", "config", "model", "min_face", "min_score")


def _ids(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> set[int]:
    words = " ".join(texts).replace(",", " ").split()
    if not all(re.fullmatch(r"[0-9]{1,9}", word) for word in words):
        raise click.BadParameter(f"{','.join(texts)!r} is not a list of IDs such as 2,5")
    return set(map(int, words))


@click.command(
    epilog=options.examples(
        "anonymize talk.mp4 -o public.mp4 --review sheet.jpg", "anonymize photo.jpg -o public.jpg --style fill"
    )
)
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
        help=f"Weakest face to mask.  [default: {defaults.ANONYMIZE_MIN_SCORE}]",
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
    review: Path | None,
    keep: set[int],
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
    _check_usage(click.get_current_context())

    from ..anonymize.keep import KeepVisible
    from ..anonymize.masking import masking_steps, masking_warnings, sensitive
    from ..anonymize.review import ReviewSheet
    from ..anonymize.stored_masks import StoredMasks
    from ..anonymize.styles import STYLES
    from ..errors import TrackFileError
    from ..outputs.media import media_writer, virtual_camera_if
    from ..outputs.tracks import TrackWriter
    from ..outputs.window import window_if_possible
    from ..pipeline import Pipeline
    from ..result import Step
    from .foreground import ForegroundRun

    paint, kept = STYLES[style], KeepVisible(keep)
    with reading.open(name) as source:
        if source.live and (keep or from_tracks):
            raise click.UsageError(f"--keep and --from-tracks go by an earlier run, and {source.name} is live")
        options.reserve([output, tracks, review], [source.path, from_tracks, *search.files], force)
        steps: list[Step] = (
            [StoredMasks(from_tracks, source)] if from_tracks else masking_steps(source, sensitive(search).tracker())
        )
        outputs = virtual_camera_if(virtual_camera, source, paint)
        if review:
            outputs.append(ReviewSheet(review, paint, keep))
        if output:
            outputs.append(media_writer(output, source, paint, encoder))
        if tracks:
            outputs.append(TrackWriter(tracks))
        if show:
            outputs += window_if_possible(source, paint)
        pipeline = Pipeline(source, [*steps, kept], outputs)
        job = ForegroundRun(pipeline)
        try:
            job.run()
        except TrackFileError:
            # The masks were another video's, so the frames written by now may show faces.
            if output and pipeline.frames:
                output.unlink()
            raise

    notes = [job.summary([output, tracks, review])]
    if kept.visible:
        notes.append(f"left {_listed(kept.visible)} visible")
    if output and source.sound.tracks and not source.sound.wanted:
        notes.append("sound dropped")
    log.info("; ".join(notes))
    for warning in masking_warnings(found_faces=bool(pipeline.ids or kept.visible), has_sound=source.sound.wanted):
        log.warning(warning)
    if strays := keep - kept.visible:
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
