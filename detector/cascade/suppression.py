"""Weighted non-maximum suppression: of the boxes that overlap, the best stays, and moves towards the others."""

from typing import NamedTuple

import numpy as np

from ..simd import inlined, kernel, load, store
from .candidates import ANGLE, COLUMNS, HEIGHT, LOGIT, WIDTH, X, Y, angle_between, overlap

MOST_OVERLAP, MOST_NESTED = 0.3, 0.6  # by the two measures of `overlap`, for two faces that are both real
_SAME_FACE = 0.5  # the overlap from which two boxes are averaged
_SAME_ANGLE = np.pi / 3
_STRIP_ROWS = 4096  # candidates that fit in the second-level cache, with their grid
_ROW_BITS = 0xFFFFFFFF


class _Limits(NamedTuple):
    overlap: float
    nested: float
    angle: float
    reach: float  # how far from a box's centre, in its widths and heights, that of one which it suppresses can lie


class _Grid(NamedTuple):
    """Square cells over the candidates' centres."""

    left: float
    top: float
    cell: float
    columns: int
    rows: int


def weighted_nms(candidates: np.ndarray, most_overlap: float) -> np.ndarray:
    """Between stages. A box inside a better one, or at another angle, stays, since it may yet prove the right one.

    The rows keep their order, or for a large frame go strip by strip, so that the next module does not read at random.
    """
    if len(candidates) <= 2 * _STRIP_ROWS:
        reach = min((1 - most_overlap) / (2 * most_overlap), 0.5)
        return _suppressed(candidates, _Limits(most_overlap, np.inf, _SAME_ANGLE, reach), best_first=False)
    # Twins on either side of a strip's edge are left to the next stage.
    downwards = candidates[:, Y].argsort()
    strips = np.array_split(downwards, len(candidates) // _STRIP_ROWS)
    return np.concatenate([weighted_nms(candidates[np.sort(strip)], most_overlap) for strip in strips])


def final_nms(candidates: np.ndarray) -> np.ndarray:
    """One box for each face, best first."""
    return _suppressed(candidates, _Limits(MOST_OVERLAP, MOST_NESTED, np.inf, 0.5), best_first=True)


def _suppressed(candidates: np.ndarray, limits: _Limits, best_first: bool) -> np.ndarray:
    if len(candidates) < 2:
        return candidates
    keys = _sort_keys(candidates)
    keys.sort()
    return _suppress(candidates, keys, limits, best_first)


@kernel
def _sort_keys(candidates: np.ndarray) -> np.ndarray:
    """The falling logit above the row's number. NumPy sorts these several times faster than a stable `argsort`."""
    keys = np.empty(len(candidates), np.int64)
    for row in range(len(candidates)):
        keys[row] = int(min(max(candidates[row, LOGIT], -1000), 1000) * -(1 << 20)) << 32 | row
    return keys


@kernel
def _suppress(candidates: np.ndarray, keys: np.ndarray, limits: _Limits, best_first: bool) -> np.ndarray:
    # Each kept box is listed in the grid cells that it reaches, so the work grows with the count, not its square.
    grid = _grid_over(candidates, limits.reach)
    latest_entry = np.zeros(grid.columns * grid.rows, np.int64)
    entries = [(0, 0)]  # a kept row, and the entry before it in the same cell; entry 0 ends a list
    means, weights = np.empty_like(candidates), np.zeros(len(candidates), np.float32)
    for key in keys:
        row = key & _ROW_BITS
        column, line = _cell_at(grid, candidates[row, X], candidates[row, Y])
        entry = latest_entry[line * grid.columns + column]
        while entry:
            kept, earlier = entries[entry]
            if _absorb(candidates, kept, row, limits, means, weights):
                break
            entry = earlier
        if not entry:
            store(means, row * COLUMNS, load(candidates, row * COLUMNS))
            weights[row] = 1
            across, down = candidates[row, WIDTH] * limits.reach, candidates[row, HEIGHT] * limits.reach
            left, top = _cell_at(grid, candidates[row, X] - across, candidates[row, Y] - down)
            right, bottom = _cell_at(grid, candidates[row, X] + across, candidates[row, Y] + down)
            for line in range(top, bottom + 1):
                for cell in range(line * grid.columns + left, line * grid.columns + right + 1):
                    entries.append((row, latest_entry[cell]))
                    latest_entry[cell] = len(entries) - 1

    survivors, count = np.empty_like(candidates), 0
    for place in range(len(keys)):
        row = keys[place] & _ROW_BITS if best_first else place
        store(survivors, count * COLUMNS, load(means, row * COLUMNS))
        count += weights[row] > 0
    return survivors[:count]


@inlined
def _grid_over(candidates: np.ndarray, reach: float) -> _Grid:
    left, top, right, bottom, narrowest = np.inf, np.inf, -np.inf, -np.inf, np.inf
    for row in range(len(candidates)):
        left, right = min(left, candidates[row, X]), max(right, candidates[row, X])
        top, bottom = min(top, candidates[row, Y]), max(bottom, candidates[row, Y])
        narrowest = min(narrowest, candidates[row, WIDTH])
    cell = max(3 * reach * narrowest, np.sqrt((right - left) * (bottom - top) / len(candidates)), 1.0)
    return _Grid(left, top, cell, int((right - left) / cell) + 1, int((bottom - top) / cell) + 1)


@inlined
def _cell_at(grid: _Grid, x: float, y: float) -> tuple[int, int]:
    column, row = int((x - grid.left) / grid.cell), int((y - grid.top) / grid.cell)
    return min(max(column, 0), grid.columns - 1), min(max(row, 0), grid.rows - 1)


@inlined
def _absorb(
    candidates: np.ndarray, kept: int, row: int, limits: _Limits, means: np.ndarray, weights: np.ndarray
) -> bool:
    """Whether box `kept` suppresses `row`. If they frame the same face alike, it moves towards it by their odds."""
    across, down = candidates[row, X] - candidates[kept, X], candidates[row, Y] - candidates[kept, Y]
    if 2 * abs(across) >= candidates[kept, WIDTH] or 2 * abs(down) >= candidates[kept, HEIGHT]:
        return False
    union, nested = overlap(candidates, row, candidates, kept)
    turn = angle_between(candidates[row, ANGLE], candidates[kept, ANGLE])
    if (union <= limits.overlap and nested <= limits.nested) or turn > limits.angle:
        return False
    if union > _SAME_FACE and turn <= _SAME_ANGLE:
        weight = np.exp(candidates[row, LOGIT] - candidates[kept, LOGIT])
        weights[kept] += weight
        mean = load(means, kept * COLUMNS)
        store(means, kept * COLUMNS, mean + (load(candidates, row * COLUMNS) - mean) * (weight / weights[kept]))
        means[kept, ANGLE], means[kept, LOGIT] = candidates[kept, ANGLE], candidates[kept, LOGIT]
    return True
