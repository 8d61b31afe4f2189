"""The `facesieve` command."""

import atexit
import gc
import logging
import re
from pathlib import Path
from typing import Any

import click

from ..errors import FacesieveError
from .commands.anonymize import anonymize
from .commands.batch import batch
from .commands.bench import bench
from .commands.cameras import cameras
from .commands.compile import compile_kernels
from .commands.eval import evaluate
from .commands.frame import frame
from .commands.run import run
from .commands.study import study
from .commands.train import train
from .redaction import redact

_DESKTOP_LIBRARIES = re.compile(r"lib(GL|glib|gthread|xcb)[\w.-]*\.so[.0-9]*")


class _Program(click.Group):
    """Turns the faults that a user can put right into one line and an exit code."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FacesieveError as error:
            raise click.ClickException(_without_secrets(str(error), ctx)) from None
        except click.UsageError as error:
            raise click.UsageError(_without_secrets(error.format_message(), ctx), error.ctx) from None
        except BrokenPipeError:
            # The reader has had enough, as `head` does.
            ctx.exit()
        except ImportError as error:
            if not (missing := _DESKTOP_LIBRARIES.search(str(error))):
                raise
            raise click.ClickException(
                f"OpenCV needs the system library {missing[0]}: run `apt install libgl1 libglib2.0-0`, "
                "or to do without a window `pip install --force-reinstall opencv-python-headless`"
            ) from None


def _without_secrets(message: str, ctx: click.Context) -> str:
    """A URL in the wrong place on the command line is quoted back, whole or as a path or a folder."""
    for argument in ctx.meta["typed"]:
        for quoted in (argument, str(Path(argument)), str(Path(argument).parent)):
            message = message.replace(quoted, redact(quoted))
    return message


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="facesieve")
def main() -> None:
    """Find and follow faces in real time on an ordinary CPU."""
    # The libraries make many objects that live to the end. To search them for garbage slows both starting and exiting.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("facesieve")
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]


main.add_command(run)
main.add_command(anonymize)
main.add_command(frame)
main.add_command(batch)
main.add_command(bench)
main.add_command(evaluate)
main.add_command(cameras)
main.add_command(compile_kernels)
main.add_command(train)
main.add_command(study)
