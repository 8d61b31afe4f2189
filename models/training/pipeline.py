"""From labelled folders to a model file, one stage after another, picking up where an earlier run stopped."""

import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...detector.nn.model_file import Model, Weights, load_model, save_model
from ...errors import ConfigError
from ..datasets.coco import LabelledImage, read_coco
from .fitting import Fitting
from .mining import calibrate, calibrate_prenetwork
from .pages import Pages, build_pages, is_held_out
from .polyvote import fit_polyvote
from .recipe import Recipe, Step, VoteStep

log = logging.getLogger("facesieve")


def train(folders: Sequence[Path], out: Path, work: Path, recipe: Recipe) -> None:
    """Write a model to `out`. `work` keeps the pages and checkpoints, each named after all that it depends on."""
    images = [image for folder in sorted(folders) for image in read_coco(folder)]
    try:
        work.mkdir(parents=True, exist_ok=True)
        key = _digest(recipe.seed, *map(_fingerprint, images))
        held_out, training = (
            build_pages(
                [image for image in images if is_held_out(image) == (name == "held-out")],
                work / f"{name}-{key}",
                np.random.default_rng([recipe.seed, number]),
            )
            for number, name in enumerate(("held-out", "training"))
        )
        save_model(train_stages(training, held_out, work, key, recipe), out)
    except OSError as error:
        raise ConfigError(f"cannot write {error.filename or work}: {error.strerror}") from error


def train_stages(training: Pages, held_out: Pages, work: Path, key: str, recipe: Recipe) -> dict[str, Weights]:
    """Train every step, and then tune every step. Tunings mine behind the first pass, so none waits for another."""
    first: dict[str, Weights] = {}
    for name, step in recipe.steps.items():
        files = _files(work, key, recipe, name)
        if not files.untuned.exists():
            if isinstance(step, VoteStep):
                stages = {name: fit_polyvote(training, first, recipe, name, step)}
            else:
                stages = Fitting(training, first, recipe, name).run(files.checkpoint)
            save_model(_calibrated(held_out, first, stages, recipe, name), files.untuned)
        first |= load_model(files.untuned)

    model: dict[str, Weights] = {}
    for name, step in recipe.steps.items():
        files = _files(work, key, recipe, name)
        if not files.finished.exists():
            if isinstance(step, Step) and step.tuning:
                stages = Fitting(training, first, recipe, name, files.checkpoint).run(files.tuning_checkpoint)
            else:  # its thresholds still change, behind stages that were tuned
                stages = dict(load_model(files.untuned))
            save_model(_calibrated(held_out, model, stages, recipe, name), files.finished)
        model |= load_model(files.finished)
    return model


class _Files(NamedTuple):
    checkpoint: Path
    untuned: Path
    tuning_checkpoint: Path
    finished: Path


def _files(work: Path, key: str, recipe: Recipe, name: str) -> _Files:
    chain = [recipe.steps[used].model_dump() for used in (*recipe.before(name), name)]
    tunings = [step.pop("tuning", 0) for step in chain]
    checkpoint = work / f"{name}-{_digest(key, recipe.model_dump(exclude={'steps', 'false_boxes'}), chain)}.pt"
    untuned = checkpoint.with_suffix(f".{recipe.false_boxes}.npz")
    tuning_checkpoint = checkpoint.with_suffix(f".tuned-{tunings[-1]}.pt")
    return _Files(checkpoint, untuned, tuning_checkpoint, untuned.with_suffix(f".{_digest(tunings)}.npz"))


def _calibrated(
    held_out: Pages, earlier: Model, stages: dict[str, Weights], recipe: Recipe, name: str
) -> dict[str, Weights]:
    if "prenetwork" in stages:
        stages = stages | {"prenetwork": calibrate_prenetwork(held_out, stages, recipe)}
    weights, recall = calibrate(held_out, {**earlier, **stages}, recipe, name)
    log.info("%s finds %.1f%% of the held-out faces", name, 100 * recall)
    return stages | {name: weights}


def _fingerprint(image: LabelledImage) -> str:
    labels = b"|".join(array.tobytes() for array in (image.boxes, image.landmarks, image.ignored))
    return f"{image.path.name} {image.path.stat().st_size if image.path.exists() else 0} {labels.hex()}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]
