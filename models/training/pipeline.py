"""From labelled folders to a model file, one stage after another, picking up where an earlier run stopped."""

import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facesieve.errors import ConfigError
from facesieve.models import Weights, load_model, save_model
from facesieve.models.training.coco import LabelledImage, read_coco
from facesieve.models.training.fitting import Fitting
from facesieve.models.training.mining import calibrate, calibrate_prenetwork
from facesieve.models.training.pages import Pages, build_pages, is_held_out
from facesieve.models.training.polyvote import fit_polyvote
from facesieve.models.training.recipe import Recipe, VoteStep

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
    model: dict[str, Weights] = {}
    shared = recipe.model_dump(exclude={"steps", "false_boxes"})
    for name, step in recipe.steps.items():
        steps = [recipe.steps[used].model_dump() for used in (*recipe.before(name), name)]
        checkpoint = work / f"{name}-{_digest(key, shared, steps)}.pt"
        finished = checkpoint.with_suffix(f".{recipe.false_boxes}.npz")
        if not finished.exists():
            if isinstance(step, VoteStep):
                stages = {name: fit_polyvote(training, model, recipe, name, step)}
            else:
                stages = Fitting(training, model, recipe, name).run(checkpoint)
            if "prenetwork" in stages:
                stages["prenetwork"] = calibrate_prenetwork(held_out, stages, recipe)
            stages[name], recall = calibrate(held_out, model | stages, recipe, name)
            log.info("%s finds %.1f%% of the held-out faces", name, 100 * recall)
            save_model(stages, finished)
        model |= load_model(finished)
    return model


def _fingerprint(image: LabelledImage) -> str:
    labels = b"|".join(array.tobytes() for array in (image.boxes, image.landmarks, image.ignored))
    return f"{image.path.name} {image.path.stat().st_size if image.path.exists() else 0} {labels.hex()}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]
