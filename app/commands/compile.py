"""`facesieve compile`."""

import logging
import time

import click

from . import options

log = logging.getLogger(__name__)


@click.command("compile", epilog=options.examples("compile", "compile --polyvote"))
@click.option("--polyvote", is_flag=True, help="Include the polynomial vote, which no preset uses.")
def compile_kernels(polyvote: bool) -> None:
    """Compile now, so that no later run has to wait.

    The machine code is for this processor and this release.
    """
    from ..warm_up import compile_everything

    began = time.perf_counter()
    compile_everything(polyvote)
    log.info("Ready in %.1f s.", time.perf_counter() - began)
