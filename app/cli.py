"""The `facesieve` command."""

import logging
from typing import Any

import click

from facesieve.errors import FacesieveError


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FacesieveError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="facesieve")
def main() -> None:
    """Find and follow faces in real time on an ordinary CPU."""
    log = logging.getLogger("facesieve")
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]
