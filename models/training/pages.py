"""Packs the training images, shrunk, onto square pages in one memory-mapped file.

Pages can be searched by the real cascade and cropped at random with no decoding. A tight portrait gets
neighbours there too, so that "the picture ends here" does not become a cue for a face.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ...errors import DataError
from ..datasets.coco import LabelledImage
from .chance import log_uniform

SIDE = 1024
SMALLEST_FACE = 7  # narrower faces are left undecided
HELD_OUT_ONE_IN = 16
_IMAGES_PER_PACKING = 2000
_DETAIL_SIDE = 256
# An ignored box that a labelling model scored between these is a face with about these probabilities.
_DOUBTFUL_SCORES, _DOUBTFUL_TARGETS = (0.3, 0.5), (0.4, 0.9)
_BARELY_FOUND = 0.65  # a face that the labelling model scored less is a hard one
_BARELY_FOUND_WEIGHT, _UNSCORED_WEIGHT, _DOUBTFUL_WEIGHT = 2, 3, 1.5


@dataclass(frozen=True)
class Pages:
    """Pixels and labels. Faces and ignored regions are sorted by page.

    Attributes:
        certainties: the score that each face should get: 1, or less where its labeller was in doubt.
        weights: how often each face is to be drawn, against an ordinary one.
    """

    pixels: np.ndarray
    boxes: np.ndarray
    landmarks: np.ndarray
    certainties: np.ndarray
    weights: np.ndarray
    face_page: np.ndarray
    ignored: np.ndarray
    ignored_page: np.ndarray

    @classmethod
    def load(cls, stem: Path) -> "Pages":
        pixels = np.asarray(np.memmap(stem.with_suffix(".pixels"), np.uint8, "r")).reshape(-1, SIDE, SIDE, 3)
        with np.load(stem.with_suffix(".npz")) as labels:
            return cls(pixels, **labels)

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def has_landmarks(self) -> bool:
        """Whether enough faces have them for a network to learn a face's angle."""
        return bool(np.isfinite(self.landmarks).all(axis=(1, 2)).mean() > 0.25)

    def faces_on(self, page: int) -> slice:
        return slice(*np.searchsorted(self.face_page, [page, page + 1]))

    def ignored_on(self, page: int) -> np.ndarray:
        return self.ignored[slice(*np.searchsorted(self.ignored_page, [page, page + 1]))]


@dataclass(frozen=True)
class _Tile:
    pixels: np.ndarray
    boxes: np.ndarray
    landmarks: np.ndarray
    certainties: np.ndarray
    weights: np.ndarray
    ignored: np.ndarray


def is_held_out(image: LabelledImage) -> bool:
    """By name, so that an image stays on its side of the split when others are added."""
    return zlib.crc32(image.path.name.encode()) % HELD_OUT_ONE_IN == 0


def build_pages(images: Sequence[LabelledImage], stem: Path, rng: np.random.Generator) -> Pages:
    """Write the pages beside `stem`, unless an earlier run finished them."""
    if stem.with_suffix(".npz").exists():
        return Pages.load(stem)
    if not any(len(image.boxes) for image in images):
        raise DataError(f"too few labelled faces: none falls in the {stem.name} split")
    labels: dict[str, list[np.ndarray]] = {key: [] for key in Pages.__annotations__ if key != "pixels"}
    with stem.with_suffix(".pixels").open("wb") as file:
        for page, placed in enumerate(_layouts(images, rng, stem.name)):
            canvas = np.full((SIDE, SIDE, 3), rng.integers(256), np.uint8)
            for tile, x, y in placed:
                canvas[y : y + tile.pixels.shape[0], x : x + tile.pixels.shape[1]] = tile.pixels
                shift = np.array([x, y, x, y], np.float32)
                labels["boxes"].append(tile.boxes + shift)
                labels["landmarks"].append(tile.landmarks + shift[:2])
                labels["certainties"].append(tile.certainties)
                labels["weights"].append(tile.weights)
                labels["face_page"].append(np.full(len(tile.boxes), page))
                labels["ignored"].append(tile.ignored + shift)
                labels["ignored_page"].append(np.full(len(tile.ignored), page))
            file.write(canvas.data)
    partial = stem.with_suffix(".partial.npz")
    np.savez(partial, allow_pickle=False, **{key: np.concatenate(parts) for key, parts in labels.items()})
    partial.replace(stem.with_suffix(".npz"))
    return Pages.load(stem)


def _layouts(
    images: Sequence[LabelledImage], rng: np.random.Generator, name: str
) -> Iterator[list[tuple[_Tile, int, int]]]:
    order = rng.permutation(len(images))
    with tqdm(total=len(images), desc=f"packing {name} images", unit="image") as progress:
        for start in range(0, len(order), _IMAGES_PER_PACKING):
            batch = order[start : start + _IMAGES_PER_PACKING]
            tiles = [tile for index in batch for tile in _tiles(images[index], rng)]
            progress.update(len(batch))
            tiles.sort(key=lambda tile: -tile.pixels.shape[0])
            while tiles:
                yield _fill_page(tiles)


