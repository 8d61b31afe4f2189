"""Finds the faces in one image."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..configs.loading import load_config
from ..errors import ConfigError
from .cascade.cascade import Cascade
from .descriptors import Embedder, PoseEstimator
from .faces import Faces
from .frames import ImageLike, as_frame
from .nn.model_file import SHIPPED, shared_model
from .results import as_faces
from .user_module import Judge, UserModule


class FaceFinder:
    """The arguments that `Detector` and `Tracker` share."""

    def __init__(
        self,
        preset: str = "balanced",
        *,
        min_face: float | None = None,
        min_score: float | None = None,
        any_angle: bool = False,
        embed: bool = False,
        pose: bool = False,
        threads: int = 1,
        config: str | os.PathLike[str] | Mapping | None = None,
        model: str | os.PathLike[str] | None = None,
        modules: Sequence[str | Judge] | None = None,
    ) -> None:
        """
        Args:
            preset: "fast", "balanced" or "accurate".
            min_face: the narrowest face to look for, in pixels. Doubling it makes the search four times smaller.
            min_score: from 0 to 1; faces that score less are left out.
            any_angle: also search for faces that lie on their side or upside down.
            embed: also give each face an embedding, which tells people apart.
            pose: also give each face its yaw, pitch and roll.
            threads: how many share the work on a frame. The result is the same for any number.
            config: a YAML file or a mapping that overrides any part of the preset.
            model: a file from `facesieve train`, in place of the shipped weights.
            modules: the stages after the pre-network, in order: the config's by name, and functions of your own.
        """
        if isinstance(modules, str) or not all(isinstance(each, str) or callable(each) for each in modules or ()):
            raise ConfigError("modules must be a list of the names of stages and of functions")
        names = None if modules is None else [each for each in modules if isinstance(each, str)]
        self.config = load_config(preset, config, min_face=min_face, min_score=min_score, modules=names)
        stages = [each if isinstance(each, str) else UserModule(each) for each in modules or self.config.modules]
        self._model = shared_model(SHIPPED if model is None else model)
        self.cascade = Cascade(self.config, self._model, threads, any_angle, stages)
        self._embedder = Embedder(self._model) if embed else None
        self._pose_estimator = PoseEstimator(self._model) if pose else None

    def _described(self, faces: Faces, frame: np.ndarray) -> Faces:
        """With the embeddings and poses that were asked for."""
        if self._embedder:
            faces = replace(faces, embeddings=self._embedder(frame, faces.landmarks))
        if self._pose_estimator:
            faces = replace(faces, poses=self._pose_estimator(frame, faces.landmarks))
        return faces


# Python puts this name in the error for a wrong argument, and users know no other classes.
FaceFinder.__init__.__qualname__ = "Detector or Tracker"


class Detector(FaceFinder):
    """Remembers nothing between images, so one detector can serve many threads."""

    def detect(self, image: ImageLike, *, rgb: bool = False) -> Faces:
        """The faces, best first, in a PIL image, a file, or a uint8 array that is grey, BGR or, with `rgb`, RGB."""
        frame = as_frame(image, rgb)
        found = self.cascade.finish(frame, self.cascade.search(self.cascade.scene(frame)))
        return self._described(as_faces(found, frame, self.config.min_score), frame)
