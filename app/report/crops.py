"""Writes each person's best aligned faces."""

import re
from pathlib import Path

import numpy as np

from ...detector.alignment import align
from ...detector.faces import Face, Faces
from ..outputs.destinations import write_whole
from ..outputs.output import Output, writing
from ..result import Result
from ..sources.frame import Frame, with_square_pixels
from .appearances import Appearances, Regroup
from .pictures import PictureChooser

_MOST_CROPS = 5  # of a person
_LEAST_SHARE = 1 / 3  # of the quality of a person's best
_NAME = re.compile(r"person-[0-9]{3,}-[0-9]\.jpg")


def prepare_folder(folder: Path) -> list[Path]:
    """Make the folder, and return the names to reserve: an earlier run's crops, and the first of this one's."""
    with writing(folder):
        folder.mkdir(exist_ok=True)
        return sorted({*_crops_in(folder), _path(folder, 1, 1)})


class CropWriter(Output):
    """Writes when it is closed, since only then is it known which faces are the best."""

    def __init__(self, folder: Path, regroup: Regroup | None) -> None:
        self._folder = folder
        self._appearances = Appearances(PictureChooser(_aligned, _MOST_CROPS, jpeg_quality=95), regroup)

    def write(self, result: Result) -> None:
        self._appearances.add(result.frame, result.faces)

    def close(self) -> None:
        if not self._appearances.frames:
            return
        crops = {}
        for person in self._appearances.people():
            pictures = person.pictures[:_MOST_CROPS]
            for rank, picture in enumerate(pictures, 1):
                if person.number and picture.quality >= _LEAST_SHARE * pictures[0].quality:
                    crops[_path(self._folder, person.number, rank)] = picture.jpeg
        for path, jpeg in crops.items():
            write_whole(path, jpeg)
        # A crop that an earlier run left would pass for this run's person of the same number.
        with writing(self._folder):
            for path in _crops_in(self._folder).difference(crops):
                path.unlink()


def _path(folder: Path, person: int, rank: int) -> Path:
    return folder / f"person-{person:03}-{rank}.jpg"


def _crops_in(folder: Path) -> set[Path]:
    return {path for path in folder.iterdir() if _NAME.fullmatch(path.name)}


def _aligned(frame: Frame, face: Face) -> np.ndarray:
    image = with_square_pixels(frame.image, frame.pixel_aspect)
    landmarks = face.landmarks * (image.shape[1] / frame.image.shape[1], 1)
    return align(image, Faces(face.box[None], np.array([face.score]), landmarks[None]))[0]
