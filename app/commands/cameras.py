"""`facesieve cameras`."""

import click

from . import options


@click.command(epilog=options.examples("cameras", "cameras --backend dshow"))
@options.backend
def cameras(backend: str | None) -> None:
    """List the cameras, by the numbers that `run` takes."""
    from ..sources.devices import list_cameras

    found = list_cameras(backend)
    for camera in found:
        click.echo(f"{camera.number}\t{camera.name}\t{camera.path}")
    if not found:
        click.echo("no cameras found", err=True)
