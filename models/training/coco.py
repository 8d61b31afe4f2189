"""Reads folders of images with COCO JSON labels."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from facesieve.errors import DataError

# Ours, Roboflow's and CVAT's, each with the folder that holds the images.
LABEL_FILES = {
    "labels.json": ".",
    "_annotations.coco.json": ".",
    "annotations/instances_default.json": "images/default",
    "annotations/person_keypoints_default.json": "images/default",
}
Length = Annotated[FiniteFloat, Field(ge=0)]


class _Image(BaseModel):
    id: int
    file_name: str


class _Annotation(BaseModel):
    image_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, Length, Length]
    iscrowd: bool = False
    keypoints: list[FiniteFloat] = []


class _Labels(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]


@dataclass(frozen=True)
class LabelledImage:
    """Boxes are x1, y1, x2, y2. A landmark that was not labelled is NaN."""

    path: Path
    boxes: np.ndarray
    landmarks: np.ndarray
    ignored: np.ndarray

    def read(self) -> np.ndarray:
        try:
            data = np.fromfile(self.path, np.uint8)
        except OSError as error:
            raise DataError(f"cannot read {self.path}: {error.strerror}") from error
        image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
        if image is None:
            raise DataError(f"{self.path} is not an image")
        return image


def read_coco(folder: Path) -> list[LabelledImage]:
    """Every annotation is a face, except that `iscrowd` marks a region that is neither face nor background."""
    name = next((name for name in LABEL_FILES if (folder / name).is_file()), None)
    if name is None:
        raise DataError(f"{folder} has no COCO labels; looked for {', '.join(LABEL_FILES)}")
    labels = _parse(folder / name)

    by_image = defaultdict(list)
    for annotation in labels.annotations:
        by_image[annotation.image_id].append(annotation)
    ids = {image.id for image in labels.images}
    if len(ids) < len(labels.images):
        raise DataError(f"{folder / name}: two images have the same id")
    if strays := by_image.keys() - ids:
        raise DataError(f"{folder / name}: an annotation names image {min(strays)}, which is not listed")

    images = folder / LABEL_FILES[name]
    return [_labelled(images / image.file_name, by_image[image.id]) for image in labels.images]


def _parse(path: Path) -> _Labels:
    try:
        return _Labels.model_validate_json(path.read_text("utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise DataError(f"cannot read {path} as UTF-8 text: {error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "top level"
        raise DataError(f"{path}: {place}: {first['msg']}") from error


def _labelled(path: Path, annotations: list[_Annotation]) -> LabelledImage:
    faces = [annotation for annotation in annotations if not annotation.iscrowd]
    landmarks = np.full((len(faces), 5, 2), np.nan, np.float32)
    for points, face in zip(landmarks, faces, strict=True):
        if len(face.keypoints) == 15:
            labelled = np.reshape(face.keypoints, (5, 3))
            points[:] = np.where(labelled[:, 2:] > 0, labelled[:, :2], np.nan)
    return LabelledImage(path, _corners(faces), landmarks, _corners([a for a in annotations if a.iscrowd]))


def _corners(annotations: list[_Annotation]) -> np.ndarray:
    boxes = np.array([annotation.bbox for annotation in annotations], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes
