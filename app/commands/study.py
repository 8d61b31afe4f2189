"""`facesieve study`"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

import click

from ..errors import OutputError
from . import options

_WINDOWS, _QUICK_WINDOWS = 7000, 1000
_SECOND_SET_WINDOWS, _QUICK_SECOND_SET_WINDOWS = 100_000, 10_000

_study_options = options.combine(
    click.argument("data", nargs=-1, required=True, type=click.Path(path_type=Path)),
    click.option(
        "--out",
        required=True,
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="Folder for the plots, the table and the measurements.",
    ),
    click.option("--quick", is_flag=True, help="A small trial that takes under a minute."),
    click.option(
        "--windows",
        type=click.IntRange(min=20),
        metavar="N",
        help=f"Faces, and non-faces, in each of the three sets.  [default: {_WINDOWS}; quick: {_QUICK_WINDOWS}]",
    ),
    click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Seed of every random choice."),
    options.force,
)


@click.group(epilog=options.examples("study vmse photos --out results --quick", "study polyvote photos --out results"))
def study() -> None:
    """Repeat the experiments of the two papers.

    DATA is one or more folders of images with COCO labels.
    """


@study.command(
    short_help="Test whether the VMSE cost widens a perceptron's margin.",
    epilog=options.examples(
        "study vmse photos --out results --quick", "study vmse photos --out results --also-test others"
    ),
)
@_study_options
@click.option("--also-test", type=click.Path(path_type=Path), metavar="FOLDER", help="A second test set, as COCO.")
@click.option(
    "--threads",
    type=click.IntRange(min=1),
    default=os.cpu_count() or 1,
    metavar="N",
    help="Networks to train at once.  [default: one for each core]",
)
def vmse(
    data: tuple[Path, ...],
    out: Path,
    quick: bool,
    windows: int | None,
    seed: int,
    force: bool,
    also_test: Path | None,
    threads: int,
) -> None:
    """Does penalising the variance of the squared error widen a perceptron's margin?"""
    _check(out, "vmse", force)
    import numpy as np

    from ...models.studies import vmse
    from ...models.studies.windows import cut_scan, cut_sets

    sampled = _QUICK_SECOND_SET_WINDOWS if quick else _SECOND_SET_WINDOWS
    other = cut_scan(also_test, sampled, np.random.default_rng(seed)) if also_test else None
    sets = cut_sets(data, _set_size(windows, quick), np.random.default_rng(seed))
    seeds, patience = (5, 50) if quick else (50, 200)
    _write(out, "vmse", vmse, partial(vmse.measure, sets, other, range(seed, seed + seeds), patience, threads))


@study.command(
    short_help="Test a majority vote of polynomial classifiers.",
    epilog=options.examples(
        "study polyvote photos --out results --quick", "study polyvote photos --out results --seed 1"
    ),
)
@_study_options
def polyvote(data: tuple[Path, ...], out: Path, quick: bool, windows: int | None, seed: int, force: bool) -> None:
    """How far does a majority vote lift polynomial classifiers with random exponents?"""
    _check(out, "polyvote", force)
    import numpy as np

    from ...models.studies import polyvote
    from ...models.studies.windows import cut_sets

    rng = np.random.default_rng(seed)
    sets = cut_sets(data, _set_size(windows, quick), rng)
    _write(out, "polyvote", polyvote, partial(polyvote.measure, sets, polyvote.QUICK if quick else polyvote.FULL, rng))


def _set_size(windows: int | None, quick: bool) -> int:
    return windows or (_QUICK_WINDOWS if quick else _WINDOWS)


def _check(out: Path, name: str, force: bool) -> None:
    options.require_extra("train", "scipy", "sklearn")
    if not force and (earlier := min(out.glob(f"{name}[.-]*"), default=None)):
        raise OutputError(f"{earlier} exists; pass --force to replace it")


def _write(out: Path, name: str, module: ModuleType, measure: Callable[[], dict]) -> None:
    """The folder is tried before the long work, and files move in only once all are whole."""
    import numpy as np

    from ..outputs.output import writing

    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as temporary:
            folder, runs = Path(temporary), measure()
            np.savez_compressed(folder / f"{name}.npz", allow_pickle=False, **runs)
            module.draw(runs, folder)
            (folder / f"{name}.md").write_text(table := module.tabulate(runs), "utf-8")
            for path in list(folder.iterdir()):
                path.replace(out / path.name)
    click.echo(table, nl=False)
    click.echo(f"Wrote the plots and the table to {out}", err=True)
