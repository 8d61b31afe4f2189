"""Tables and progress bars."""

from collections.abc import Iterable, Mapping, Sequence

from tabulate import tabulate
from tqdm import tqdm


def table(columns: Mapping[str, str], rows: Iterable[Sequence[object]]) -> str:
    """`columns` maps each heading to the format of its numbers, or to "" for text."""
    formats = list(columns.values())
    cells = [
        ["-" if cell is None else format(cell, form) for cell, form in zip(row, formats, strict=True)] for row in rows
    ]
    sides = ["right" if form else "left" for form in formats]
    return tabulate(cells, list(columns), disable_numparse=True, colalign=sides)


def progress_bar(total: float | None, *, unit: str, unit_scale: bool = False, desc: str | None = None) -> tqdm:
    """It shows only on a terminal, and leaves nothing behind."""
    return tqdm(total=total, disable=None, leave=False, dynamic_ncols=True, unit=unit, unit_scale=unit_scale, desc=desc)
