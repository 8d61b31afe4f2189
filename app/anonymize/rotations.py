"""Searches a photograph at every quarter turn, since a scan or a stripped copy has no tag that says which way is up."""

from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from ..sources.frame import Frame
from .masks import SURE, Mask, head_box, overlap

if TYPE_CHECKING:
    from ...detector.tracker import Tracker

_TURNS = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
_SAME_FACE = 0.5  # by `overlap`


class _Sighting(NamedTuple):
    face: np.ndarray
    head: np.ndarray
    score: float


def masks_at_any_turn(frame: Frame, tracker: "Tracker") -> list[Mask]:
    found = [_search(frame.image, turns, tracker) for turns in range(4)]
    # Doubtful faces count only as the picture is shown, and at the turn that has the most to say for it.
    upright = max(range(4), key=lambda turns: sum(each.score**2 for each in found[turns]))
    masks: list[Mask] = []
    earlier = np.empty((0, 4))
    for turns in dict.fromkeys([upright, *range(4)]):
        for face, head, score in found[turns]:
            if (score >= SURE or turns in (0, upright)) and not (overlap(face, earlier) > _SAME_FACE).any():
                masks.append(Mask(len(masks) + 1, head, score, certain=True))
        earlier = np.vstack([earlier, *(each.face for each in found[turns] if each.score >= SURE)])
    return masks


def _search(image: np.ndarray, turns: int, tracker: "Tracker") -> list[_Sighting]:
    """The faces that are upright after so many turns anticlockwise, in the image's own pixels."""
    turned = cv2.rotate(image, _TURNS[turns - 1]) if turns else image

    def turned_back(box: np.ndarray) -> np.ndarray:
        height, width = turned.shape[:2]
        for _ in range(turns):
            left, top, right, bottom = box
            box, height, width = np.array([height - bottom, left, height - top, right]), width, height
        return box

    tracker.reset()
    return [
        _Sighting(turned_back(face.box), turned_back(head_box(face)), face.score)
        for face in tracker.update(turned, 0.0)
    ]
