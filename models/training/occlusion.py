"""Makes hard faces from easy ones, with ovals that stand for hands, scarves, visors, paint and other heads.

Background gets them as often as faces do, so that an oval is no cue.
"""

from typing import NamedTuple

import numpy as np

from ...detector.cascade.resampling import blend
from ...detector.simd import LANES, WORD, clip, ints, kernel, load, load_words, store_words

Range = tuple[float, float]


class _Kind(NamedTuple):
    """Places and radii are in face sizes from the crop's centre. `flatness` is the share of one plain colour."""

    chance: float
    across: Range
    down: Range
    half_width: Range
    half_height: Range
    opacity: Range = (1, 1)
    flatness: Range = (0, 0)
    is_head: bool = False


_KINDS = (
    _Kind(0.08, (-0.6, 0.6), (-0.6, 0.6), (0.12, 0.35), (0.12, 0.35)),  # a hand, or anything else
    _Kind(0.04, (-0.1, 0.1), (0.55, 0.68), (0.5, 0.8), (0.5, 0.6), flatness=(0, 1.3)),  # a scarf or a mask
    _Kind(0.025, (-0.1, 0.1), (-0.2, -0.08), (0.45, 0.7), (0.1, 0.24), (0.5, 1.2), (0.5, 1.3)),  # a visor
    _Kind(0.02, (-0.1, 0.1), (-0.65, -0.5), (0.55, 0.8), (0.35, 0.5), flatness=(0, 1.3)),  # a helmet or a brim
    _Kind(0.02, (-0.3, 0.3), (-0.3, 0.3), (0.2, 0.5), (0.2, 0.6), (0.25, 0.6), (1, 1)),  # paint
    _Kind(0.015, (0.5, 0.8), (-0.1, 0.6), (0.45, 0.55), (0.6, 0.7), is_head=True),
    _Kind(0.015, (-0.8, -0.5), (-0.1, 0.6), (0.45, 0.55), (0.6, 0.7), is_head=True),
    _Kind(0.015, (-0.4, 0.4), (0.7, 0.9), (0.45, 0.55), (0.6, 0.7), is_head=True),
)
_RANGES = _Kind._fields[1:-1]
_OVAL = np.dtype([("crop", "i8"), ("source", "i8"), ("colour", "i4"), *((name, "f4") for name in _RANGES)])


def occlude(
    crops: np.ndarray, pattern: np.ndarray, columns: int, spared: np.ndarray, rng: np.random.Generator, harsh: bool
) -> None:
    """Lay ovals, filled from other crops or with a colour, over some of `crops`, which are rows of BGR words."""
    kinds = _KINDS if harsh else _KINDS[:1]
    count, points = len(crops), pattern.shape[1]
    chosen = np.searchsorted(np.cumsum([kind.chance for kind in kinds]), rng.random(count))
    covered = np.flatnonzero((chosen < len(kinds)) & ~spared)
    low, high = np.array([kind[1:-1] for kind in kinds])[chosen[covered]].T
    ovals = np.zeros(len(covered), _OVAL)
    for name, values in zip(_RANGES, low + (high - low) * rng.random(low.shape), strict=True):
        ovals[name] = values
    # Mostly near grey, as cloth and helmets are.
    colours = rng.uniform(0, 255, (len(ovals), 1)) + rng.normal(0, 60, (len(ovals), 3)) * rng.random((len(ovals), 1))
    ovals["crop"], ovals["colour"] = covered, colours.clip(0, 255).astype(int) @ (1, 1 << 8, 1 << 16)

    # A head is the middle of another crop, often a face, and anything else is a random part of one.
    rows = pattern[1, ::columns].searchsorted(ovals["down"]) - points // columns // 2
    shifts = rows * columns + pattern[0, :columns].searchsorted(ovals["across"]) - columns // 2
    is_head = np.array([kind.is_head for kind in kinds])[chosen[covered]]
    starts = rng.integers(count, size=len(ovals)) * points - np.where(
        is_head, shifts, rng.integers(points, size=len(ovals))
    )
    ovals["source"] = starts.clip(0, (count - 1) * points)
    _paint(ovals, pattern, crops)


@kernel
def _paint(ovals: np.ndarray, pattern: np.ndarray, crops: np.ndarray) -> None:
    points = pattern.shape[1]
    for oval in ovals:
        for i in range(0, points, LANES):
            u = (load(pattern, i) - oval.across) / oval.half_width
            v = (load(pattern, points + i) - oval.down) / oval.half_height
            share = ints(clip((1 - u * u - v * v) * 6, 0, 1) * (min(oval.opacity, 1) * 256))
            filling = blend(
                load_words(crops, (oval.source + i) * WORD), ints(oval.colour), int(min(oval.flatness, 1) * 256)
            )
            at = (oval.crop * points + i) * WORD
            store_words(crops, at, blend(load_words(crops, at), filling, share))
