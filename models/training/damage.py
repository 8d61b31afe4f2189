"""What the world does to a crop: things in front of the face, blur, bad light, odd colour and noise."""

from typing import Any

import numpy as np

from ...detector.cascade.crops import luma
from ...detector.cascade.resampling import blend
from ...detector.simd import LANES, WORD, clip, floats, inlined, ints, kernel, load, load_words, store_words
from .chance import sometimes
from .occlusion import occlude

_DAMAGE = np.dtype(
    [
        ("blur_across", "f4"),  # passes of a three-point filter
        ("blur_down", "f4"),
        ("saturation", "f4"),
        ("curve", "f4"),
        ("haze", "f4"),
        ("shade_across", "f4"),
        ("shade_down", "f4"),
        ("gains", "f4", 3),
        ("channels", "i4", 3),  # which of B, G and R each is taken from
        ("noise", "f4"),
        ("noise_start", "i4"),
        ("noise_step", "i4"),  # from one channel's noise to the next's
    ]
)
_NOISE_TABLE = np.random.default_rng(0).standard_normal(1 << 19, np.float32)


def damage(
    crops: np.ndarray,
    pattern: np.ndarray,
    columns: int,
    is_face: np.ndarray,
    rng: np.random.Generator,
    harsh: bool,
    spared: np.ndarray | None = None,
) -> None:
    """Spoil, in place, rows of BGR words that were sampled at the points of `pattern`, which has `columns` in a row.

    Args:
        harsh: add the worst cases, which teach little before the ordinary ones are known.
        spared: which crops keep all their detail. Only their light and colour change.
    """
    spared = np.zeros(len(crops), bool) if spared is None else spared
    occlude(crops, pattern, columns, spared, rng, harsh)
    table = _ordinary_damage(is_face, rng)
    if harsh:
        _worsen(table, columns, is_face, rng)
    for loss in ("blur_across", "blur_down", "haze", "noise"):
        table[loss][spared] = 0
    _apply(table, pattern, columns, _NOISE_TABLE, crops)


def _ordinary_damage(is_face: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Faces are grey or dark more often than background is, which offsets a network's lower confidence there."""
    count = len(is_face)
    table = np.zeros(count, _DAMAGE)
    table["blur_down"] = blur = sometimes(0.25, rng.uniform(0, 1, count), rng)
    table["blur_across"] = np.maximum(blur, sometimes(0.04, rng.uniform(0.5, 1, count), rng))
    in_colour = rng.random(count) > np.where(is_face, 0.3, 0.22)
    table["saturation"] = in_colour * rng.uniform(0.5, 1.35, count)
    table["curve"] = sometimes(0.6, rng.uniform(-0.8, 0.8, count), rng)
    table["haze"] = sometimes(0.15, rng.uniform(0, 0.45, count), rng)
    dark = rng.random(count) < np.where(is_face, 0.2, 0.13)
    table["noise"] = sometimes(np.where(dark, 0.7, 0.25), rng.uniform(0, 4, count), rng)
    table["noise_start"] = rng.integers(len(_NOISE_TABLE) // 2, size=count)
    table["noise_step"] = in_colour * 1000  # grey pictures have the same noise in each channel
    brightness = rng.normal(0, 0.15, count) + dark * rng.uniform(-1.8, -0.3, count)
    cast = rng.normal(0, 1, (count, 3)) * (np.where(rng.random(count) < 0.06, 0.3, 0.05) * in_colour)[:, None]
    table["gains"], table["channels"] = np.exp(brightness[:, None] + cast), (0, 1, 2)
    return table


def _worsen(table: np.ndarray, columns: int, is_face: np.ndarray, rng: np.random.Generator) -> None:
    """Add defocus, side light, crushed shadows, burnt highlights, grain or dither, and colours that no skin has."""
    count = len(table)
    defocus = sometimes(0.06, 1 + rng.random(count) ** 2 * columns**2 / 180, rng)
    table["blur_across"] += defocus
    table["blur_down"] += defocus
    table["shade_across"] = sometimes(0.15, rng.normal(0, 0.55, count), rng)
    table["shade_down"] = sometimes(0.08, rng.normal(0, 0.4, count), rng)
    table["haze"] -= sometimes(0.05, rng.uniform(0, 0.7, count), rng)
    table["gains"] *= 1 + sometimes(0.05, rng.uniform(0, 1.1, count), rng)[:, None]
    table["noise"] += sometimes(0.07, rng.random(count) ** 2 * 28, rng) * table["gains"][:, 1]

    shuffled = rng.random(count) < 0.015
    table["channels"][shuffled] = rng.permuted(table["channels"][shuffled], axis=1)
    lamps = rng.normal(0, 1.1, (count, 3)) * (rng.random(count) < np.where(is_face, 0.06, 0.04))[:, None]
    table["gains"] *= np.exp(lamps - lamps.max(axis=1, keepdims=True))


@kernel
def _apply(table: np.ndarray, pattern: np.ndarray, columns: int, noise: np.ndarray, crops: np.ndarray) -> None:
    size, row_size = crops.shape[1], columns * WORD
    sharp, soft = np.zeros(size + 2 * row_size, np.uint8), np.zeros(size + 2 * row_size, np.uint8)
    for item in range(len(crops)):
        harm = table[item]
        for at in range(0, size, LANES * WORD):
            store_words(sharp, row_size + at, load_words(crops, item * size + at))
        for done in range(int(np.ceil(harm.blur_across))):
            _blur(sharp, soft, row_size, WORD, min(harm.blur_across - done, 1))
            _blur(soft, sharp, row_size, row_size, min(max(harm.blur_down - done, 0), 1))
        _relight(sharp[row_size:], pattern, harm, noise, crops[item])


@inlined
def _blur(source: np.ndarray, target: np.ndarray, margin: int, step: int, strength: float) -> None:
    for i in range(margin):
        source[i], source[-1 - i] = source[margin + i], source[-1 - margin - i]
    for at in range(margin, len(source) - margin, LANES * WORD):
        neighbours = blend(load_words(source, at - step), load_words(source, at + step), 128)
        store_words(target, at, blend(load_words(source, at), neighbours, int(strength * 170)))


@inlined
def _relight(source: np.ndarray, pattern: np.ndarray, harm: Any, noise: np.ndarray, crop: np.ndarray) -> None:
    for i in range(0, len(crop) // WORD, LANES):
        pixels, words = load_words(source, i * WORD), ints(0)
        grey, u, v = floats(luma(pixels)), load(pattern, i), load(pattern, pattern.shape[1] + i)
        shade = clip(u * harm.shade_across + v * harm.shade_down + 1, 0.2, 1.6)
        for channel in range(3):
            values = grey + (floats(pixels >> 8 * harm.channels[channel] & 255) - grey) * harm.saturation
            values += values * (1 - values * (1 / 255)) * harm.curve
            values = (values + (170 - values) * harm.haze) * harm.gains[channel] * shade
            values += load(noise, harm.noise_start + channel * harm.noise_step + i) * harm.noise
            words = words | ints(clip(values + 0.5, 0, 255)) << 8 * channel
        store_words(crop, i * WORD, words)
