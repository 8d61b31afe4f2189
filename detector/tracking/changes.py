"""Notices which parts of a frame have changed, from one short row of pixels in each tile."""

from typing import NamedTuple

import numpy as np

from ..simd import LANES, clip, inlined, ints, kernel, load, prefetch, store, total
from .thumbnail import Lighting

SAMPLE_BYTES = 3 * LANES  # a run of sixteen pixels
_SWAYS = (0, -2, 2, -4, 4, -6, 6)  # pixels by which something can slide and be nothing new
# A change is more than a share of the frame's range, plus a share of the tile's own height above its darkest.
_RANGE_SHARE, _SHADE_SHARE = 0.04, 0.17
_NOISE = 1.0  # grey levels, added to both


class Tiles(NamedTuple):
    """
    Attributes:
        size: in pixels.
        samples: as they were when each tile last changed.
        brightness: of each sample in the latest frame, in grey levels.
        due: the time at which each last fell due for a search.
    """

    size: int
    samples: np.ndarray
    brightness: np.ndarray
    due: np.ndarray


def make_tiles(frame: np.ndarray, size: int) -> Tiles:
    grid = -(-frame.shape[0] // size), -(-frame.shape[1] // size)
    tiles = Tiles(size, np.zeros((*grid, SAMPLE_BYTES), np.uint8), np.zeros(grid, np.float32), np.zeros(grid))
    mark_changes(frame, tiles, Lighting(0.0, 0.0, 0.0), 0.0)
    return tiles


@kernel
def mark_changes(frame: np.ndarray, tiles: Tiles, lighting: Lighting, now: float) -> float:
    """Make the tiles that changed due, and measure the brightness of all. Returns the share that changed."""
    size, samples, brightness, due = tiles
    rows, columns = due.shape
    if frame.size < SAMPLE_BYTES:
        return 0.0
    floor = int((_NOISE + _RANGE_SHARE * (lighting.brightest - lighting.darkest)) * SAMPLE_BYTES)
    darkest, last = int(lighting.darkest * SAMPLE_BYTES), frame.size - SAMPLE_BYTES
    changed = 0
    for row in range(rows):
        line = min(row * size + size // 2, frame.shape[0] - 1) * frame.shape[1]
        for column in range(columns):
            source, at = min((line + column * size) * 3, last), (row * columns + column) * SAMPLE_BYTES
            prefetch(frame, source + 2 * size * frame.shape[1] * 3)
            light = total(load(frame, source) + load(frame, source + LANES) + load(frame, source + 2 * LANES))
            brightness[row, column] = light * (1 / SAMPLE_BYTES)
            allowed = floor + _SHADE_SHARE * max(light - darkest, 0)
            for sway in _SWAYS:
                if _difference(frame, min(max(source + 3 * sway, 0), last), samples, at) <= allowed:
                    break
            else:
                due[row, column], changed = now, changed + 1
                for i in range(0, SAMPLE_BYTES, LANES):
                    store(samples, at + i, load(frame, source + i))
    return changed / due.size


@inlined
def _difference(frame: np.ndarray, source: int, samples: np.ndarray, at: int) -> int:
    distances = ints(0)
    for i in range(0, SAMPLE_BYTES, LANES):
        difference = load(frame, source + i) - load(samples, at + i)
        distances += clip(difference, 0 - difference, 255)
    return total(distances)