def _fill_page(tiles: list[_Tile]) -> list[tuple[_Tile, int, int]]:
    """Guillotine packing: takes from `tiles`, which are sorted tallest first, whatever fits."""
    placed, gaps = [], [(0, 0, SIDE, SIDE)]
    while gaps:
        x, y, width, height = gaps.pop()
        fitting = (i for i, t in enumerate(tiles) if t.pixels.shape[0] <= height and t.pixels.shape[1] <= width)
        if (index := next(fitting, None)) is not None:
            tile = tiles.pop(index)
            tall, wide = tile.pixels.shape[:2]
            placed.append((tile, x, y))
            gaps += [(x, y + tall, width, height - tall), (x + wide, y, width - wide, tall)]
    return placed


def _tiles(image: LabelledImage, rng: np.random.Generator) -> Iterator[_Tile]:
    """The image, shrunk to little more than the networks can see, which lets a large data set fit in memory."""
    whole = _labelled_tile(image)
    height, width = whole.pixels.shape[:2]
    widths = whole.boxes[:, 2] - whole.boxes[:, 0]
    is_empty = not len(widths) and not len(whole.ignored)
    if is_empty and rng.random() < 0.6:
        yield _detail(whole, rng)
        return
    area_allowed = 22_000 + 13_000 * whole.weights.sum()
    scale = min(1.0, SIDE / max(height, width), (area_allowed / (height * width)) ** 0.5)
    if not len(widths):
        yield _shrunk(whole, scale, rng)
        return
    # A few faces stay large, so that an eye or a nose alone is learnt as background.
    wanted = 140 if rng.random() < 0.05 else log_uniform(24, 52, rng)
    yield _shrunk(whole, min(scale, wanted / max(np.percentile(widths, 25), 1)), rng)

    # A tiny face is known by the body under it, so only whole scenes are shown from afar as well.
    afar = log_uniform(8, 16, rng) / max(np.median(widths), 1)
    if afar < 0.7 * scale and np.median(widths) < width / 4 and rng.random() < 0.4 * whole.weights.max():
        yield _compressed(_shrunk(whole, afar, rng), rng)


def _labelled_tile(image: LabelledImage) -> _Tile:
    """Ignored boxes that are more likely faces than not join the faces. The hardest faces are among them."""
    doubtful = image.ignored_scores >= _DOUBTFUL_SCORES[0]
    targets = np.interp(image.ignored_scores[doubtful], _DOUBTFUL_SCORES, _DOUBTFUL_TARGETS)
    # A model's labels hold only the faces that it can see, so the rarer ones from people count for more.
    weights = np.where(
        image.scores < 1, np.where(image.scores < _BARELY_FOUND, _BARELY_FOUND_WEIGHT, 1), _UNSCORED_WEIGHT
    )
    return _Tile(
        image.read(),
        np.vstack([image.boxes, image.ignored[doubtful]]),
        np.vstack([image.landmarks, np.full((len(targets), 5, 2), np.nan, np.float32)]),
        np.concatenate([np.ones(len(weights)), targets], dtype=np.float32),
        np.concatenate([weights, targets * _DOUBTFUL_WEIGHT], dtype=np.float32),
        image.ignored[~doubtful],
    )


def _detail(tile: _Tile, rng: np.random.Generator) -> _Tile:
    """A part of a picture with no labels, at its own resolution, since foliage and print look otherwise when shrunk."""
    top, left = (rng.integers(max(length - _DETAIL_SIDE, 0) + 1) for length in tile.pixels.shape[:2])
    return replace(tile, pixels=tile.pixels[top : top + _DETAIL_SIDE, left : left + _DETAIL_SIDE].copy())


def _shrunk(tile: _Tile, scale: float, rng: np.random.Generator) -> _Tile:
    height, width = tile.pixels.shape[:2]
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Mostly clean, sometimes aliased: the tracker samples a large face with four taps.
    method = cv2.INTER_AREA if rng.random() < 0.85 or scale < 0.3 else cv2.INTER_LINEAR
    factors = np.array([size[0] / width, size[1] / height] * 2, np.float32)
    boxes = tile.boxes * factors
    usable = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= SMALLEST_FACE
    return _Tile(
        cv2.resize(tile.pixels, size, interpolation=method),
        boxes[usable],
        tile.landmarks[usable] * factors[:2],
        tile.certainties[usable],
        tile.weights[usable],
        np.vstack([tile.ignored * factors, boxes[~usable]]),
    )


def _compressed(tile: _Tile, rng: np.random.Generator) -> _Tile:
    """Shrinking leaves a tiny face cleaner than any camera would."""
    soft = cv2.GaussianBlur(tile.pixels, (5, 5), rng.uniform(0.2, 0.8))
    _, jpeg = cv2.imencode(".jpg", soft, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))])
    return replace(tile, pixels=np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)))
