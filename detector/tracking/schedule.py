"""Decides which windows of a video frame are worth searching, and notices cuts.

The frame is cut into tiles. A tile falls *due* when its pixels change, when a face is lost near it, or when
the slow sweep reaches it. A cursor runs through every row of the pyramid once in `find_within` seconds and
searches the cells that lie on due tiles, so each due tile is seen at every size within that time.
"""

import math
from typing import NamedTuple

import numpy as np

from ...configs.schema import Tracking
from ..cascade.candidates import HEIGHT, WIDTH, X, Y
from ..cascade.cascade import PartialSearch
from ..cascade.pyramid import AREA, REACH, STRIDE, WINDOW_HEIGHT, Pyramid, set_area
from ..simd import LANES, clip, inlined, ints, kernel, load, prefetch, store, total

_TILE = 0.8  # in smallest faces, so that every face covers some tile's sample
_SAMPLE = 3 * LANES  # the bytes read from each tile: a run of sixteen pixels
_CHANGE_FLOOR, _CHANGE_SHARE = 4, 0.15  # a change is more than this many grey levels, plus this share of the brightness
_SWAYS = (0, -2, 2, -4, 4, -6, 6)  # pixels by which something can slide and be nothing new
_BLOCKS = 5  # across and down; so large that a pan changes each little
_CUT_SHARE, _CUT_JUMP = 0.16, 2.5  # a cut changes this share of the brightness, and this many times the usual
_AROUND, _INSIDE = 1.2, 0.5  # widths and heights from a face's centre
_SWEEP_PARTS = 5  # few, since a thin strip needs as much margin as a thick one
_BAND = 4  # rows of cells that share one set of column ranges
_BUILD_MARGIN = REACH + WINDOW_HEIGHT // 2 // STRIDE


class _Clock(NamedTuple):
    """In seconds."""

    now: float
    elapsed: float
    find_within: float
    sweep_every: float


class _DueTiles(NamedTuple):
    """A tile of `size` pixels is due if its entry in `times` is later than `since`."""

    times: np.ndarray
    size: int
    since: float


class Schedule:
    def __init__(self, frame: np.ndarray, pyramid: Pyramid, min_face: float, tracking: Tracking) -> None:
        self.shape, self.pyramid, self._tracking = frame.shape, pyramid, tracking
        self._tile = round(_TILE * min_face)
        grid = math.ceil(frame.shape[0] / self._tile), math.ceil(frame.shape[1] / self._tile)
        self._due = np.zeros(grid)  # when each tile last fell due
        self._samples = np.zeros((*grid, _SAMPLE), np.uint8)  # as they were when each tile last changed
        self._blocks = np.zeros(_BLOCKS * _BLOCKS, np.int64)  # the last frame's brightness, block by block
        self._clock = self._elapsed = self._usual_change = 0.0
        _watch(frame, self._tile, self._samples, self._blocks, self._due, 0.0)

    def watch(self, frame: np.ndarray, elapsed: float) -> bool:
        """Move on to the next frame, `elapsed` seconds later. Returns whether it begins a new shot."""
        self._elapsed = min(elapsed, self._tracking.sweep_every)
        self._clock += self._elapsed
        change = _watch(frame, self._tile, self._samples, self._blocks, self._due, self._clock)
        cut = change > max(_CUT_SHARE, _CUT_JUMP * self._usual_change)
        # A fast pan can change as much as a cut does, but it goes on doing so.
        self._usual_change = max(change, 0.7 * self._usual_change)
        return cut

    def search_around(self, predictions: np.ndarray) -> None:
        """Make the tiles near these candidates due."""
        _mark(self._due, self._tile, predictions, _AROUND, self._clock)

    def skip_inside(self, faces: np.ndarray) -> None:
        """Spare the tiles inside faces that are being followed. They fall due when the face is lost or moves off."""
        _mark(self._due, self._tile, faces, _INSIDE, -np.inf)

    def areas(self) -> PartialSearch:
        """What to search in this frame."""
        tracking = self._tracking
        clock = _Clock(self._clock, self._elapsed, tracking.find_within, tracking.sweep_every)
        _sweep(self._due, clock)
        due = _DueTiles(self._due, self._tile, clock.now - clock.find_within - clock.elapsed / 2)
        return PartialSearch(*_plan(self.pyramid.levels, due, clock))


