"""Chips: the labelled faces, aligned and with a margin, in one memory-mapped file that needs no decoding."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ....detector.alignment import aligned_crops, as_points, fit_template
from ....detector.cascade.crops import crop_pattern
from ....detector.descriptors import ROLL, wrapped
from ....detector.frames import as_frame
from ....errors import DataError
from ...datasets.coco import Description, LabelledImage, Person
from ..pages import HELD_OUT_ONE_IN, is_held_out
from ..recipe import Crop

NOBODY = -1
_MARGIN = 1.25  # a chip's span over its crop's, which leaves room for jitter
_OVERSAMPLING = 1.5  # a chip's side over its crop's


@dataclass(frozen=True)
class Labels:
    """One row for each face that has a label of one kind. A pose's roll is counted from that of its chip."""

    targets: np.ndarray
    people: np.ndarray  # from 0, or NOBODY
    held_out: np.ndarray
    landmarks: np.ndarray
    images: np.ndarray  # which image each is in, in rising order


def collect_labels(images: Sequence[LabelledImage], key: str) -> Labels | None:
    """The faces that have the label `key` and all their landmarks, if there are any."""
    faces = [
        (number, image, description)
        for number, image in enumerate(images)
        for description in image.descriptions
        if getattr(description, key) is not None and np.isfinite(image.landmarks[description.face]).all()
    ]
    if not faces:
        return None
    if len(lengths := {len(getattr(description, key)) for _, _, description in faces}) > 1:
        raise DataError(f"the labels have embeddings of different lengths: {min(lengths)} and {max(lengths)}")
    targets = np.array([getattr(description, key) for _, _, description in faces], np.float32)
    landmarks = np.array([image.landmarks[description.face] for _, image, description in faces])
    if key == "pose":
        rolls = np.angle([fit_template(points)[1] for points in as_points(landmarks)], deg=True)
        targets[:, ROLL] = wrapped(targets[:, ROLL] - rolls)
    numbers: dict[Person, int] = {}
    people = [numbers.setdefault(each.person, len(numbers)) if each.person else NOBODY for _, _, each in faces]
    held_out = np.array([_is_held_out(image, description) for _, image, description in faces])
    if min(held_out.sum(), (~held_out).sum()) < 2:
        raise DataError(f"too few faces have the label `{key}`: one in {HELD_OUT_ONE_IN} is held out, and two must be")
    return Labels(targets, np.array(people), held_out, landmarks, np.array([number for number, _, _ in faces]))


def _is_held_out(image: LabelledImage, description: Description) -> bool:
    """All the pictures of one person are on the same side of the split."""
    if description.person is None:
        return is_held_out(image)
    return zlib.crc32(description.person.name.encode()) % HELD_OUT_ONE_IN == 0


def chip_density(crop: Crop) -> float:
    """A chip's pixels to a face's width."""
    return crop.side * _OVERSAMPLING / (crop.span * _MARGIN)


def build_chips(images: Sequence[LabelledImage], labels: Labels, crop: Crop, file: Path) -> np.ndarray:
    """(N, side, side, 3) BGR, written to `file` unless an earlier run finished it."""
    side = round(crop.side * _OVERSAMPLING)
    if not file.exists():
        pattern, partial = crop_pattern(side, crop.span * _MARGIN, 0), file.with_suffix(".partial")
        numbers, firsts = np.unique(labels.images, return_index=True)
        groups = zip(numbers, np.split(labels.landmarks, firsts[1:]), strict=True)
        with partial.open("wb") as chips:
            for number, landmarks in tqdm(groups, "aligning faces", len(numbers), unit="image"):
                chips.write(aligned_crops(as_frame(images[number].read()), landmarks, pattern, side).data)
        partial.replace(file)
    return np.asarray(np.memmap(file, np.uint8, "r")).reshape(-1, side, side, 3)
