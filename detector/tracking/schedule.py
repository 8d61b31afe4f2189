"""Decides which windows of a video frame are worth searching.

The frame is cut into tiles. A tile falls *due* when its pixels change, when a face is lost near it, or when
the slow sweep reaches it. A cursor makes a *round* of every row of the pyramid within `find_within` seconds and
searches the cells that lie on due tiles, so each due tile is seen at every size within that time.
"""

import math
from typing import NamedTuple

import numpy as np

from ...configs.schema import Config
from ..cascade.candidates import HEIGHT, WIDTH, X, Y
from ..cascade.cascade import PartialSearch
from ..cascade.pyramid import AREA, REACH, STRIDE, WINDOW_HEIGHT, Pyramid, set_area
from ..simd import inlined, kernel
from .changes import make_tiles, mark_changes
from .cuts import CutDetector, Transition

_TILE = 0.8  # in smallest faces, so that every face covers some tile's sample
_FEWEST_TILES, _SMALL_TILE = (
    24,
    8,
)  # along the shorter side, for small faces and for cuts, unless they would be this small
_AROUND, _INSIDE = 1.2, 0.5  # widths and heights from a face's centre
_SWEEP_PARTS = 5  # few, since a thin strip needs as much margin as a thick one
_BAND = 4  # rows of cells that share one set of column ranges
_BUILD_MARGIN = REACH + WINDOW_HEIGHT // 2 // STRIDE
_BUSY_RATE, _RATE_TIME = 1.0, 1.5  # faces found a second, beyond which the cursor hurries, over so many seconds
_MOST_HURRY = 6.0
_LIGHT_LOAD = 0.1  # windows that the pre-network passes in a round, as a share of those in an ordinary photograph
_LOAD_ROUNDS = 2  # over which that is averaged
_LATELY, _LOW_CONTRAST = 0.05, 90  # faces found a second, and grey levels
_NEW_LIGHT, _STEADY_LIGHT = 0.25, 0.03  # changes of mean brightness, as shares of it
_LIGHT_CHECK = 0.25  # seconds


class _DueTiles(NamedTuple):
    """A tile of `size` pixels is due if its entry in `times` is later than `since`."""

    times: np.ndarray
    size: int
    since: float


class Schedule:
    """
    Attributes:
        everywhere: the latest frame is to be searched in full.
        settled: that is because the light has just stopped changing, as at the end of a fade.
        lenient: a partial search is to use a still image's thresholds.
    """

    def __init__(self, frame: np.ndarray, pyramid: Pyramid, config: Config) -> None:
        self.shape, self.pyramid, self._tracking = frame.shape, pyramid, config.tracking
        self._light_load = _LIGHT_LOAD * config.prenetwork.passes
        coarsest = max(min(frame.shape[:2]) // _FEWEST_TILES, _SMALL_TILE)
        self._tiles = make_tiles(frame, min(round(_TILE * config.min_face), coarsest))
        self.cuts = CutDetector(self._tiles.brightness)
        self.everywhere, self.settled, self.lenient = True, False, True
        self._seconds = self._rounds = self._step = self._find_rate = self._light_checked = self._load = 0.0
        self._light_searched = self._light_before = self.cuts.lighting.mean

    def advance(self, frame: np.ndarray, elapsed: float) -> Transition:
        """Move on to the next frame, `elapsed` seconds later."""
        tracking = self._tracking
        hurry = min(max(self._find_rate / _BUSY_RATE, 1), _MOST_HURRY)
        self._find_rate *= math.exp(-elapsed / _RATE_TIME)
        self.lenient = not tracking.find_within or self._leniency_pays()
        self._step = min(elapsed * hurry / tracking.find_within, 1.0) if tracking.find_within else 1.0
        self._rounds += self._step
        self._sweep(min(elapsed, tracking.sweep_every))
        changed = mark_changes(frame, self._tiles, self.cuts.lighting, self._rounds)
        transition = self.cuts.update(self._tiles.brightness, elapsed, changed)
        self.settled = self._light_has_settled()
        overdue = elapsed >= tracking.find_within and not tracking.skip_unchanged
        self.everywhere = overdue or self.settled or transition not in (Transition.NONE, Transition.RELIT)
        if self.settled or transition is Transition.CUT:
            self._light_searched = self.cuts.lighting.mean
        return transition

    def note_found(self, count: int) -> None:
        """Where faces keep turning up, as in a crowd or a time-lapse, the cursor goes faster."""
        if not self.everywhere:
            self._find_rate += count / _RATE_TIME

    def note_load(self, survivors: int) -> None:
        """`survivors` is the number of windows that the pre-network passed in this frame."""
        if not self.everywhere:
            share = 1 if self.lenient else self._tracking.pass_share
            self._load += (survivors / share - self._load * self._step) / _LOAD_ROUNDS

    def search_around(self, predictions: np.ndarray) -> None:
        """Make the tiles near these candidates due."""
        _mark(self._tiles.due, self._tiles.size, predictions, _AROUND, self._rounds)

    def skip_inside(self, faces: np.ndarray) -> None:
        """Spare the tiles inside faces that are being followed. They fall due when the face is lost or moves off."""
        _mark(self._tiles.due, self._tiles.size, faces, _INSIDE, -np.inf)

    def areas(self) -> PartialSearch:
        """What to search in this frame."""
        due = _DueTiles(self._tiles.due, self._tiles.size, self._rounds - 1 - self._step / 2)
        start = (self._rounds - self._step) % 1 if self._step < 1 else 0.0
        return PartialSearch(*_plan(self.pyramid.levels, due, start, start + self._step))

    def _sweep(self, elapsed: float) -> None:
        """Make the strips that the sweep has reached since the last frame due."""
        due, rate, before = self._tiles.due, _SWEEP_PARTS / self._tracking.sweep_every, self._seconds
        self._seconds += elapsed
        for count in range(int(before * rate), int(self._seconds * rate)):
            part = count % _SWEEP_PARTS
            due[len(due) * part // _SWEEP_PARTS : len(due) * (part + 1) // _SWEEP_PARTS] = self._rounds

    def _leniency_pays(self) -> bool:
        """Whether it is cheap, and faces are likely to be faint or to keep coming."""
        lighting = self.cuts.lighting
        wanted = self._find_rate > _LATELY or lighting.brightest - lighting.darkest < _LOW_CONTRAST
        return wanted and self._load < self._light_load

    def _light_has_settled(self) -> bool:
        if self._seconds - self._light_checked < _LIGHT_CHECK:
            return False
        light, before = self.cuts.lighting.mean, self._light_before
        self._light_checked, self._light_before = self._seconds, light
        return abs(light - before) <= _STEADY_LIGHT * light and abs(light - self._light_searched) > _NEW_LIGHT * light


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


@kernel
def _plan(levels: np.ndarray, due: _DueTiles, start: float, stop: float) -> tuple[np.ndarray, np.ndarray]:
    """The areas to build and those to scan, from `start` to `stop`, which count the cursor's rounds."""
    cells, most = 0, 0
    for number in range(len(levels)):
        cells += levels[number].columns * levels[number].rows
        most += (levels[number].columns // 2 + 1) * (levels[number].rows // _BAND + 2 * _BUILD_MARGIN)
    built, scanned = np.empty(2 * most, AREA), np.empty(2 * most, AREA)
    builds = scans = 0
    start, stop = start * cells, stop * cells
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
