"""Turns examples into network inputs and targets, by the detector's own sampling, shifted, turned and damaged."""

from typing import NamedTuple

import numpy as np

from ...detector.cascade.candidates import COLUMNS, HEIGHT, LANDMARKS, LOGIT, WIDTH, X, Y
from ...detector.cascade.crops import normalise, sample
from ...detector.cascade.modules.experts import GATE, MIRRORED_LANDMARKS
from ...detector.cascade.resampling import prefetch_bytes
from ...detector.simd import WORD, inlined, kernel
from .chance import sometimes
from .damage import damage
from .examples import BACKGROUND
from .pages import Pages

COLOURS = {"most_tint": 32.0, "warm": True}  # how the detector's crops are normalised
_LARGEST_PREFETCH = 64
_TINY = 18  # a face size, in pixels
_POSE_BOUNDS = (0.18, 0.5)  # the nose's offset from between the eyes, in eye distances: frontal, turned, profile
_WIDE_TILT = np.radians(50)  # a quarter turn's share of the circle, and some overlap
_FURTHEST_TILT = np.radians(70)


class Jitter(NamedTuple):
    """How a face lies in the boxes that reach a stage.

    Attributes:
        shift: the standard deviation of its place, in face sizes.
        size: that of the logarithm of its size.
        tilted: the share that are tilted by any angle that one quarter turn must cover.
    """

    shift: float
    size: float
    tilted: float = 0.0


def render(
    pages: Pages,
    examples: np.ndarray,
    pattern: np.ndarray,
    columns: int,
    jitter: Jitter,
    rng: np.random.Generator,
    harsh: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Crops of BGR words at the points of `pattern`, which has `columns` in each row, and their targets.

    A target has an expert's columns, with the pose as the gate and a probability as the logit. NaN is no target.
    """
    count, is_face = len(examples), examples["face"] != BACKGROUND
    # Hard background stops being hard when moved far.
    spread = np.where(is_face, np.where(rng.random(count) < 0.15, 2.0, 1.0), 0.5)
    shifts = rng.standard_normal((count, 3)) * spread[:, None] * (jitter.shift, jitter.shift, jitter.size)
    sizes = examples["size"] * np.exp(shifts[:, 2])
    centres = np.column_stack([examples["x"], examples["y"]]) + shifts[:, :2] * sizes[:, None]
    axes = _random_axes(examples["angle"], jitter.tilted * np.where(is_face, 1, 0.5), rng) * sizes[:, None, None]

    crops = np.empty((count, pattern.shape[1] * WORD), np.uint8)
    bounds = _random_edges(centres, sizes, examples["view"], rng)
    _sample_all(pages.pixels, examples["page"].copy(), bounds, pattern, centres, axes, crops)
    # A tiny or doubtful face is hard as it is, and with more damage would be a blob.
    faint = (examples["size"] < _TINY) | (is_face & (pages.certainties[examples["face"]] < 1))
    damage(crops, pattern, columns, is_face, rng, harsh, spared=rng.random(count) < np.where(faint, 0.8, 0.2))

    targets = np.full((count, COLUMNS), np.nan, np.float32)
    targets[:, LOGIT] = 0
    targets[is_face] = _face_targets(pages, examples["face"][is_face], centres[is_face], axes[is_face], jitter)
    return crops.reshape(count, -1, columns, WORD), targets


@kernel
def normalise_all(pattern: np.ndarray, crops: np.ndarray, most_tint: float = np.inf, warm: bool = False) -> None:
    for item in range(len(crops)):
        normalise(pattern, crops[item].ravel(), 0, most_tint, warm)


def _random_axes(angles: np.ndarray, tilted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Matrices that turn, stretch and mirror."""
    count = len(angles)
    angles = angles + sometimes(0.6, rng.normal(0, np.radians(7), count), rng)
    angles += sometimes(tilted, rng.uniform(-_WIDE_TILT, _WIDE_TILT, count), rng)
    stretch = np.exp(rng.normal(0, 0.05, count))
    across = stretch * rng.choice([-1, 1], count)
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos * across, -sin / stretch, sin * across, cos / stretch], axis=1).reshape(count, 2, 2)


def _random_edges(centres: np.ndarray, sizes: np.ndarray, views: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pretend that the frame ends near some examples, or inside them, as in a close-up."""
    count = len(sizes)
    close_up = rng.uniform(0.8, 1.2, (count, 4)) * rng.uniform(0.27, 0.75, (count, 1)) * (0.9, 1.1, 0.9, 1.1)
    reach = np.where(rng.random((count, 1)) < 0.035, close_up, np.inf)
    reach = np.where(rng.random((count, 4)) < 0.03, rng.uniform(0.05, 0.9, (count, 4)), reach)
    low = np.clip(centres - reach[:, :2] * sizes[:, None], views[:, :2], views[:, 2:] - 1)
    return np.hstack([low, np.clip(centres + reach[:, 2:] * sizes[:, None], low + 1, views[:, 2:])]).astype(np.int64)


def _face_targets(pages: Pages, faces: np.ndarray, centres: np.ndarray, axes: np.ndarray, jitter: Jitter) -> np.ndarray:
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
    # A box far off its face, or far off its angle, is taught where to move, but not what to score.
    miss = np.sqrt((points[:, 0] ** 2).sum(axis=1) + targets[:, WIDTH : HEIGHT + 1].mean(axis=1) ** 2)
    downwards = (marks[:, 3:] - marks[:, :2]).sum(axis=1)
    askew = abs(np.arctan2(downwards[:, 0], downwards[:, 1])) > _FURTHEST_TILT
    near = miss < 0.1 + 1.25 * (jitter.shift + jitter.size)
    targets[:, LOGIT] = np.where(near & ~askew, pages.certainties[faces], np.nan)
    eyes = marks[:, 1] - marks[:, 0]
    turn = abs(((marks[:, 2] - marks[:, :2].mean(axis=1)) * eyes).sum(axis=1)) / ((eyes**2).sum(axis=1) + 1e-6)
    targets[:, GATE] = np.where(np.isnan(turn), np.nan, np.searchsorted(_POSE_BOUNDS, turn))
    return targets


@kernel
def _sample_all(
    pixels: np.ndarray,
    pages: np.ndarray,
    bounds: np.ndarray,
    pattern: np.ndarray,
    centres: np.ndarray,
    axes: np.ndarray,
    crops: np.ndarray,
) -> None:
    for item in range(len(crops)):
        ahead = min(item + 1, len(crops) - 1)
        reach = np.hypot(axes[ahead, 0, 0], axes[ahead, 0, 1]) * pattern[0, -1]
        _prefetch_crop(pixels[pages[ahead]], centres[ahead], reach)
        (left, top, right, bottom), (a, b), (c, d) = bounds[item], axes[item, 0], axes[item, 1]
        centre = centres[item, 0], centres[item, 1]
        sample(pixels[pages[item]], (left, top, right, bottom), pattern, centre, (a, b, c, d), crops[item], 0)


@inlined
def _prefetch_crop(page: np.ndarray, centre: np.ndarray, reach: float) -> None:
    """The pages are far larger than any cache, so each row would else be waited for in turn."""
    radius = int(min(reach, _LARGEST_PREFETCH)) + 1
    for y in range(int(centre[1]) - radius, int(centre[1]) + radius):
        prefetch_bytes(page, (y * page.shape[1] + int(centre[0]) - radius) * 3, 6 * radius)
