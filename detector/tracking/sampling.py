"""Chooses the few detections that are worth embedding, since one costs as much as tracking a whole frame."""

from typing import Any, NamedTuple

import numpy as np

from ..cascade.candidates import HEIGHT, LEFT_EYE, LEFT_MOUTH, LOGIT, NOSE, RIGHT_EYE, RIGHT_MOUTH, WIDTH, X, Y
from ..simd import LANES, inlined, kernel, load, store
from .appearance import APPEARANCE_SIZE, similarity

# Each measure's values at which a sample is nearly worthless, and at which it is as good as any.
_SIZES = (10.0, 45.0)  # pixels
_LOGITS = (-1.0, 6.0)
_TURNS = (0.24, 0.1)  # how far the nose is to one side, in face sizes
_SPEEDS = (4.0, 1.2)  # face sizes a second, which blur it
_MARGINS = (0.2, 0.5)  # from its centre to the frame's edge, in face sizes
_LEAST_FACTOR = 0.15
_SHORTEST_WAIT = 0.1  # seconds. It doubles with each sample, as there is less left to learn
_LONGEST_WAIT_IF_CHANGED = 0.4
_BETTER, _WORSE = 1.5, 0.5  # times the best quality so far
_WORTHWHILE = 0.12  # the least gain in quality
_RETRY_QUALITY = 0.25  # taken as the best so far, so that any good sample is better
_CHANGED = 0.4  # the similarity in appearance below which it may be someone else


class Sample(NamedTuple):
    place: int  # among the faces reported
    row: int  # among the tracks
    quality: float


@kernel
def choose_samples(tracks: np.ndarray, rows: np.ndarray, width: int, height: int, longest_wait: float) -> list[Sample]:
    """Of the tracks in `rows`, those that are new, seen better, changed, or long unchecked."""
    chosen = []
    for place in range(len(rows)):
        track = tracks[rows[place]]
        wait = min(_SHORTEST_WAIT * 2.0 ** min(track.samples, 30), longest_wait)
        if track.samples and track.time_unsampled < min(wait, _LONGEST_WAIT_IF_CHANGED):
            continue
        quality = _quality(track, width, height)
        better = not track.samples or quality > _BETTER * track.best_quality + _WORTHWHILE
        if (
            better
            or track.time_unsampled >= longest_wait
            or (quality > _WORSE * track.best_quality and _is_stale(track, wait))
        ):
            chosen.append(Sample(place, rows[place], quality))
            track.samples, track.time_unsampled = track.samples + 1, 0
            track.best_quality = max(track.best_quality, quality)
            for at in range(0, APPEARANCE_SIZE, LANES):
                store(track.sampled_appearance, at, load(track.latest_appearance, at))
    return chosen


@inlined
def _is_stale(track: Any, wait: float) -> bool:
    return track.time_unsampled >= 4 * wait or similarity(track.sampled_appearance, track.latest_appearance) < _CHANGED


@inlined
def _quality(track: Any, width: int, height: int) -> float:
    """Up to 1, for a face that is large, clear, still, wholly in the frame and turned to the camera."""
    face = track.detection
    size, x, y = np.sqrt(face[WIDTH] * face[HEIGHT]), face, face[1:]
    down_x = x[LEFT_MOUTH] + x[RIGHT_MOUTH] - x[LEFT_EYE] - x[RIGHT_EYE]
    down_y = y[LEFT_MOUTH] + y[RIGHT_MOUTH] - y[LEFT_EYE] - y[RIGHT_EYE]
    nose_x, nose_y = x[NOSE] - (x[LEFT_EYE] + x[RIGHT_EYE]) / 2, y[NOSE] - (y[LEFT_EYE] + y[RIGHT_EYE]) / 2
    turn = abs(nose_x * down_y - nose_y * down_x) / (np.hypot(down_x, down_y) + 1e-6) / size
    speed = np.hypot(track.velocity[0], track.velocity[1]) / size
    margin = min(face[X], face[Y], width - face[X], height - face[Y]) / size
    sharpness = _ramp(size, _SIZES) * _ramp(speed, _SPEEDS)
    return sharpness * _ramp(face[LOGIT], _LOGITS) * _ramp(turn, _TURNS) * _ramp(margin, _MARGINS)


@inlined
def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), _LEAST_FACTOR), 1.0)


def sample_again_soon(tracks: np.ndarray, row: int) -> None:
    tracks["samples"][row], tracks["best_quality"][row] = 1, _RETRY_QUALITY
