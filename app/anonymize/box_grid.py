"""Finds the boxes that overlap another, in a time that does not grow with the crowd."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import product

import numpy as np

from .masks import area, overlap

_FEW = 32  # so many are sooner compared than filed


class BoxGrid:
    """A spatial hash of boxes, each of which has a key."""

    def __init__(self, boxes: Mapping[int, np.ndarray]) -> None:
        self._keys, self._boxes = np.array(list(boxes), int), np.array(list(boxes.values())).reshape(-1, 4)
        self._cells: dict[tuple[int, int], list[int]] = defaultdict(list)
        if len(boxes) > _FEW:
            # By the mean area, so that all the boxes together fill only a few cells each.
            self._side = max(math.sqrt(area(self._boxes).mean()), 1)
            for row, box in enumerate(self._boxes):
                for cell in product(*self._ranges(box)):
                    self._cells[cell].append(row)

    def overlapping(self, box: np.ndarray, least: float) -> list[int]:
        """The keys of those whose `overlap` with `box` is more than `least`."""
        rows: list[int] | slice = slice(None)
        if self._cells and math.prod(map(len, ranges := self._ranges(box))) < len(self._keys):
            rows = sorted({row for cell in product(*ranges) for row in self._cells.get(cell, ())})
        return self._keys[rows][overlap(box, self._boxes[rows]) > least].tolist()

    def _ranges(self, box: np.ndarray) -> tuple[range, range]:
        left, top, right, bottom = (math.floor(edge / self._side) for edge in box.tolist())
        return range(left, right + 1), range(top, bottom + 1)
