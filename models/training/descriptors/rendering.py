"""Turns chips into network inputs: misaligned as found landmarks would leave them, and sometimes damaged."""

from typing import NamedTuple

import cv2
import numpy as np

from ....detector.cascade.crops import crop_pattern, sample
from ....detector.simd import WORD, kernel
from ..augment import normalise_all
from ..damage import damage
from .chips import chip_density
from .recipe import DescriptorStep

_SMALL_SHARE = 0.4  # of the damaged crops
_SMALLEST_FACE = 14  # pixels wide


class Batch(NamedTuple):
    crops: np.ndarray
    tilts: np.ndarray  # in degrees, of each crop against its chip
    mirrored: np.ndarray  # after the tilt


def render(chips: np.ndarray, rows: np.ndarray, step: DescriptorStep, rng: np.random.Generator) -> Batch:
    """Crops of the chips in `rows`, normalised as the detector's are."""
    count, side = len(rows), step.crop.side
    pattern, density = crop_pattern(side, step.crop.span, step.crop.fovea), chip_density(step.crop)
    x, y, growth, tilt = rng.standard_normal((4, count)) * step.jitter * np.where(rng.random(count) < 0.15, 2, 1)
    centres = (1 + 1j) * chips.shape[1] / 2 + (x + 1j * y) * density
    axes, mirrored = density * np.exp(1.5 * growth + 2j * tilt), rng.random(count) < 0.5
    crops = np.empty((count, side, side, WORD), np.uint8)
    words = crops.reshape(count, -1)
    _sample_all(chips, rows, pattern, centres, axes, mirrored, words)

    if damaged := round(count * step.damaged):  # the first rows, which are in no order
        for crop in crops[: round(damaged * _SMALL_SHARE)]:
            _lose_detail(crop, step.crop.span, rng)
        damage(words[:damaged], pattern, side, np.ones(damaged, bool), rng, harsh=False)
    normalise_all(pattern, crops, np.inf)
    return Batch(crops, np.degrees(2 * tilt), mirrored)


def _lose_detail(crop: np.ndarray, span: float, rng: np.random.Generator) -> None:
    """Make a crop look as if its face had been only a few pixels wide."""
    side = len(crop)
    least = min(_SMALLEST_FACE * span, side)
    small = round(least * (side / least) ** rng.random())
    crop[:] = cv2.resize(cv2.resize(crop, (small, small), interpolation=cv2.INTER_AREA), (side, side))


@kernel
def _sample_all(
    chips: np.ndarray,
    rows: np.ndarray,
    pattern: np.ndarray,
    centres: np.ndarray,
    axes: np.ndarray,
    mirrored: np.ndarray,
    crops: np.ndarray,
) -> None:
    bounds = 0, 0, chips.shape[2], chips.shape[1]
    for item in range(len(rows)):
        centre, axis = centres[item], axes[item]
        across = -axis if mirrored[item] else axis
        matrix = across.real, -axis.imag, across.imag, axis.real
        sample(chips[rows[item]], bounds, pattern, (centre.real, centre.imag), matrix, crops[item], 0)
