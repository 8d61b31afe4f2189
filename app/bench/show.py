"""A benchmark as text and as a plot."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from ...configs import DEFAULT_PRESET
from ..terminal import table
from .contestant import TRACK
from .results import Benchmark, Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = {"": "", "mode": "", "fps": ".1f", "median ms": ".2f", "95% ms": ".2f", "99% ms": ".2f", "faces": ".1f"}


_STREAM_RATE = 30


def as_text(benchmark: Benchmark, with_stages: bool = False) -> str:
    machine = benchmark.machine
    kernels = "compiled" if benchmark.compiled else "loaded from the cache"
    parts = [
        "\n".join(_answer(title, rows) for title, rows in _comparisons(benchmark)),
        f"Processor  {machine.processor}, {machine.cores} logical cores, vector path {machine.vector_path}\n"
        f"Source     {benchmark.source}, {benchmark.frames} frames\n"
        f"Decoding   {benchmark.decode_ms:.2f} ms of processor time a frame, not counted below\n"
        f"Kernels    {kernels} in {benchmark.kernel_seconds:.1f} s, not counted below",
    ]
    for title, rows in _comparisons(benchmark):
        cells = [(r.name, r.mode, r.fps, r.median_ms, r.p95_ms, r.p99_ms, r.faces, r.peak_mb) for r in rows]
        stages = [
            ("" if place else row.name, stage.name, stage.ms, stage.survivors)
            for row in rows
            for place, stage in enumerate(row.stages)
        ]
        parts.append(f"{title}\n{table(_COLUMNS | {'peak MB': '.0f'}, cells)}")
        if with_stages:
            parts.append(table({"": "", "stage of detect": "", "mean ms": ".3f", "survivors": ",.1f"}, stages))
    return "\n\n".join(parts + benchmark.notes)


def _answer(title: str, rows: list[Row]) -> str:
    """What a user came to learn: for the default preset if it was timed, and for video if the source is one."""
    row = min(rows, key=lambda row: (row.name != DEFAULT_PRESET, row.mode != TRACK))
    if row.mode != TRACK:
        return f"At {title}, {row.name} searches {row.fps:,.0f} pictures a second."
    streams = 1000 / row.cpu_ms / _STREAM_RATE if row.cpu_ms else row.fps / _STREAM_RATE  # Windows's clock is coarse
    return (
        f"At {title}, {row.name} follows faces at {row.fps:,.0f} frames a second. "
        f"One core can follow {streams:,.{0 if streams >= 10 else 1}f} streams of {_STREAM_RATE} fps, before decoding."
    )


def draw(benchmark: Benchmark, figure: "Figure") -> None:
    comparisons = list(_comparisons(benchmark))
    figure.set_size_inches(9, 0.8 + 0.3 * len(benchmark.rows) + 0.5 * len(comparisons))
    figure.suptitle(f"{benchmark.source} on {benchmark.machine.processor} ({benchmark.machine.vector_path})")
    panels = figure.subplots(len(comparisons), sharex=True, squeeze=False)[:, 0]
    for axes, (title, rows) in zip(panels, comparisons, strict=True):
        names = [f"{row.name}: {row.mode}" for row in rows]
        axes.barh(names, [row.p99_ms for row in rows], color="#c6dbef", label="99%")
        axes.barh(names, [row.p95_ms for row in rows], color="#6baed6", label="95%")
        axes.barh(names, [row.median_ms for row in rows], color="#08519c", label="median")
        axes.bar_label(axes.containers[0], [f"{row.fps:,.0f} fps" for row in rows], padding=4)
        axes.set_title(title, loc="left")
        axes.invert_yaxis()
        axes.margins(x=0.15)
    panels[-1].set_xlabel("milliseconds a frame")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower right", ncols=3, reverse=True)


def _comparisons(benchmark: Benchmark) -> Iterator[tuple[str, list[Row]]]:
    for ((width, height), threads), rows in groupby(benchmark.rows, lambda row: (row.size, row.threads)):
        yield f"{width}x{height}, {threads} {'thread' if threads == 1 else 'threads'}", list(rows)
