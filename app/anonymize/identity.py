"""Numbers faces strictly enough to leave one visible by its number.

The tracker keeps an ID across a gap, a crossing or a cut when the face is probably the same. Here, each of those
starts a new number.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np

from facesieve.app.anonymize.masks import SURE, Mask, head_of, shared_part
from facesieve.app.sources.frame import Frame
from facesieve.faces import Faces

# In seconds: how long a face may go unseen, and how long a crossing casts doubt.
_LONGEST_GAP, _DOUBT_FOR = 0.5, 0.3
# By `shared_part`: of a face with itself a moment ago, and of two faces that could be taken for each other.
_LEAST_STEP, _CROSSING = 0.25, 0.15


@dataclass
class _Run:
    number: int
    box: np.ndarray
    seen: float
    sure: bool = False
    crossed: float | None = None


class Identities:
    def __init__(self) -> None:
        self._runs: dict[int | None, _Run] = {}
        self._numbers = count(1)

    def __call__(self, frame: Frame, faces: Faces, cut: bool) -> list[Mask]:
        now = frame.time
        self._runs = {} if cut else {key: run for key, run in self._runs.items() if now - run.seen <= _LONGEST_GAP}
        # Faces that have just vanished count too, since the one in front may have taken the track of the one behind.
        rivals = {key: run.box for key, run in self._runs.items() if run.sure}
        rivals |= {face.id: face.box for face in faces if face.score >= SURE or face.id in rivals}
        keys, boxes = np.array(list(rivals)), np.array(list(rivals.values())).reshape(-1, 4)
        masks = []
        for face in faces:
            crossing = (shared_part(face.box, boxes)[keys != face.id] > _CROSSING).any()
            run = self._runs.get(face.id)
            parted = run and run.crossed is not None and not crossing and now - run.crossed > _DOUBT_FOR
            if run is None or parted or shared_part(face.box, run.box) < _LEAST_STEP:
                run = self._runs[face.id] = _Run(next(self._numbers), face.box, now)
            run.box, run.seen, run.sure = face.box, now, run.sure or face.score >= SURE
            if crossing:
                run.crossed = now
            masks.append(Mask(run.number, head_of(face, float(frame.pixel_aspect)), face.score, run.crossed is None))
        return masks
