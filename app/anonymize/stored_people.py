"""Lets a photograph be matched with the people in a file of masks, which holds no embeddings."""

import math
from collections.abc import Iterator

from ...detector.descriptors import Embedder
from ...detector.nn.model_file import SHIPPED, shared_model
from ...detector.tracking.grouping import Grouping
from ...detector.tracking.identity import Identity
from ..result import Result
from ..settings import DetectorSettings
from .face_probe import FaceProbe
from .masks import SURE

_SAMPLE_EVERY = 0.3  # seconds
_MOST_SAMPLES = 10  # of a tracklet
_LARGE_ENOUGH = 60  # the width of a mask whose face shows all that an embedding can use


class StoredPeople:
    """A step that embeds a few faces of each person."""

    def __init__(self, probe: FaceProbe, settings: DetectorSettings) -> None:
        self._probe, self._embedder = probe, Embedder(shared_model(settings.model or SHIPPED))
        self._identities: dict[str, Identity] = {}
        self._samples: dict[int, tuple[int, float]] = {}  # by tracklet: how many, and the time of the latest

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        for result in results:
            frame = result.frame
            for mask in (*(result.masks or ()), *result.lifted):
                count, latest = self._samples.get(mask.id, (0, -math.inf))
                due = count < _MOST_SAMPLES and frame.time - latest >= _SAMPLE_EVERY
                if due and mask.certain and mask.person and mask.score >= SURE:
                    self._samples[mask.id] = count + 1, frame.time
                    if (face := self._probe.face_under(frame, mask)) and face.embedding is not None:
                        new = Identity(len(self._identities) + 1, 0 * face.embedding, face.embedding)
                        identity = self._identities.setdefault(mask.person, new)
                        quality = face.score * min((mask.box[2] - mask.box[0]) / _LARGE_ENOUGH, 1)
                        identity.add(face.embedding, quality, agreement=0)
                if mask.certain and (seen := self._identities.get(mask.person)):
                    seen.show_from(frame.index, frame.index)
            yield result

    def grouping(self) -> tuple[Grouping, dict[int, list[str]]]:
        """And the codes of each of its people."""
        grouping = Grouping(self._identities.values(), self._embedder.threshold)
        codes: dict[int, list[str]] = {}
        for code, identity in self._identities.items():
            codes.setdefault(grouping.people[identity.track_id], []).append(code)
        return grouping, codes
