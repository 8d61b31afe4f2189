"""Numbers faces strictly enough to leave one visible by its number.

The tracker keeps an ID across a gap, a crossing or a cut when the face is probably the same. Here, each of those
starts a new number, and so does a sudden change of place or look.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np

from ...detector.faces import Face, Faces
from ..sources.frame import Frame
from .box_grid import BoxGrid
from .masks import HEAD, SURE, HeadShape, Mask, head_mask, overlap
from .template import Template

# In seconds: how long a face may go unseen, and how long a crossing casts doubt.
_LONGEST_GAP, _DOUBT_FOR = 0.5, 0.3
# By `overlap`: of a face with itself a moment ago, and of two faces that could be taken for each other.
_LEAST_STEP, _CROSSING = 0.25, 0.15
# A face's change is 1 less its correlation with its template. It may be this much, plus a multiple of recent changes.
_SLIGHT_CHANGE, _CHANGE_JUMP, _MOST_CHANGE = 0.1, 2.0, 0.6
_SHAKE = 0.2  # of a box's size, allowed for in that


@dataclass
class _Tracklet:
    number: int
    box: np.ndarray
    template: Template
    seen: float
    sure: bool = False
    crossed: float | None = None
    usual_change: float = _SLIGHT_CHANGE

    def take(self, frame: Frame, face: Face, crossing: bool) -> bool:
        """Go on with this sighting, unless it might be someone else."""
        parted = self.crossed is not None and not crossing and frame.time - self.crossed > _DOUBT_FOR
        # This catches a cut from one speaker to another in front of the same backdrop.
        moved = self.box + np.tile((face.box - self.box).reshape(2, 2).mean(axis=0), 2)
        change = 1 - self.template.find(frame.image, moved, _SHAKE)[0]
        changed = change > min(_SLIGHT_CHANGE + _CHANGE_JUMP * self.usual_change, _MOST_CHANGE)
        if parted or changed or overlap(face.box, self.box) < _LEAST_STEP:
            return False
        self.box, self.template, self.seen = face.box, Template(frame.image, face.box), frame.time
        self.usual_change = max(change, 0.8 * self.usual_change)
        return True


class TrackletNumbers:
    """Splits tracks into tracklets, each of which is surely one person."""

    def __init__(self, shape: HeadShape = HEAD) -> None:
        self._shape = shape
        self._tracklets: dict[int, _Tracklet] = {}
        self._numbers = count(1)

    def __call__(self, frame: Frame, faces: Faces, cut: bool) -> list[Mask]:
        """`frame` is grey."""
        now = frame.time
        self._tracklets = (
            {}
            if cut
            else {key: tracklet for key, tracklet in self._tracklets.items() if now - tracklet.seen <= _LONGEST_GAP}
        )
        # Faces that have just vanished count too, since the one in front may have taken the track of the one behind.
        rivals = {key: tracklet.box for key, tracklet in self._tracklets.items() if tracklet.sure}
        seen = {face.id or 0: face for face in faces}
        grid = BoxGrid(rivals | {key: face.box for key, face in seen.items() if face.score >= SURE or key in rivals})
        masks = []
        for key, face in seen.items():
            crossing = any(rival != key for rival in grid.overlapping(face.box, _CROSSING))
            tracklet = self._tracklets.get(key)
            if tracklet is None or not tracklet.take(frame, face, crossing):
                tracklet = self._tracklets[key] = _Tracklet(
                    next(self._numbers), face.box, Template(frame.image, face.box), now
                )
            tracklet.sure |= face.score >= SURE
            if crossing:
                tracklet.crossed = now
            mask = head_mask(tracklet.number, face, frame, self._shape)
            masks.append(mask._replace(certain=tracklet.crossed is None))
        return masks
