"""From labelled folders to a model file, one stage after another, picking up where an earlier run stopped."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...detector.nn.model_file import Model, Weights, load_model, save_model
from ...errors import ConfigError
from ..datasets.coco import LabelledImage, read_coco
from .calibration import calibrate, calibrate_prenetwork
from .descriptors.pipeline import train_descriptors
from .descriptors.recipe import load_descriptor_recipe
from .digest import digest_of
from .fitting import Fitting
from .pages import Pages, build_pages, is_held_out
from .polyvote import fit_polyvote
from .recipe import Recipe, VoteStep

log = logging.getLogger("facesieve")


def train(folders: Sequence[Path], out: Path, work: Path, recipe: Recipe, start: Path | None = None) -> None:
    """Write a model to `out`. `work` keeps the pages and checkpoints, each named after all that it depends on.

    Args:
        start: a model that takes the place of the first pass, so that only the tuning is done. Its networks
            that the images have no labels for are kept.
    """
    first_pass = load_model(start) if start else None
    descriptor_recipe = load_descriptor_recipe(recipe.descriptors)
    images = [image for folder in sorted(folders) for image in read_coco(folder)]
    try:
        work.mkdir(parents=True, exist_ok=True)
        key = digest_of(recipe.seed, *map(_fingerprint, images))
        held_out, training = (
            build_pages(
                [image for image in images if is_held_out(image) == (name == "held-out")],
                work / f"{name}-{key}",
                np.random.default_rng([recipe.seed, number]),
            )
            for number, name in enumerate(("held-out", "training"))
        )
        if start:
            key = digest_of(key, start.read_bytes())
        detector = train_stages(training, held_out, work, key, recipe, first_pass)
        descriptors = train_descriptors(images, work, recipe.seed, recipe.effort, descriptor_recipe)
        save_model({**(first_pass or {}), **detector, **descriptors}, out)
    except OSError as error:
        raise ConfigError(f"cannot write {error.filename or work}: {error.strerror}") from error


def train_stages(
    training: Pages, held_out: Pages, work: Path, key: str, recipe: Recipe, start: Model | None = None
) -> dict[str, Weights]:
    """Train every step from random weights, unless `start` has them already, and then tune every step."""
    first = start or _one_pass(training, held_out, work, key, recipe, None)
    return _one_pass(training, held_out, work, key, recipe, first)


def _one_pass(
    training: Pages, held_out: Pages, work: Path, key: str, recipe: Recipe, first_pass: Model | None
) -> dict[str, Weights]:
    """Each step mines behind the steps that this pass has finished."""
    model: dict[str, Weights] = {}
    for name, step in recipe.steps.items():
        checkpoint = _checkpoint(work, key, recipe, name, is_tuning=first_pass is not None)
        finished = checkpoint.with_suffix(f".{recipe.false_boxes}.npz")
        if not finished.exists():
            if isinstance(step, VoteStep):
                if first_pass is None:
                    continue  # nothing mines behind it, and it has no tuning
                stages = {name: fit_polyvote(training, model, recipe, name, step)}
            elif first_pass is None or step.tuning or name not in first_pass:
                earlier = first_pass if first_pass and name in first_pass else None
                stages = Fitting(training, model, recipe, name, earlier).run(checkpoint)
            else:  # its thresholds still change, behind stages that were tuned
                stages = {each: first_pass[each] for each in _networks_of(name)}
            save_model(_calibrated(held_out, model, stages, recipe, name), finished)
        model |= load_model(finished)
    return model


def _networks_of(name: str) -> tuple[str, ...]:
    return ("prenetwork", name) if name == "context" else (name,)


def _checkpoint(work: Path, key: str, recipe: Recipe, name: str, is_tuning: bool) -> Path:
    unused = set() if is_tuning else {"tuning"}
    chain = [recipe.steps[used].model_dump(exclude=unused) for used in (*recipe.before(name), name)]
    settings = recipe.model_dump(exclude={"steps", "false_boxes", "descriptors"})
    return work / f"{name}-{digest_of(key, settings, chain, is_tuning)}.pt"


def _calibrated(
    held_out: Pages, earlier: Model, stages: dict[str, Weights], recipe: Recipe, name: str
) -> dict[str, Weights]:
    if "prenetwork" in stages:
        stages = stages | {"prenetwork": calibrate_prenetwork(held_out, stages, recipe)}
    weights, recall = calibrate(held_out, {**earlier, **stages}, recipe, name)
    log.info("%s finds %.1f%% of the held-out faces", name, 100 * recall)
    return stages | {name: weights}


def _fingerprint(image: LabelledImage) -> str:
    arrays = image.boxes, image.landmarks, image.ignored, image.scores, image.ignored_scores
    labels = b"|".join(array.tobytes() for array in arrays)
    return f"{image.path.name} {image.path.stat().st_size if image.path.exists() else 0} {labels.hex()}"
