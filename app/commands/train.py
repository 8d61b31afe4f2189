"""`facesieve train`"""

from pathlib import Path

import click

from . import options


@click.command(
    epilog=options.examples(
        "train photos --out trial.npz --effort 0.01", "train photos more-photos --out mine.npz --threads 4"
    )
)
@click.argument("data", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=options.FILE, metavar="MODEL", help="The model file to write.")
@click.option("--recipe", type=options.FILE, help="YAML file that overrides any part of the shipped recipe.")
@click.option("--start", type=options.FILE, metavar="MODEL", help="Tune this model, and skip the first pass.")
@click.option("--effort", type=float, help="Scale the length of training: 1 is the shipped model's, 0.01 a trial.")
@click.option("--seed", type=int, help="Seed of every random choice.  [default: 0]")
@click.option("--work", type=click.Path(path_type=Path), help="Folder for checkpoints.  [default: MODEL.work]")
@click.option("--threads", type=click.IntRange(min=1), default=1, show_default=True, help="Threads for PyTorch.")
@options.force
def train(
    data: tuple[Path, ...],
    out: Path,
    recipe: Path | None,
    start: Path | None,
    effort: float | None,
    seed: int | None,
    work: Path | None,
    threads: int,
    force: bool,
) -> None:
    """Train a model on DATA, folders of images with COCO labels.

    Run the same command again to resume.
    """
    options.require_extra("train", "torch", "sklearn")
    import torch

    from ...models.training import pipeline
    from ...models.training.recipe import load_recipe
    from ..outputs.destinations import check_destinations

    check_destinations([out], [recipe, start], force)
    torch.set_num_threads(threads)
    pipeline.train(data, out, work or out.with_suffix(".work"), load_recipe(recipe, effort=effort, seed=seed), start)
    click.echo(f"Wrote {out}. Try it with: facesieve run demo --model {out}", err=True)
