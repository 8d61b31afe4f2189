"""Turns examples into network inputs and targets, by the detector's own sampling, with random damage."""

import numpy as np

from ...detector.cascade.candidates import COLUMNS, HEIGHT, LANDMARKS, LOGIT, WIDTH, X, Y
from ...detector.cascade.crops import luma, normalise, sample
from ...detector.cascade.modules.experts import GATE, MIRRORED_LANDMARKS
from ...detector.cascade.resampling import blend
from ...detector.simd import LANES, WORD, clip, floats, inlined, ints, kernel, load, load_words, store_words
from .examples import BACKGROUND
from .pages import SIDE, Pages

# The columns of the table that says how to damage each crop.
_BLUR_ACROSS, _BLUR_DOWN, _SATURATION, _CURVE, _HAZE, _NOISE, _NOISE_AT, _NOISE_STEP = range(8)
_SHADE_ACROSS, _SHADE_DOWN, _GAINS = range(8, 11)
_NOISE_TABLE = np.random.default_rng(0).standard_normal(1 << 19, np.float32)
_POSE_BOUNDS = (0.18, 0.5)  # the nose's offset from between the eyes, in eye distances: frontal, turned, profile


def render(
    pages: Pages,
    examples: np.ndarray,
    pattern: np.ndarray,
    columns: int,
    jitter: float,
    rng: np.random.Generator,
    harsh: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Crops of BGR words at the points of `pattern`, which has `columns` in each row, and their targets.

    A target has an expert's columns, with the pose as the gate and 0 or 1 as the logit. NaN is no target.
    `harsh` also puts some crops far out of focus, some in very bad light, and some behind another.
    """
    count, is_face = len(examples), examples["face"] != BACKGROUND
    # Hard background stops being hard when moved far.
    spread = jitter * np.where(is_face, np.where(rng.random(count) < 0.15, 2.0, 1.0), 0.5)
    shifts = rng.standard_normal((count, 3)) * spread[:, None]
    sizes = examples["size"] * np.exp(shifts[:, 2] * 1.15)
    centres = np.column_stack([examples["x"], examples["y"]]) + shifts[:, :2] * sizes[:, None]
    axes = _random_axes(count, rng) * sizes[:, None, None]

    crops = np.empty((count, pattern.shape[1] * WORD), np.uint8)
    bounds, damage = _random_edges(centres, sizes, rng), _random_damage(is_face, rng)
    if harsh:
        _worsen(damage, columns, rng)
    _render(pages.pixels, examples["page"].copy(), bounds, pattern, columns, centres, axes, damage, _NOISE_TABLE, crops)
    crops = crops.reshape(count, -1, columns, WORD)
    _cover(crops, rng)
    if harsh:
        _crowd(crops, rng)

    targets = np.full((count, COLUMNS), np.nan, np.float32)
    targets[:, LOGIT] = 0
    targets[is_face] = _face_targets(pages, examples["face"][is_face], centres[is_face], axes[is_face], jitter)
    return crops, targets


@kernel
def normalise_all(pattern: np.ndarray, crops: np.ndarray) -> None:
    for item in range(len(crops)):
        normalise(pattern, crops[item].ravel(), 0)


def _sometimes(chance: float | np.ndarray, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return values * (rng.random(len(values)) < chance)


def _random_axes(count: int, rng: np.random.Generator) -> np.ndarray:
    """Matrices that tilt, stretch and mirror."""
    angles = np.radians(
        _sometimes(0.6, rng.normal(0, 7, count), rng) + _sometimes(0.14, rng.uniform(-40, 40, count), rng)
    )
    stretch = np.exp(rng.normal(0, 0.05, count))
    across = stretch * rng.choice([-1, 1], count)
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos * across, -sin / stretch, sin * across, cos / stretch], axis=1).reshape(count, 2, 2)


def _random_edges(centres: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pretend that the frame ends near some examples, or inside them."""
    count = len(sizes)
    close_up = rng.random((count, 1)) < 0.03
    reach = np.where(close_up, rng.uniform(0.4, 0.9, (count, 4)), np.inf)
    reach = np.where(rng.random((count, 4)) < 0.035, rng.uniform(0.05, 0.9, (count, 4)), reach)
    low = np.clip(centres - reach[:, :2] * sizes[:, None], 0, SIDE - 1)
    return np.hstack([low, np.clip(centres + reach[:, 2:] * sizes[:, None], low + 1, SIDE)]).astype(np.int64)


def _random_damage(is_face: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Faces are grey or dark more often than background is, which offsets a network's lower confidence there."""
    count = len(is_face)
    damage = np.zeros((count, _GAINS + 3), np.float32)
    blur = _sometimes(0.3, rng.uniform(0, 1, count), rng)
    damage[:, _BLUR_ACROSS] = np.maximum(blur, _sometimes(0.04, rng.uniform(0.5, 1, count), rng))
    damage[:, _BLUR_DOWN] = blur
    colour = rng.random(count) > np.where(is_face, 0.4, 0.3)
    damage[:, _SATURATION] = colour * rng.uniform(0.5, 1.35, count)
    damage[:, _CURVE] = _sometimes(0.6, rng.uniform(-0.8, 0.8, count), rng)
    damage[:, _HAZE] = _sometimes(0.15, rng.uniform(0, 0.45, count), rng)
    dark = rng.random(count) < np.where(is_face, 0.22, 0.14)
    damage[:, _NOISE] = _sometimes(np.where(dark, 0.7, 0.25), rng.uniform(0, 4, count), rng)
    damage[:, _NOISE_AT] = rng.integers(len(_NOISE_TABLE) // 2, size=count)
    damage[:, _NOISE_STEP] = colour * 1000  # grey pictures have the same noise in each channel
    brightness = rng.normal(0, 0.15, count) + dark * rng.uniform(-1.8, -0.3, count)
    cast = rng.normal(0, 1, (count, 3)) * (np.where(rng.random(count) < 0.06, 0.3, 0.05) * colour)[:, None]
    damage[:, _GAINS:] = np.exp(brightness[:, None] + cast)
    return damage


def _worsen(damage: np.ndarray, columns: int, rng: np.random.Generator) -> None:
    """Add defocus, light from one side, crushed shadows, burnt highlights and the grain of a high gain."""
    count = len(damage)
    defocus = _sometimes(0.08, 1 + rng.random(count) ** 2 * columns**2 / 180, rng)
    damage[:, _BLUR_ACROSS : _BLUR_DOWN + 1] += defocus[:, None]
    damage[:, _SHADE_ACROSS] = _sometimes(0.15, rng.normal(0, 0.55, count), rng)
    damage[:, _SHADE_DOWN] = _sometimes(0.08, rng.normal(0, 0.4, count), rng)
    damage[:, _HAZE] -= _sometimes(0.06, rng.uniform(0, 0.7, count), rng)
    damage[:, _GAINS:] *= 1 + _sometimes(0.06, rng.uniform(0, 1.1, count), rng)[:, None]
    damage[:, _NOISE] += _sometimes(0.06, rng.uniform(0, 10, count), rng) * damage[:, _GAINS + 1]


def _cover(crops: np.ndarray, rng: np.random.Generator) -> None:
    """Hide a patch of some crops behind the rim of another."""
    count, rows, columns = crops.shape[:3]
    for item in np.flatnonzero(rng.random(count) < 0.12):
        tall, wide, top, left = rng.uniform((0.15, 0.15, 0, 0), (0.45, 0.45, 1, 1)) * (rows, columns, 1, 1)
        y, x = int(top * (rows - tall)), int(left * (columns - wide))
        crops[item, y : y + int(tall), x : x + int(wide)] = crops[item - 1, rows - int(tall) :, : int(wide)]


def _crowd(crops: np.ndarray, rng: np.random.Generator) -> None:
    """Put the middle of another crop, often a face, in front of one side of some."""
    count, height, side = crops.shape[:3]
    y, x = np.mgrid[:height, :side]
    head = np.nonzero(np.hypot((x / side - 0.5) / 0.3, (y / height - 0.5) / 0.38) < 1)
    for item in np.flatnonzero(rng.random(count) < 0.04):
        angle, distance = rng.uniform(-0.2, np.pi + 0.2), rng.uniform(0.32, 0.45) * side
        rows, columns = head[0] + round(1.2 * distance * np.sin(angle)), head[1] + round(distance * np.cos(angle))
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < side)
        crops[item, rows[inside], columns[inside]] = crops[rng.integers(count)][head][inside]


def _face_targets(pages: Pages, faces: np.ndarray, centres: np.ndarray, axes: np.ndarray, jitter: float) -> np.ndarray:
    to_crop = np.linalg.inv(axes)
    boxes = pages.boxes[faces]
    points = np.concatenate([(boxes[:, None, :2] + boxes[:, None, 2:]) / 2, pages.landmarks[faces]], axis=1)
    points = (points - centres[:, None]) @ to_crop.swapaxes(1, 2)
    mirrored = np.linalg.det(axes) < 0
    marks = np.where(mirrored[:, None, None], points[:, 1:][:, MIRRORED_LANDMARKS], points[:, 1:])

    targets = np.empty((len(faces), COLUMNS), np.float32)
    targets[:, X : Y + 1] = points[:, 0]
    # A face is nearer an ellipse than a rectangle, so its box hardly grows when it tilts.
    targets[:, WIDTH : HEIGHT + 1] = np.log(np.linalg.norm(to_crop * (boxes[:, None, 2:] - boxes[:, None, :2]), axis=2))
    targets[:, LANDMARKS:] = marks.reshape(-1, 10)
    # A box far off its face is taught where to move, but not what to score.
    miss = np.sqrt((points[:, 0] ** 2).sum(axis=1) + targets[:, WIDTH : HEIGHT + 1].mean(axis=1) ** 2)
    targets[:, LOGIT] = np.where(miss < 0.1 + 2.5 * jitter, 1, np.nan)
    eyes = marks[:, 1] - marks[:, 0]
    turn = abs(((marks[:, 2] - marks[:, :2].mean(axis=1)) * eyes).sum(axis=1)) / ((eyes**2).sum(axis=1) + 1e-6)
    targets[:, GATE] = np.where(np.isnan(turn), np.nan, np.searchsorted(_POSE_BOUNDS, turn))
    return targets


@kernel
def _render(
    pixels: np.ndarray,
    pages: np.ndarray,
    bounds: np.ndarray,
    pattern: np.ndarray,
    columns: int,
    centres: np.ndarray,
    axes: np.ndarray,
    damage: np.ndarray,
    noise: np.ndarray,
    crops: np.ndarray,
) -> None:
    size, row_size = crops.shape[1], columns * WORD
    sharp, soft = np.zeros(size + 2 * row_size, np.uint8), np.zeros(size + 2 * row_size, np.uint8)
    for item in range(len(crops)):
        (left, top, right, bottom), (a, b), (c, d) = bounds[item], axes[item, 0], axes[item, 1]
        centre = centres[item, 0], centres[item, 1]
        sample(pixels[pages[item]], (left, top, right, bottom), pattern, centre, (a, b, c, d), sharp, row_size)
        for done in range(int(np.ceil(damage[item, _BLUR_ACROSS]))):
            _blur(sharp, soft, row_size, WORD, min(damage[item, _BLUR_ACROSS] - done, 1))
            _blur(soft, sharp, row_size, row_size, min(max(damage[item, _BLUR_DOWN] - done, 0), 1))
        _relight(sharp[row_size:], pattern, damage[item], noise, crops[item])


@inlined
def _blur(source: np.ndarray, target: np.ndarray, margin: int, step: int, strength: float) -> None:
    for i in range(margin):
        source[i], source[-1 - i] = source[margin + i], source[-1 - margin - i]
    for at in range(margin, len(source) - margin, LANES * WORD):
        neighbours = blend(load_words(source, at - step), load_words(source, at + step), 128)
        store_words(target, at, blend(load_words(source, at), neighbours, int(strength * 170)))


@inlined
def _relight(source: np.ndarray, pattern: np.ndarray, damage: np.ndarray, noise: np.ndarray, crop: np.ndarray) -> None:
    for i in range(0, len(crop) // WORD, LANES):
        pixels, words = load_words(source, i * WORD), ints(0)
        grey, u, v = floats(luma(pixels)), load(pattern, i), load(pattern, pattern.shape[1] + i)
        shade = clip(u * damage[_SHADE_ACROSS] + v * damage[_SHADE_DOWN] + 1, 0.2, 1.6)
        for channel in range(3):
            values = grey + (floats(pixels >> 8 * channel & 255) - grey) * damage[_SATURATION]
            values += values * (1 - values * (1 / 255)) * damage[_CURVE]
            values = (values + (170 - values) * damage[_HAZE]) * damage[_GAINS + channel] * shade
            values += load(noise, int(damage[_NOISE_AT] + channel * damage[_NOISE_STEP]) + i) * damage[_NOISE]
            words = words | ints(clip(values + 0.5, 0, 255)) << 8 * channel
        store_words(crop, i * WORD, words)
