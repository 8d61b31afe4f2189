"""Reads the photograph by which a user points at a person."""

from pathlib import Path

import numpy as np

from .errors import SourceError
from .settings import DetectorSettings
from .sources.still import read_image

_BYSTANDER = 0.25  # of the largest face's area, under which another is taken for part of the background


def embedding_in(photo: Path, settings: DetectorSettings) -> np.ndarray:
    """Of the photograph's one face, by the model that `settings` name."""
    from .. import Detector

    detector = Detector("accurate", model=settings.model, min_score=0.5, any_angle=True, embed=True)
    faces = detector.detect(read_image(photo).image)
    if not len(faces) or faces.embeddings is None:
        raise SourceError(f"no face was found in {photo}; choose a clear photograph of the person")
    areas = (faces.boxes[:, 2:] - faces.boxes[:, :2]).prod(axis=1)
    if (count := np.count_nonzero(areas >= _BYSTANDER * areas.max())) > 1:
        raise SourceError(f"{photo} shows {count} faces; crop it to the one person")
    return faces.embeddings[areas.argmax()]
