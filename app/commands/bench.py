"""`facesieve bench`."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from ...configs import PRESETS
from . import options
from .options import FILE, SIZE, arguments_for


@click.command()
@click.argument("name", metavar="[SOURCE]", default="demo")
@click.option("--preset", "presets", type=click.Choice(PRESETS), multiple=True, default=PRESETS, help="[default: all]")
@click.option(
    "--resolution", "sizes", type=SIZE, metavar=SIZE.name, multiple=True, help="Scale and crop the frames to this."
)
@click.option(
    "--threads", type=click.IntRange(1, 256), multiple=True, default=[1], metavar="N", help="Threads.  [default: 1]"
)
@click.option(
    "--frames", type=click.IntRange(min=1), default=300, show_default=True, metavar="N", help="Frames to time."
)
@click.option("--against", type=FILE, metavar="YUNET.onnx", help="Time this YuNet model on the same frames.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option("--plot", type=FILE, help="Draw the latencies as .png, .svg or .pdf.")
@options.force
@options.combine(options.config, options.model, options.min_face, options.min_score)
@options.source_options
def bench(
    name: str,
    presets: tuple[str, ...],
    sizes: tuple[tuple[int, int], ...],
    threads: tuple[int, ...],
    frames: int,
    against: Path | None,
    as_json: bool,
    plot: Path | None,
    force: bool,
    **settings: Any,
) -> None:
    """Measure speed and memory on this machine.

    SOURCE is whatever `run` takes, and `demo` by default. Repeat --preset, --resolution or --threads to time every
    combination.
    """
    from ...detector.detector import Detector
    from ..bench import show
    from ..bench.clip import read_clip
    from ..bench.measure import measure
    from ..bench.presets import Preset
    from ..bench.yunet import peers
    from ..outputs.output import check_destinations
    from ..outputs.plot import PlotWriter
    from ..sources.frame import check_size
    from ..sources.opening import open_source

    for width, height in sizes:
        check_size(f"{width}x{height}", width, height)
    plotter = PlotWriter(plot) if plot else None
    ours = [Preset(preset, arguments_for(Detector, settings)) for preset in dict.fromkeys(presets)]
    others, notes = peers(against) if against else ([], [])
    with open_source(name, **arguments_for(open_source, settings)) as source:
        check_destinations([plot], [source.path, against, settings["config"], settings["model"]], force)
        clip = read_clip(source, frames)
    benchmark = measure(clip, [*ours, *others], [*dict.fromkeys(sizes or [clip.size])], sorted(set(threads)), notes)
    click.echo(json.dumps(asdict(benchmark), indent=2) if as_json else show.as_text(benchmark))
    if plotter:
        plotter.write(partial(show.draw, benchmark))
