"""Packs the training images, shrunk, onto square pages in one memory-mapped file.

Pages can be searched by the real cascade and cropped at random with no decoding. A tight portrait gets
neighbours there too, so that "the picture ends here" does not become a cue for a face.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ...errors import DataError
from ..datasets.coco import LabelledImage

SIDE = 1024
SMALLEST_FACE = 10  # narrower faces are left undecided
HELD_OUT_ONE_IN = 16
_IMAGES_PER_PACKING = 2000


@dataclass(frozen=True)
class Pages:
    """Pixels and labels. Faces and ignored regions are sorted by page."""

    pixels: np.ndarray
    boxes: np.ndarray
    landmarks: np.ndarray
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

    def faces_on(self, page: int) -> slice:
        return slice(*np.searchsorted(self.face_page, [page, page + 1]))

    def ignored_on(self, page: int) -> np.ndarray:
        return self.ignored[slice(*np.searchsorted(self.ignored_page, [page, page + 1]))]


@dataclass(frozen=True)
class _Tile:
    pixels: np.ndarray
    boxes: np.ndarray
    landmarks: np.ndarray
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
            tiles = [_shrunk(images[index], rng) for index in order[start : start + _IMAGES_PER_PACKING]]
            progress.update(len(tiles))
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


def _shrunk(image: LabelledImage, rng: np.random.Generator) -> _Tile:
    """Shrink to little more than the networks can see, which lets a large data set fit in memory."""
    pixels = image.read()
    height, width = pixels.shape[:2]
    widths = image.boxes[:, 2] - image.boxes[:, 0]
    area_allowed = 45_000 + 32_000 * len(widths)
    scale = min(1.0, SIDE / max(height, width), (area_allowed / (height * width)) ** 0.5)
    if len(widths):
        # A few faces stay large, so that an eye or a nose alone is learnt as background.
        wanted = 140 if rng.random() < 0.05 else np.exp(rng.uniform(np.log(24), np.log(52)))
        scale = min(scale, wanted / max(np.percentile(widths, 25), 1))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Mostly clean, sometimes aliased: a large face is sampled with four taps when detecting.
    method = cv2.INTER_AREA if rng.random() < 0.85 or scale < 0.3 else cv2.INTER_LINEAR
    factors = np.array([size[0] / width, size[1] / height] * 2, np.float32)
    boxes = image.boxes * factors
    usable = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= SMALLEST_FACE
    ignored = np.vstack([image.ignored * factors, boxes[~usable]])
    shrunk = cv2.resize(pixels, size, interpolation=method)
    return _Tile(shrunk, boxes[usable], image.landmarks[usable] * factors[:2], ignored)
