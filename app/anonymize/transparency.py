"""A transparent photograph is searched on white, and a pale face in it may show only on a dark page."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from ...detector.faces import Faces
from ..result import Result
from .box_grid import BoxGrid

if TYPE_CHECKING:
    from ...detector.tracker import Tracker

_SAME_FACE = 0.5  # by `overlap`


def with_faces_on_black(result: Result, tracker: "Tracker") -> Faces:
    """The faces that the tracker has just found, and those that it finds when the picture is laid on black."""
    frame, known = result.frame, result.faces
    if frame.alpha is None or frame.alpha.min() == 255:
        return known
    on_black = cv2.subtract(frame.image, cv2.cvtColor(255 - frame.alpha, cv2.COLOR_GRAY2BGR))
    # Long enough after the first that all of it is searched.
    faces = tracker.update(on_black, frame.time + tracker.config.tracking.sweep_every + 1)
    ids, grid = set(result.ids), BoxGrid(dict(enumerate(known.boxes)))
    new = faces[[face.id not in ids and not grid.overlapping(face.box, _SAME_FACE) for face in faces]]
    pairs = ((getattr(known, field.name), getattr(new, field.name)) for field in fields(Faces))
    joined: list[Any] = [None if one is None else np.concatenate([one, other]) for one, other in pairs]
    return Faces(*joined)
