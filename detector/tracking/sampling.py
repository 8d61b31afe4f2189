"""Chooses the few detections that are worth embedding, since one costs as much as tracking a whole frame."""

from typing import NamedTuple

import numpy as np

from ..cascade.candidates import LEFT_EYE, LOGIT, RIGHT_EYE, face_size
from ..simd import LANES, inlined, kernel, load, store
from .appearance import APPEARANCE_SIZE, similarity
from .tracks import CLEAR_LOGIT

_SMALLEST, _LARGE_ENOUGH = 10, 45  # face sizes in pixels
_PROFILE, _FRONTAL = 0.08, 0.33  # the distance between the eyes, in face sizes
_LEAST_FACTOR = 0.15
_SHORTEST_WAIT = 0.1  # seconds. It doubles with each sample, as there is less left to learn
_LONGEST_WAIT_IF_CHANGED = 0.4
_BETTER = 1.5  # times the best quality so far
_CHANGED = 0.4  # the similarity in appearance below which it may be someone else


class Sample(NamedTuple):
    place: int  # among the faces reported
    row: int  # among the tracks
    quality: float


@kernel
def choose_samples(tracks: np.ndarray, rows: np.ndarray, longest_wait: float) -> list[Sample]:
    """Of the tracks in `rows`, those that are new, seen better, changed, or long unchecked."""
    chosen = []
    for place in range(len(rows)):
        track = tracks[rows[place]]
        wait = min(_SHORTEST_WAIT * 2.0 ** min(track.samples, 30), longest_wait)
        if track.samples and track.time_unsampled < min(wait, _LONGEST_WAIT_IF_CHANGED):
            continue
        quality = _quality(tracks["detection"], rows[place])
        if (
            quality > _BETTER * track.best_quality
            or track.time_unsampled >= min(4 * wait, longest_wait)
            or similarity(track.sampled_appearance, track.latest_appearance) < _CHANGED
        ):
            chosen.append(Sample(place, rows[place], quality))
            track.samples, track.time_unsampled = track.samples + 1, 0
            track.best_quality = max(track.best_quality, quality)
            for at in range(0, APPEARANCE_SIZE, LANES):
                store(track.sampled_appearance, at, load(track.latest_appearance, at))
    return chosen


@inlined
def _quality(detections: np.ndarray, row: int) -> float:
    """Up to 1, for a face that is large, clear and turned to the camera."""
    face, size = detections[row], face_size(detections, row)
    eyes = np.hypot(face[RIGHT_EYE] - face[LEFT_EYE], face[RIGHT_EYE + 1] - face[LEFT_EYE + 1]) / size
    return _ramp(size, _SMALLEST, _LARGE_ENOUGH) * _ramp(eyes, _PROFILE, _FRONTAL) * _ramp(face[LOGIT], -1, CLEAR_LOGIT)


@inlined
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), _LEAST_FACTOR), 1.0)
