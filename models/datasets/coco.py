"""Reads folders of images with COCO JSON labels."""

import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple, cast

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, ValidationError

from ...configs.validation import explain
from ...detector.image_file import read_image
from ...errors import DataError, ImageError

log = logging.getLogger(__name__)

_BESIDE_IMAGES = ("labels.json", "_annotations.coco.json", "result.json")  # ours, Roboflow's and Label Studio's
LABEL_FILES = (*_BESIDE_IMAGES, "annotations/instances_*.json", "annotations/*keypoints_*.json")  # CVAT's and COCO's
Length = Annotated[FiniteFloat, Field(ge=0)]


def _direction(numbers: list[float]) -> np.ndarray:
    """Packed as soon as it is read, since a list of floats takes sixteen times the memory."""
    vector = np.array(numbers)
    if not 0 < (length := np.linalg.norm(vector)) < np.inf:
        raise ValueError("an embedding needs a length above 0")
    return (vector / length).astype(np.float16)


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | None = None
    bbox: tuple[FiniteFloat, FiniteFloat, Length, Length]
    iscrowd: bool = False
    keypoints: list[FiniteFloat] = []
    score: FiniteFloat | None = None
    embedding: Annotated[list[FiniteFloat], AfterValidator(_direction)] | None = None
    pose: tuple[FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    person: int | str | None = None


class _Category(BaseModel):
    id: int
    name: str


class _Labels(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


class Person(NamedTuple):
    """Two label files may use one name for different people."""

    file: Path
    name: str


class Description(NamedTuple):
    """What the labels say of face number `face` of an image, beyond where it is. An embedding has length 1."""

    face: int
    embedding: np.ndarray | None
    pose: tuple[float, float, float] | None
    person: Person | None


@dataclass(frozen=True)
class LabelledImage:
    """Boxes are x1, y1, x2, y2. A landmark that was not labelled is NaN. `size` is what the labels say, if they do.

    The scores are those of a model that made the labels, and NaN where there are none.
    """

    path: Path
    boxes: np.ndarray
    landmarks: np.ndarray
    ignored: np.ndarray
    scores: np.ndarray
    ignored_scores: np.ndarray
    size: tuple[int, int] | None = None
    descriptions: tuple[Description, ...] = ()

    def read(self) -> np.ndarray:
        """The upright BGR pixels, which must have the size at which they were labelled."""
        try:
            pixels = read_image(self.path).pixels
        except ImageError as error:
            raise DataError(str(error)) from error
        height, width, _ = pixels.shape
        if self.size and self.size != (width, height):
            raise DataError(
                f"{self.path} is {width}x{height} when upright, but was labelled at "
                f"{self.size[0]}x{self.size[1]}: it has been resized, or its EXIF rotation was not applied"
            )
        return pixels


def read_coco(data: Path, categories: Collection[str] = ()) -> list[LabelledImage]:
    """The images of a folder, or of one label file. `iscrowd` marks a region that is neither face nor background.

    Args:
        categories: those that are faces, as `face_categories` takes them.
    """
    file = data if data.is_file() else _label_file(data)
    labels = _parse(file)
    names = {category.id: category.name for category in labels.categories}
    kinds = [names.get(each.category_id or 0, str(each.category_id)) for each in labels.annotations]
    used = {kind for each, kind in zip(labels.annotations, kinds, strict=True) if not each.iscrowd}
    faces = face_categories(file, used, categories)

    by_image = defaultdict(list)
    for annotation, kind in zip(labels.annotations, kinds, strict=True):
        if kind in faces or (annotation.iscrowd and kind not in used):
            by_image[str(annotation.image_id)].append(annotation)
    ids = {str(image.id) for image in labels.images}
    if len(ids) < len(labels.images):
        raise DataError(f"{file}: two images have the same id")
    if strays := by_image.keys() - ids:
        raise DataError(f"{file}: an annotation names image {min(strays)}, which is not listed")
    if labels.annotations and all(max(each.bbox) <= 1 for each in labels.annotations):
        raise DataError(f"{file}: the boxes are fractions of the image, but COCO's are in pixels")

    folder = _image_folder(file, labels.images)
    return [_labelled(file, folder, image, by_image[str(image.id)]) for image in labels.images]


def face_categories(file: Path, used: set[str], chosen: Collection[str]) -> set[str]:
    """Of the categories that a label file uses: those chosen, or else the only one, or else the one called face."""
    listed = ", ".join(map(repr, sorted(used)))
    if unknown := set(chosen) - used:
        raise DataError(f"{file} has no boxes of category {min(unknown)!r}; choose from {listed}")
    if chosen or len(used) < 2:
        return set(chosen or used)
    if not (faces := {name for name in used if name.casefold() in ("face", "faces")}):
        raise DataError(f"{file} has the categories {listed}; call the faces' `face`, or give eval a --category")
    if others := used - faces:
        log.info("%s: not counted as faces: %s", file, ", ".join(map(repr, sorted(others))))
    return faces


def _label_file(folder: Path) -> Path:
    for pattern in LABEL_FILES:
        if len(files := sorted(folder.glob(pattern))) == 1:
            return files[0]
        if files:
            raise DataError(f"{folder} has several label files; choose from {', '.join(map(str, files))}")
    if splits := sorted({file.parent for name in _BESIDE_IMAGES for file in folder.glob(f"*/{name}")}):
        raise DataError(f"{folder} has no COCO labels of its own; choose from {', '.join(map(str, splits))}")
    raise DataError(f"{folder} has no COCO labels; looked for {', '.join(LABEL_FILES)}")


def _image_folder(file: Path, images: list[_Image]) -> Path:
    """Beside the labels, or where CVAT or COCO keeps the subset that the label file is named after."""
    places = [file.parent, file.parent / "images"]
    if file.absolute().parent.name == "annotations":
        root = file.absolute().parent.parent
        subset = file.stem.removeprefix("instances_").removeprefix("person_keypoints_")
        places = [root / "images" / subset, root / "images", root / subset, *places]
    return next((place for image in images[:10] for place in places if (place / _name(image)).exists()), places[0])


def _name(image: _Image) -> str:
    """Labels that were exported on Windows have its separators."""
    return image.file_name.replace("\\", "/")


def read_label_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise DataError(f"cannot read {path} as UTF-8 text: {error}") from error


def _parse(path: Path) -> _Labels:
    try:
        return _Labels.model_validate_json(read_label_text(path))
    except ValidationError as error:
        raise DataError(f"{path}: {explain(error, _Labels)}") from error


def _labelled(file: Path, folder: Path, image: _Image, annotations: list[_Annotation]) -> LabelledImage:
    faces = [annotation for annotation in annotations if not annotation.iscrowd]
    landmarks = np.full((len(faces), 5, 2), np.nan, np.float32)
    for points, face in zip(landmarks, faces, strict=True):
        if len(face.keypoints) == 15:
            labelled = np.reshape(face.keypoints, (5, 3))
            points[:] = np.where(labelled[:, 2:] > 0, labelled[:, :2], np.nan)
    ignored = [annotation for annotation in annotations if annotation.iscrowd]
    size = (image.width, image.height) if image.width and image.height else None
    descriptions = tuple(
        Description(number, cast(np.ndarray | None, face.embedding), face.pose, _person(file, face))
        for number, face in enumerate(faces)
        if face.embedding is not None or face.pose is not None
    )
    labels = _corners(faces), landmarks, _corners(ignored), _scores(faces), _scores(ignored)
    return LabelledImage(folder / _name(image), *labels, size, descriptions)


def _person(file: Path, face: _Annotation) -> Person | None:
    return None if face.person is None else Person(file, str(face.person))


def _scores(annotations: list[_Annotation]) -> np.ndarray:
    return np.array([np.nan if each.score is None else each.score for each in annotations], np.float32)


def _corners(annotations: list[_Annotation]) -> np.ndarray:
    boxes = np.array([annotation.bbox for annotation in annotations], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes
