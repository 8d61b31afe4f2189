"""`facesieve batch`."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from ...configs import DEFAULT_PRESET, PRESETS
from .. import defaults
from ..settings import DetectorSettings, EncoderSettings
from . import options

_MASKING_OPTIONS = ("style", "crf", "speed", "mute")


@click.command(epilog=options.examples("batch archive --out tracks", "batch archive --out public --anonymize --jobs 4"))
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="The output folder."
)
@click.option("--anonymize", is_flag=True, help="Write copies with every head masked, in place of track files.")
@click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Local processes.  [default: one for each core]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers see the same paths.")
@click.option("--force", is_flag=True, help="Process every file anew, and replace whatever is in its output's place.")
@options.grouped(
    "search",
    DetectorSettings,
    preset=click.option(
        "--preset",
        type=click.Choice(PRESETS),
        default=DEFAULT_PRESET,
        help=f"[default: {DEFAULT_PRESET}, or {defaults.ANONYMIZE_PRESET} to anonymize]",
    ),
    **options.search_tuning,
)
@click.option("--style", type=click.Choice(defaults.MASK_STYLES), default=defaults.MASK_STYLES[0], show_default=True)
@options.encoder_options
def batch(
    inputs: tuple[Path, ...],
    out: Path,
    anonymize: bool,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    search: DetectorSettings,
    style: str,
    encoder: EncoderSettings,
) -> None:
    """Track or anonymise every video and image in folders.

    Run the same command again to go on where it stopped.
    """
    source_of = click.get_current_context().get_parameter_source
    if not anonymize and any(source_of(name) != ParameterSource.DEFAULT for name in _MASKING_OPTIONS):
        raise click.UsageError("--style, --crf, --encoder-speed and --mute need --anonymize")
    if scheduler is not None:
        if jobs:
            raise click.UsageError("--jobs is for local processes; with --scheduler, the cluster's workers are used")
        options.require_extra("cluster", "distributed")

    from ..batch.plan import Plan
    from ..batch.running import run_batch
    from ..batch.settings import MaskSettings, batch_settings
    from ..batch.summary import FAILED, SUMMARY, UNFINISHED, totals

    if anonymize and source_of("preset") == ParameterSource.DEFAULT:
        search = replace(search, preset=defaults.ANONYMIZE_PRESET)
    settings = batch_settings(search, MaskSettings(style, encoder) if anonymize else None)
    plan = Plan(inputs, out, anonymize)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        lines = run_batch(plan, out, settings, jobs or os.cpu_count() or 1, scheduler, force)
    finally:
        signal.signal(signal.SIGTERM, before)
    click.echo(f"{totals(lines)}\n\nEach file has a row in {click.format_filename(out / SUMMARY)}")
    statuses = {line.status for line in lines}
    raise SystemExit(128 + signal.SIGINT if UNFINISHED in statuses else int(FAILED in statuses))
