"""From labelled images to the `pose` and `embedding` stages, picking up where an earlier run stopped."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ....detector.nn.model_file import Weights, load_model, save_model
from ...datasets.coco import LabelledImage
from ..digest import digest_of
from .chips import build_chips, collect_labels
from .embedding import EmbeddingFitting
from .fitting import Fitting
from .pose import PoseFitting
from .recipe import DescriptorRecipe, load_descriptor_recipe

_AFTER_DESCENT = {"dimensions", "levelled", "whitening"}  # keys that can change without training again


def train_descriptors(
    images: Sequence[LabelledImage], work: Path, seed: int, effort: float, recipe: DescriptorRecipe | None = None
) -> dict[str, Weights]:
    """The stages whose labels the images have. `work` keeps files that are each named after all that they depend on."""
    stages: dict[str, Weights] = {}
    for fitting, checkpoint in fittings(images, work, seed, effort, recipe or load_descriptor_recipe()):
        finished = checkpoint.with_suffix(f".{digest_of(fitting.step.model_dump())}.npz")
        if not finished.exists():
            save_model({fitting.STAGE: fitting.run(checkpoint)}, finished)
        stages |= load_model(finished)
    return stages


def fittings(
    images: Sequence[LabelledImage], work: Path, seed: int, effort: float, recipe: DescriptorRecipe
) -> Iterator[tuple[Fitting, Path]]:
    """Each network that has labels, ready to train, and where its checkpoint belongs."""
    for kind, step in ((PoseFitting, recipe.pose), (EmbeddingFitting, recipe.embedding)):
        if (labels := collect_labels(images, kind.STAGE)) is None:
            continue
        work.mkdir(parents=True, exist_ok=True)
        files = [images[number].path for number in labels.images]
        sizes = [(file.name, file.stat().st_size if file.exists() else 0) for file in files]
        chips_key = digest_of(sizes, labels.landmarks.tobytes(), step.crop.side, step.crop.span)
        chips = build_chips(images, labels, step.crop, work / f"{kind.STAGE}-{chips_key}.chips")
        descent = step.model_dump(exclude=_AFTER_DESCENT)
        key = digest_of(chips_key, labels.targets.tobytes(), labels.people.tobytes(), descent, seed, float(effort))
        yield kind(chips, labels, step, seed, effort), work / f"{kind.STAGE}-{key}.pt"
