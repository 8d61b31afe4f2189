"""Plots and Markdown tables of repeated measurements."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .measures import mean_and_interval


@contextlib.contextmanager
def plot(path: Path, title: str, xlabel: str, ylabel: str) -> Iterator[Axes]:
    figure = Figure(figsize=(5.4, 3.6), dpi=80, layout="constrained")
    axes = figure.add_subplot(title=title, xlabel=xlabel, ylabel=ylabel)
    axes.grid(alpha=0.3)
    yield axes
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    figure.savefig(path)


def band(axes: Axes, x: np.ndarray, samples: np.ndarray, label: str, style: str = "-") -> None:
    """The mean of the rows of `samples`, inside its confidence band."""
    mean, interval = mean_and_interval(samples)
    (line,) = axes.plot(x, mean, style, label=label)
    axes.fill_between(x, mean - interval, mean + interval, color=line.get_color(), alpha=0.25, linewidth=0)


def estimate(samples: np.ndarray, digits: int) -> str:
    mean, interval = mean_and_interval(samples)
    return f"{mean:.{digits}f} ± {interval:.{digits}f}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
