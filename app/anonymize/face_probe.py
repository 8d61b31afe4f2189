"""Looks for the face under one mask, at a cost that does not depend on the frame's size."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...detector.faces import Face
from ..outputs.thumbnail import thumbnail
from ..settings import DetectorSettings
from ..sources.frame import Frame
from .masks import Mask, area, shared_area

if TYPE_CHECKING:
    from ...detector.detector import Detector

_SIDE, _MIN_FACE = 160, 32  # pixels
_VIEW = 1.3  # times the mask's size, so that a face that is half under it is seen to be so
_COVERED = 0.85  # of a face's box
_MIN_SCORE = 0.15


class FaceProbe:
    def __init__(self, settings: DetectorSettings, embed: bool = False) -> None:
        self._model, self._embed = settings.model, embed

    @cached_property
    def detector(self) -> "Detector":
        from ... import Detector

        options = {"min_face": _MIN_FACE, "min_score": _MIN_SCORE, "model": self._model}
        return Detector("accurate", any_angle=True, embed=self._embed, **options)  # type: ignore[arg-type]

    def face_under(self, frame: Frame, mask: Mask) -> Face | None:
        """The clearest face that the mask's box covers. Its place is in a crop, and not in the frame."""
        faces = self.detector.detect(thumbnail(frame, mask.box, _SIDE, _VIEW))
        size = (mask.box[2:] - mask.box[:2]) * (float(frame.pixel_aspect), 1)
        reach = size / size.max() / _VIEW * _SIDE / 2
        covered = shared_area(_SIDE / 2 + np.concatenate([-reach, reach]), faces.boxes) / area(faces.boxes)
        return next(iter(faces[covered >= _COVERED]), None)