@kernel
def _watch(frame: np.ndarray, tile: int, samples: np.ndarray, blocks: np.ndarray, due: np.ndarray, now: float) -> float:
    """Mark the tiles that changed. Returns the change since the last frame, as a share of the brightness."""
    rows, columns = due.shape
    if frame.size < _SAMPLE:
        return 0.0
    brightnesses = np.zeros(_BLOCKS * _BLOCKS, np.int64)
    for row in range(rows):
        line = min(row * tile + tile // 2, frame.shape[0] - 1) * frame.shape[1]
        for column in range(columns):
            source, at = min((line + column * tile) * 3, frame.size - _SAMPLE), (row * columns + column) * _SAMPLE
            prefetch(frame, source + 2 * tile * frame.shape[1] * 3)
            brightness = total(load(frame, source) + load(frame, source + LANES) + load(frame, source + 2 * LANES))
            brightnesses[row * _BLOCKS // rows * _BLOCKS + int(column * (_BLOCKS / columns))] += brightness
            allowed = _CHANGE_FLOOR * _SAMPLE + _CHANGE_SHARE * brightness
            for sway in _SWAYS:
                if _difference(frame, min(max(source + 3 * sway, 0), frame.size - _SAMPLE), samples, at) <= allowed:
                    break
            else:
                due[row, column] = now
                for i in range(0, _SAMPLE, LANES):
                    store(samples, at + i, load(frame, source + i))
    change, brightness = 0, _CHANGE_FLOOR * samples.size
    for block in range(len(blocks)):
        change += abs(brightnesses[block] - blocks[block])
        brightness += (brightnesses[block] + blocks[block]) // 2
        blocks[block] = brightnesses[block]
    return change / brightness


@inlined
def _difference(frame: np.ndarray, source: int, samples: np.ndarray, at: int) -> int:
    distances = ints(0)
    for i in range(0, _SAMPLE, LANES):
        difference = load(frame, source + i) - load(samples, at + i)
        distances += clip(difference, 0 - difference, 255)
    return total(distances)


@kernel
def _mark(due: np.ndarray, tile: int, boxes: np.ndarray, reach: float, time: float) -> None:
    """Set the tiles whose middles lie within `reach` widths and heights of a box's centre."""
    for row in range(len(boxes)):
        across, down = boxes[row, WIDTH] * reach - tile / 2, boxes[row, HEIGHT] * reach - tile / 2
        top, bottom = _tiles(boxes[row, Y] - down, boxes[row, Y] + down, tile, len(due))
        left, right = _tiles(boxes[row, X] - across, boxes[row, X] + across, tile, due.shape[1])
        for y in range(top, bottom):
            for x in range(left, right):
                due[y, x] = time


@inlined
def _tiles(low: float, high: float, tile: int, count: int) -> tuple[int, int]:
    return min(max(int(low / tile), 0), count), min(max(int(high / tile) + 1, 0), count)


def _sweep(due: np.ndarray, clock: _Clock) -> None:
    """Make the strips that the sweep has reached since the last frame due."""
    rate = _SWEEP_PARTS / clock.sweep_every
    for count in range(int((clock.now - clock.elapsed) * rate), int(clock.now * rate)):
        part = count % _SWEEP_PARTS
        due[len(due) * part // _SWEEP_PARTS : len(due) * (part + 1) // _SWEEP_PARTS] = clock.now


@kernel
def _plan(levels: np.ndarray, due: _DueTiles, clock: _Clock) -> tuple[np.ndarray, np.ndarray]:
    """The areas to build and those to scan, in the rows that the cursor has passed since the last frame."""
    cells, most = 0, 0
    for number in range(len(levels)):
        cells += levels[number].columns * levels[number].rows
        most += (levels[number].columns // 2 + 1) * (levels[number].rows // _BAND + 2 * _BUILD_MARGIN)
    built, scanned = np.empty(2 * most, AREA), np.empty(2 * most, AREA)
    builds = scans = 0
    start = (clock.now - clock.elapsed) / clock.find_within % 1 * cells
    stop = start + clock.elapsed / clock.find_within * cells
    for index in range(2 * len(levels)):  # past the last level the cursor starts again
        number = index % len(levels)
        columns, rows = levels[number].columns, levels[number].rows
        top, bottom = max(int(start // columns), 0), min(math.ceil(stop / columns), rows)
        if top < bottom:
            # Pixels and hidden values on tiles that are not due still hold. Due ones just beyond the rows do not.
            first, last = max(top - _BUILD_MARGIN, 0), min(bottom + _BUILD_MARGIN, rows)
            builds += _cover(due, levels, number, first, last, built[builds:])
            scans += _cover(due, levels, number, top, min(bottom + REACH, rows), scanned[scans:])
        start, stop = start - columns * rows, stop - columns * rows
    return built[:builds], scanned[:scans]


@kernel
def _cover(due: _DueTiles, levels: np.ndarray, number: int, top: int, bottom: int, areas: np.ndarray) -> int:
    """Write areas over a level's cells from row `top` to `bottom` that are on or beside a due tile, and count them."""
    columns, cell, tile, count = levels[number].columns, levels[number].step * STRIDE, due.size, 0
    wanted = np.empty(due.times.shape[1], np.bool_)
    for band in range(top // _BAND * _BAND, bottom, _BAND):
        low, high = _tiles(band * cell, (band + _BAND) * cell, tile, len(due.times))
        for x in range(len(wanted)):
            wanted[x] = False
        for y in range(low, high):
            for x in range(len(wanted)):
                wanted[x] |= due.times[y, x] > due.since
        first = count
        for x in range(len(wanted)):
            if not wanted[x]:
                continue
            left, right = max(int(x * tile / cell) - 1, 0), min(int((x + 1) * tile / cell) + 2, columns)
            if count == first or left > areas[count - 1].right + 2:
                set_area(areas[count], number, left, max(band, top), right, min(band + _BAND, bottom))
                count += 1
            areas[count - 1].right = right
    return count
