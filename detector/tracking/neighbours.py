"""Finds the boxes near a place without trying them all, so that a crowd costs no more for each face than a few do."""

from typing import NamedTuple

import numpy as np

from ..cascade.candidates import HEIGHT, WIDTH, X, Y
from ..simd import inlined, kernel

_FEW = 12  # boxes, which share one cell


class Grid(NamedTuple):
    """Square cells from the frame's corner. Those at the edges reach outwards for ever.

    Attributes:
        rows: the boxes' row numbers, cell by cell, according to their centres.
        starts: where each cell's begin in `rows`.
        reach: half of the longest side of any box.
    """

    rows: np.ndarray
    starts: np.ndarray
    cell: float
    side: int
    reach: float


@kernel
def index_boxes(boxes: np.ndarray) -> Grid:
    extent, reach = 1.0, 0.0
    for row in range(len(boxes)):
        extent = max(extent, boxes[row, X], boxes[row, Y])
        reach = max(reach, boxes[row, WIDTH] / 2, boxes[row, HEIGHT] / 2)
    side = 1 if len(boxes) <= _FEW else int(np.sqrt(len(boxes)))
    grid = Grid(np.empty(len(boxes), np.int64), np.zeros(side * side + 1, np.int64), extent / side, side, reach)
    for row in range(len(boxes)):
        grid.starts[_step(grid, boxes[row, Y]) * side + _step(grid, boxes[row, X])] += 1
    for cell in range(side * side):
        grid.starts[cell + 1] += grid.starts[cell]
    for row in range(len(boxes)):
        cell = _step(grid, boxes[row, Y]) * side + _step(grid, boxes[row, X])
        grid.starts[cell] -= 1
        grid.rows[grid.starts[cell]] = row
    return grid


@inlined
def find_near(grid: Grid, x: float, y: float, distance: float, found: np.ndarray) -> int:
    """Write to `found` at least the rows whose centres are within `distance` on both axes, and count them."""
    left, right, count = _step(grid, x - distance), _step(grid, x + distance), 0
    for line in range(_step(grid, y - distance), _step(grid, y + distance) + 1):
        for entry in range(grid.starts[line * grid.side + left], grid.starts[line * grid.side + right + 1]):
            found[count] = grid.rows[entry]
            count += 1
    return count


@inlined
def find_touching(grid: Grid, boxes: np.ndarray, row: int, found: np.ndarray) -> int:
    """`find_near`, for all that a box may overlap."""
    distance = grid.reach + max(boxes[row, WIDTH], boxes[row, HEIGHT]) / 2
    return find_near(grid, boxes[row, X], boxes[row, Y], distance, found)


@inlined
def _step(grid: Grid, position: float) -> int:
    return int(min(max(position / grid.cell, 0), grid.side - 1))
