"""`facesieve eval`."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...errors import DataError
from ..settings import DetectorSettings
from . import options
from .options import FILE, TIME

if TYPE_CHECKING:
    from ..evaluation.detection import DetectionScores
    from ..evaluation.tracking import TrackScores


@click.command(
    "eval", epilog=options.examples("eval export/valid --misses misses.jpg", "eval talk.mp4 --labels gt/gt.txt --json")
)
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--labels", type=FILE, help="A video's MOTChallenge labels.  [default: NAME.txt or gt/gt.txt beside it]")
@click.option("--category", "categories", multiple=True, metavar="NAME", help="A category of labels that are faces.")
@click.option(
    "--iou",
    type=click.FloatRange(0.05, 0.95),
    default=0.5,
    show_default=True,
    metavar="0..1",
    help="The overlap at which a box matches a label.",
)
@click.option("--end", type=TIME, help="Score a video only up to this time.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option("--plot", type=FILE, help="Draw recall against false alarms, as .png, .svg or .pdf.")
@click.option("--misses", type=FILE, help="Write an image of the worst misses and false alarms.")
@options.force
@options.detector_options
def evaluate(
    data: Path,
    labels: Path | None,
    categories: tuple[str, ...],
    iou: float,
    end: float | None,
    as_json: bool,
    plot: Path | None,
    misses: Path | None,
    force: bool,
    search: DetectorSettings,
) -> None:
    """Score the detector or the tracker on your own labels.

    DATA is a folder of images with COCO labels, a COCO .json file, or a video with MOTChallenge labels.
    """
    options.require_extra("eval", "pycocotools", "trackers")
    if not data.exists():
        raise DataError(f"cannot open {data}: there is no such file or folder")
    if data.suffix.lower() == ".zip":
        raise DataError(f"{data} is an archive; unpack it first")
    of_images = data.is_dir() or data.suffix.lower() == ".json"
    misplaced = {"labels": labels, "end": end} if of_images else {"plot": plot, "misses": misses}
    for name, value in misplaced.items():
        if value is not None:
            raise DataError(f"--{name} is for {'a video' if of_images else 'images'}, which {data} is not")
    scores = (
        _score_images(data, categories, iou, plot, misses, force, search)
        if of_images
        else _score_video(data, labels, categories, iou, end, search)
    )
    click.echo(json.dumps(asdict(scores), indent=2) if as_json else scores.as_text())


def _score_images(
    data: Path,
    categories: tuple[str, ...],
    iou: float,
    plot: Path | None,
    misses: Path | None,
    force: bool,
    search: DetectorSettings,
) -> "DetectionScores":
    from ...models.datasets.coco import read_coco
    from ..evaluation.detection import detect_all, draw_curve, score_detections
    from ..evaluation.matching import match
    from ..evaluation.misses import draw_misses
    from ..outputs.plot import PlotWriter

    if not (images := read_coco(data, categories)):
        raise DataError(f"{data} lists no images")
    options.reserve([plot, misses], [data, *(image.path for image in images)], force)
    plotter, sheet = (path and PlotWriter(path) for path in (plot, misses))
    config = search.detector().config
    lenient = replace(search, min_score=0).detector()  # the curve needs the weak boxes too
    matching = match(images, detect_all(images, lenient), iou)
    scores = score_detections(matching, config)
    if plotter:
        plotter.write(partial(draw_curve, str(data), matching, scores.as_set))
    if sheet:
        sheet.write(partial(draw_misses, images, matching, config.min_score))
    return scores


def _score_video(
    data: Path,
    labels: Path | None,
    categories: tuple[str, ...],
    iou: float,
    end: float | None,
    search: DetectorSettings,
) -> "TrackScores":
    from ..evaluation.mot import labels_beside, read_mot
    from ..evaluation.tracking import check_length, score_tracks, track_all
    from ..sources.opening import open_source

    with open_source(data, end=end) as source:
        labels = labels or labels_beside(data)
        truth = read_mot(labels, categories)
        found = track_all(source, search.tracker())
    check_length(labels, truth, source, len(found))
    return score_tracks(found, truth, iou)
