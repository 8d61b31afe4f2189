"""Candidates are the rows of a float32 array that the stages hand on. This names its columns and merges its rows."""

import numpy as np

from ..simd import LANES, inlined, kernel, load, store

# X and Y are the box's centre. LEVEL is the pyramid level that proposed it. Five x, y pairs start at LANDMARKS.
LEVEL, LOGIT, X, Y, WIDTH, HEIGHT, LANDMARKS = range(7)
COLUMNS = LANES
_SAME_FACE = 0.5  # the overlap from which two boxes are averaged
MOST_OVERLAP, MOST_NESTED = 0.3, 0.6  # by the two measures of `overlap`, for two faces that are both real


@inlined
def face_size(candidates: np.ndarray, row: int) -> float:
    return np.sqrt(candidates[row, WIDTH] * candidates[row, HEIGHT])


@inlined
def overlap(first: np.ndarray, i: int, second: np.ndarray, j: int) -> tuple[float, float]:
    """The area that two boxes share: over their union, and over the smaller of them."""
    shared = 1.0
    for centre, length in ((X, WIDTH), (Y, HEIGHT)):
        span = (first[i, length] + second[j, length]) / 2 - abs(first[i, centre] - second[j, centre])
        shared *= max(min(span, first[i, length], second[j, length]), 0.0)
    areas = first[i, WIDTH] * first[i, HEIGHT], second[j, WIDTH] * second[j, HEIGHT]
    return shared / (areas[0] + areas[1] - shared), shared / min(areas[0], areas[1])


def merge(candidates: np.ndarray, most_overlap: float, most_nested: float = np.inf, ranked: bool = False) -> np.ndarray:
    """Keep the best of each cluster, moved towards the others that frame the same face.

    A box joins a better one that holds its centre and overlaps it by more than either limit. Unless `ranked`, the
    rows keep their order, in which the next module reads a large frame from top to bottom and not at random.
    """
    if len(candidates) < 2:
        return candidates
    keys = _sort_keys(candidates)
    keys.sort()
    return _merge(candidates, keys, most_overlap, most_nested, ranked)


@kernel
def _sort_keys(candidates: np.ndarray) -> np.ndarray:
    """The falling logit above the row's number. NumPy sorts these several times faster than a stable `argsort`."""
    keys = np.empty(len(candidates), np.int64)
    for row in range(len(candidates)):
        keys[row] = int(min(max(candidates[row, LOGIT], -1000), 1000) * -(1 << 20)) << 32 | row
    return keys


def one_for_each_face(candidates: np.ndarray) -> np.ndarray:
    """The last merge, best first. Earlier, a box inside a better one may yet turn out to be the right one."""
    return merge(candidates, MOST_OVERLAP, MOST_NESTED, ranked=True)


@kernel
def _merge(
    candidates: np.ndarray, keys: np.ndarray, most_overlap: float, most_nested: float, ranked: bool
) -> np.ndarray:
    # Each kept box is listed in the grid cells that it covers, so the work grows with the count, not its square.
    left, top, right, bottom, smallest = np.inf, np.inf, -np.inf, -np.inf, np.inf
    for row in range(len(candidates)):
        left, right = min(left, candidates[row, X]), max(right, candidates[row, X])
        top, bottom = min(top, candidates[row, Y]), max(bottom, candidates[row, Y])
        smallest = min(smallest, candidates[row, WIDTH])
    cell = max(2 * smallest, np.sqrt((right - left) * (bottom - top) / len(candidates)), 1.0)
    columns, rows = int((right - left) / cell) + 1, int((bottom - top) / cell) + 1
    latest = np.zeros(columns * rows, np.int64)
    entries = [(0, 0)]  # a row, and the cell's entry before this one

    merged, weights, count = np.empty_like(candidates), np.zeros(len(candidates), np.float32), 0
    for key in keys:
        row = key & 0xFFFFFFFF
        x, y = candidates[row, X] - left, candidates[row, Y] - top
        entry = latest[int(y / cell) * columns + int(x / cell)]
        while entry:
            best, earlier = entries[entry]
            union, nested = overlap(candidates, row, candidates, best)
            if (union > most_overlap or nested > most_nested) and _holds_centre(candidates, best, row):
                if union > _SAME_FACE:
                    weight = np.exp(candidates[row, LOGIT] - candidates[best, LOGIT])
                    weights[best] += weight
                    mean = load(merged, best * COLUMNS)
                    mean += (load(candidates, row * COLUMNS) - mean) * (weight / weights[best])
                    store(merged, best * COLUMNS, mean)
                    merged[best, LEVEL], merged[best, LOGIT] = candidates[best, LEVEL], candidates[best, LOGIT]
                break
            entry = earlier
        if entry:
            continue
        store(merged, row * COLUMNS, load(candidates, row * COLUMNS))
        weights[row] = 1
        across, down = candidates[row, WIDTH] / 2, candidates[row, HEIGHT] / 2
        for j in range(max(int((y - down) / cell), 0), min(int((y + down) / cell) + 1, rows)):
            for i in range(max(int((x - across) / cell), 0), min(int((x + across) / cell) + 1, columns)):
                entries.append((row, latest[j * columns + i]))
                latest[j * columns + i] = len(entries) - 1

    kept = np.empty_like(candidates)
    for place in range(len(keys)):
        row = keys[place] & 0xFFFFFFFF if ranked else place
        store(kept, count * COLUMNS, load(merged, row * COLUMNS))
        count += weights[row] > 0
    return kept[:count]


@inlined
def _holds_centre(candidates: np.ndarray, outer: int, inner: int) -> bool:
    across, down = candidates[inner, X] - candidates[outer, X], candidates[inner, Y] - candidates[outer, Y]
    return 2 * abs(across) < candidates[outer, WIDTH] and 2 * abs(down) < candidates[outer, HEIGHT]


def corners(candidates: np.ndarray) -> np.ndarray:
    """(N, 4) boxes as x1, y1, x2, y2."""
    centres, halves = candidates[:, X : Y + 1], candidates[:, WIDTH : HEIGHT + 1] / 2
    return np.hstack([centres - halves, centres + halves])
