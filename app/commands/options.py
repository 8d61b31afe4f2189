"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from facesieve.configs import DEFAULT_PRESET, PRESETS

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)


def combine(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator that adds all of `options`, in this order in `--help`."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


preset = click.option(
    "--preset", type=click.Choice(PRESETS), default=DEFAULT_PRESET, show_default=True, help="Speed against recall."
)
config = click.option("--config", type=FILE, help="YAML file that overrides any part of the preset.")
model = click.option("--model", type=FILE, help="Model file from `facesieve train`, in place of the shipped one.")
min_face = click.option("--min-face", type=float, metavar="PIXELS", help="Width of the smallest face to look for.")
min_score = click.option("--min-score", type=float, metavar="0..1", help="Leave out faces that score less.")
threads = click.option(
    "--threads", type=click.IntRange(min=1), default=1, show_default=True, metavar="N", help="Threads for the search."
)

# These are named as the arguments of `Detector` and `Tracker`, so a command can pass them on as they come.
detector_options = combine(preset, config, model, min_face, min_score, threads)
