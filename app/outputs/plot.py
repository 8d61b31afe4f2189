"""Writes a plot."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .destinations import write_whole
from .output import by_ending, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = {".png": "png", ".svg": "svg", ".pdf": "pdf", ".jpg": "jpeg"}


class PlotWriter:
    """Made before the work, so that a wrong ending is refused at once."""

    def __init__(self, path: Path) -> None:
        self._path, self._format = path, by_ending(path, _FORMATS, "a plot")

    def write(self, draw: Callable[["Figure"], None]) -> None:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        # Titles hold file names, in which dollar signs are not mathematics.
        with rc_context({"text.parse_math": False}), writing(self._path):
            figure = Figure(layout="constrained")
            draw(figure)
            figure.savefig(encoded := io.BytesIO(), format=self._format)
        write_whole(self._path, encoded.getvalue())
