"""`facesieve bench`."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import click

from ...configs import PRESETS
from ..settings import DetectorSettings, SourceSettings
from . import options
from .options import FILE, SIZE


@click.command(epilog=options.examples("bench", "bench talk.mp4 --preset fast --resolution 1920x1080"))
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
@click.option("--stages", is_flag=True, help="Also print the time and the survivors of each stage.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option("--plot", type=FILE, help="Draw the latencies as .png, .svg or .pdf.")
@options.force
@options.grouped("search", DetectorSettings, **options.search_tuning)
@options.source_options
def bench(
    name: str,
    presets: tuple[str, ...],
    sizes: tuple[tuple[int, int], ...],
    threads: tuple[int, ...],
    frames: int,
    against: Path | None,
    stages: bool,
    as_json: bool,
    plot: Path | None,
    force: bool,
    search: DetectorSettings,
    reading: SourceSettings,
) -> None:
    """Measure speed and memory on this machine.

    SOURCE is whatever `run` takes, and `demo` by default. Repeat --preset, --resolution or --threads to time every
    combination.
    """
    from ..bench import show
    from ..bench.clip import read_clip
    from ..bench.measure import measure
    from ..bench.presets import Preset
    from ..bench.yunet import peers
    from ..outputs.plot import PlotWriter
    from ..sources.frame import check_size

    for width, height in sizes:
        check_size(f"{width}x{height}", width, height)
    plotter = PlotWriter(plot) if plot else None
    ours = [Preset(replace(search, preset=preset)) for preset in dict.fromkeys(presets)]
    others, notes = peers(against) if against else ([], [])
    with reading.open(name) as source:
        options.reserve([plot], [source.path, against, *search.files], force)
        clip = read_clip(source, frames)
    benchmark = measure(clip, [*ours, *others], [*dict.fromkeys(sizes or [clip.size])], sorted(set(threads)), notes)
    click.echo(json.dumps(asdict(benchmark), indent=2) if as_json else show.as_text(benchmark, stages))
    if plotter:
        plotter.write(partial(show.draw, benchmark))
