"""`facesieve compile`."""

import logging
import time

import click

from . import options

log = logging.getLogger(__name__)


@click.command("compile", epilog=options.examples("compile", "compile && facesieve run"))
def compile_kernels() -> None:
    """Compile now, so that no later run has to wait.

    The machine code is for this processor and this release.
    """
    from ..warm_up import compile_everything

    began = time.perf_counter()
    compile_everything()
    log.info("Ready in %.1f s.", time.perf_counter() - began)
