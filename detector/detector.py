"""Finds the faces in one image."""

import os
from collections.abc import Mapping

from ..configs.loading import load_config
from .cascade.candidates import one_for_each_face
from .cascade.cascade import Cascade
from .faces import Faces
from .frames import ImageLike, as_frame
from .nn.model_file import SHIPPED, load_model
from .results import as_faces


class CascadeUser:
    """The arguments that `Detector` and `Tracker` share."""

    def __init__(
        self,
        preset: str = "balanced",
        *,
        min_face: float | None = None,
        min_score: float | None = None,
        threads: int = 1,
        config: str | os.PathLike[str] | Mapping | None = None,
        model: str | os.PathLike[str] | None = None,
    ) -> None:
        """
        Args:
            preset: "fast", "balanced" or "accurate".
            min_face: the narrowest face to look for, in pixels. Doubling it makes the search four times smaller.
            min_score: from 0 to 1; faces that score less are left out. It never changes the search.
            threads: how many share the work on a frame. The result is the same for any number.
            config: a YAML file or a mapping that overrides any part of the preset.
            model: a file from `facesieve train`, in place of the shipped weights.
        """
        self.config = load_config(preset, config, min_face=min_face, min_score=min_score)
        self.cascade = Cascade(self.config, load_model(SHIPPED if model is None else model), threads)
        self._prepare()

    def _prepare(self) -> None:
        """A subclass's own set-up, so that it need not repeat the arguments."""


class Detector(CascadeUser):
    """Remembers nothing between images, so one detector can serve many threads."""

    def detect(self, image: ImageLike, *, rgb: bool = False) -> Faces:
        """The faces in a uint8 grey, BGR or BGRA image, best first."""
        frame = as_frame(image, rgb)
        found = self.cascade.search(self.cascade.scene(frame))
        return as_faces(one_for_each_face(found), frame, self.config.min_score)
