"""Options that several commands share."""

import functools
import importlib.util
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from ...configs import DEFAULT_PRESET, PRESETS
from .. import defaults
from ..settings import DetectorSettings, EncoderSettings, SourceSettings

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)


def combine(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator that adds all of `options`, in this order in `--help`."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def grouped(argument: str, kind: Callable[..., object], /, **fields: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Adds options that reach the command together, as one `kind` in its `argument`.

    Each keyword names both a field of `kind` and its option's parameter. Where they differ, the command fails at once.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_group(**values: Any) -> Any:
            group = kind(**{name: values.pop(name) for name in fields})
            return command(**values, **{argument: group})

        return combine(*fields.values())(with_group)

    return decorate


preset = click.option(
    "--preset", type=click.Choice(PRESETS), default=DEFAULT_PRESET, show_default=True, help="Speed against recall."
)
config = click.option("--config", type=FILE, help="YAML file that overrides any part of the preset.")
model = click.option("--model", type=FILE, help="Model file from `facesieve train`, in place of the shipped one.")
min_face = click.option("--min-face", type=float, metavar="PIXELS", help="Width of the smallest face to look for.")
min_score = click.option("--min-score", type=float, metavar="0..1", help="Leave out faces that score less.")
any_angle = click.option("--any-angle", is_flag=True, help="Also find faces that are sideways or upside down.")
threads = click.option(
    "--threads", type=click.IntRange(min=1), default=1, show_default=True, metavar="N", help="Threads for the search."
)

search_tuning = {"config": config, "model": model, "min_face": min_face, "min_score": min_score, "any_angle": any_angle}
detector_options = grouped("search", DetectorSettings, preset=preset, **search_tuning, threads=threads)


class _Size(click.ParamType):
    name = "WIDTHxHEIGHT"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        if not (match := re.fullmatch(r"([1-9][0-9]*)[xX]([1-9][0-9]*)", value)):
            self.fail(f"{value!r} is not a size such as 1280x720", param, ctx)
        return int(match[1]), int(match[2])


class _Time(click.ParamType):
    name = "TIME"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not re.fullmatch(r"([0-9]+:){0,2}([0-9]+\.?[0-9]*|\.[0-9]+)", value):
            self.fail(f"{value!r} is not a time such as 90, 1:30 or 0:01:30.5", param, ctx)
        return sum(float(part) * 60**place for place, part in enumerate(reversed(value.split(":"))))


SIZE, TIME = _Size(), _Time()

backend = click.option(
    "--backend", type=click.Choice(defaults.CAMERA_BACKENDS), help="Camera back end, if not the system's own."
)

source_options = grouped(
    "reading",
    SourceSettings,
    start=click.option("--start", type=TIME, help="Begin at this time: seconds, or [H:]M:S."),
    end=click.option("--end", type=TIME, help="Stop at this time."),
    size=click.option("--size", type=SIZE, metavar=SIZE.name, help="Frame size to ask of a camera."),
    rate=click.option("--rate", type=click.FloatRange(1, 1000), metavar="FPS", help="Frame rate to ask of a camera."),
    backend=backend,
    reconnect=click.option(
        "--reconnect",
        type=click.FloatRange(0),
        metavar="SECONDS",
        help="How long to wait for a camera or stream that is lost or not up yet; `inf` waits for ever. "
        f"Without it, only a lost one is waited for, for {defaults.RECONNECT_SECONDS:g} s.",
    ),
)

encoder_options = grouped(
    "encoder",
    EncoderSettings,
    crf=click.option(
        "--crf",
        type=click.IntRange(1, 51),
        default=defaults.CRF,
        show_default=True,
        metavar="N",
        help="Video quality, as x264 counts it: lower is better and larger.",
    ),
    speed=click.option(
        "--encoder-speed",
        "speed",
        type=click.Choice(defaults.ENCODER_SPEEDS),
        default=defaults.ENCODER_SPEED,
        show_default=True,
        metavar="NAME",
        help="x264 preset, from ultrafast to veryslow.",
    ),
    mute=click.option("--mute", is_flag=True, help="Leave the sound out of the video."),
)

show = click.option("--show/--no-show", default=True, help="Open a window, or run at full speed without one.")
force = click.option("--force", is_flag=True, help="Replace output files that exist.")


def _check_virtual_camera(ctx: click.Context, param: click.Parameter, wanted: bool) -> bool:
    if wanted:
        require_extra("camera", "pyvirtualcam")
    return wanted


virtual_camera = click.option(
    "--virtual-camera", is_flag=True, callback=_check_virtual_camera, help="Send the result to a virtual camera."
)


def examples(*lines: str) -> str:
    """The end of a command's `--help`. The backspace keeps Click from rewrapping the lines."""
    return "\n".join(["\b", "Examples:", *(f"  facesieve {line}" for line in lines)])


def reserve(outputs: Iterable[Path | None], inputs: Iterable[Path | None], force: bool) -> None:
    """Check the outputs' names, and hold them against other runs until this command ends."""
    from ..outputs.destinations import reserved

    click.get_current_context().with_resource(reserved(outputs, inputs, force))


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if not importlib.util.find_spec(module)]:
        raise click.ClickException(f"this needs {' and '.join(missing)}: pip install 'facesieve[{extra}]'")
