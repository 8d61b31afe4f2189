"""What is known about each face being tracked: where it is going, how it appearances, and how far to trust it."""

from typing import Any, NamedTuple

import numpy as np

from ..cascade.candidates import ANGLE, COLUMNS, HEIGHT, LANDMARKS, LOGIT, WIDTH, X
from ..simd import LANES, clip, inlined, kernel, load, store
from .appearance import APPEARANCE_SIZE, similarity
from .cuts import Transition

TRACK = np.dtype(
    [
        ("detection", "f4", COLUMNS),  # the latest detection, as a candidate
        ("smoothed", "f4", COLUMNS),  # and smoothed
        ("slope", "f4", COLUMNS),  # how fast each column has been changing, for the smoothing
        ("velocity", "f4", 2),
        ("latest_appearance", "f4", APPEARANCE_SIZE),
        # The last detections before a face is hidden are poor ones, so these three go by the clear ones.
        ("mean_velocity", "f4", 2),
        ("mean_size", "f4"),
        ("mean_appearance", "f4", APPEARANCE_SIZE),
        ("time_unseen", "f8"),  # seconds since the latest detection
        ("visible", "?"),
        ("expired", "?"),
        ("before_cut", "?"),  # not seen since a cut
        ("relit_for", "f8"),  # seconds for which a changed appearance proves nothing
        ("displaced_for", "f8"),  # seconds for which it may be anywhere, as when a call lays out its tiles anew
        ("confidence", "f8"),  # the best recent logit
        ("id", "i8"),  # 0 until it is first reported
        # Of the samples that were embedded to tell who it is.
        ("samples", "i8"),
        ("time_unsampled", "f8"),
        ("best_quality", "f4"),
        ("sampled_appearance", "f4", APPEARANCE_SIZE),
    ],
    align=True,
)

UNSEEN = -np.inf
_PROBE_FOR = 0.3  # seconds for which a lost face is looked for in every frame
_VELOCITY_TIME, _MEAN_TIME, _COAST_TIME = 0.05, 0.25, 1.5  # seconds over which each fades
_REST_CUTOFF, _CUTOFF_PER_SPEED, _SLOPE_CUTOFF = 0.15, 25.0, 1.0  # the One Euro filter, in hertz and face sizes
_RESTING, _CREEPING = 0.08, 0.4  # face sizes a second that are only noise: in the slope, and in the velocity
_CONFIDENCE_DECAY = 1.5  # a second
_CONFIDENT, NEW_TRACK_PRIOR, _MOST_PRIOR = 2.0, -1.0, 2.5
CLEAR_LOGIT = 4.0  # the logit from which a face is taken to be in plain view
_RELIT_FOR, _DISPLACED_FOR = 0.3, 0.4  # seconds


class Report(NamedTuple):
    candidates: np.ndarray
    ids: np.ndarray
    rows: np.ndarray
    last_id: int
    any_expired: bool


@inlined
def _fade(elapsed: float, time: float) -> float:
    return elapsed / (elapsed + time)


def pass_through(tracks: np.ndarray, transition: Transition) -> np.ndarray:
    """The tracks that may outlast a change to the whole picture, marked for how to match them."""
    if transition is Transition.DISSOLVE:  # their appearances have already drifted to whoever came next
        return tracks[:0]
    if transition is Transition.RELIT:
        tracks["relit_for"] = _RELIT_FOR
        return tracks
    recent = tracks["time_unseen"] < _DISPLACED_FOR
    tracks["displaced_for"][recent] = _DISPLACED_FOR
    if transition is Transition.JUMP:
        return tracks
    tracks["before_cut"], tracks["relit_for"] = True, 0
    return tracks[recent]


@kernel
def predict(tracks: np.ndarray, elapsed: float) -> np.ndarray:
    """Age every track by `elapsed`, and return where each should now be. LOGIT is UNSEEN for those not to probe."""
    predictions = np.empty((len(tracks), COLUMNS), np.float32)
    for row in range(len(tracks)):
        track = tracks[row]
        recent = track.visible or (track.id > 0 and (track.time_unseen < _PROBE_FOR or track.relit_for > 0))
        velocity = track.velocity if track.visible else track.mean_velocity
        track.time_unseen += elapsed
        track.time_unsampled += elapsed
        if track.time_unseen > elapsed:  # so that they hold for one frame at any rate
            track.relit_for -= elapsed
            track.displaced_for -= elapsed
        track.confidence -= _CONFIDENCE_DECAY * elapsed
        track.visible = False
        # A resting face is cropped in the same place each time, so that its box has no cause to shake.
        store(predictions, row * COLUMNS, load(track.smoothed, 0))
        if velocity[0] ** 2 + velocity[1] ** 2 > (_CREEPING * track.mean_size) ** 2:
            for axis in range(2):
                predictions[row, X + axis] += velocity[axis] * _COAST_TIME * _fade(track.time_unseen, _COAST_TIME)
        predictions[row, ANGLE] = track.detection[ANGLE]  # unsmoothed, since angles wrap around
        predictions[row, LOGIT] = 0 if recent else UNSEEN
    return predictions


@inlined
def similarity_to_track(tracks: np.ndarray, row: int, appearance: np.ndarray) -> float:
    return max(
        similarity(tracks[row].latest_appearance, appearance), similarity(tracks[row].mean_appearance, appearance)
    )


@inlined
def prior_for(track: Any) -> float:
    """What to add to a logit: a place that just held a clear face needs less proof, and a new place more."""
    return min(max(track.confidence - _CONFIDENT, 0.0 if track.id else NEW_TRACK_PRIOR), _MOST_PRIOR)


@kernel
def update_track(tracks: np.ndarray, row: int, detection: np.ndarray, appearance: np.ndarray, prior: float) -> None:
    """Record that a track was seen in this frame."""
    track = tracks[row]
    elapsed, size = max(track.time_unseen, 1e-3), np.sqrt(detection[WIDTH] * detection[HEIGHT])
    clarity = np.exp(min(detection[LOGIT] - min(track.confidence, CLEAR_LOGIT), 0.0))
    learning_rate = min(_fade(elapsed, _MEAN_TIME), 0.5) * clarity
    track.mean_size += (size - track.mean_size) * learning_rate
    _update_velocity(track, detection, elapsed, learning_rate)
    _update_appearance(track, appearance, learning_rate)
    _smooth(track, detection, elapsed, size)
    store(track.detection, 0, load(detection, 0))
    track.smoothed[LOGIT] = detection[LOGIT] + prior
    track.confidence, track.time_unseen, track.visible = max(track.confidence, detection[LOGIT]), 0, True
    track.before_cut, track.displaced_for, track.relit_for = False, 0, track.relit_for - elapsed


@inlined
def _update_velocity(track: Any, detection: np.ndarray, elapsed: float, learning_rate: float) -> None:
    for axis in range(2):
        velocity = (detection[X + axis] - track.detection[X + axis]) / elapsed
        track.velocity[axis] += (velocity - track.velocity[axis]) * _fade(elapsed, _VELOCITY_TIME)
        track.mean_velocity[axis] += (velocity - track.mean_velocity[axis]) * learning_rate


@inlined
def _update_appearance(track: Any, appearance: np.ndarray, learning_rate: float) -> None:
    for at in range(0, APPEARANCE_SIZE, LANES):
        mean, latest = load(track.mean_appearance, at), load(appearance, at)
        store(track.mean_appearance, at, mean + (latest - mean) * learning_rate)
        store(track.latest_appearance, at, latest)


@inlined
def _smooth(track: Any, detection: np.ndarray, elapsed: float, size: float) -> None:
    """A One Euro filter: each column is smoothed hard while it rests, and hardly at all while it moves."""
    new, smoothed, slope = load(detection, 0), load(track.smoothed, 0), load(track.slope, 0)
    slope += ((new - load(track.detection, 0)) / elapsed - slope) * _fade(elapsed, 1 / (2 * np.pi * _SLOPE_CUTOFF))
    motion = slope - clip(slope, -_RESTING * size, _RESTING * size)
    rate = (_REST_CUTOFF + clip(motion, 0 - motion, np.inf) * (_CUTOFF_PER_SPEED / size)) * (2 * np.pi * elapsed)
    smoothed += motion * elapsed  # which takes out the filter's lag
    store(track.smoothed, 0, smoothed + (new - smoothed) * rate / (rate + 1))
    store(track.slope, 0, slope)


@kernel
def visible_detections(tracks: np.ndarray) -> np.ndarray:
    """The detections made in this frame."""
    seen, count = np.empty((len(tracks), COLUMNS), np.float32), 0
    for row in range(len(tracks)):
        store(seen, count * COLUMNS, load(tracks[row].detection, 0))
        count += tracks[row].visible
    return seen[:count]


@kernel
def report(tracks: np.ndarray, floor: float, last_id: int, remember_for: float) -> Report:
    """Choose the visible tracks whose logit reaches `floor`, and number those that have no ID yet."""
    smoothed, rows, count, expired = (
        np.empty((len(tracks), COLUMNS), np.float32),
        np.empty(len(tracks), np.int64),
        0,
        False,
    )
    ids = np.empty_like(rows)
    for row in range(len(tracks)):
        track = tracks[row]
        track.expired = track.time_unseen > remember_for or (track.before_cut and track.displaced_for <= 0)
        expired |= track.expired
        if track.visible and track.smoothed[LOGIT] >= floor:
            if track.id == 0:
                track.id = last_id = last_id + 1
            store(smoothed, count * COLUMNS, load(track.smoothed, 0))
            ids[count], rows[count] = track.id, row
            count += 1
    return Report(smoothed[:count], ids[:count], rows[:count], last_id, expired)


def restart(tracks: np.ndarray, row: int, new_id: int) -> None:
    """Make a track that has slid on to someone else that person's own."""
    tracks["id"][row], tracks["mean_appearance"][row] = new_id, tracks["latest_appearance"][row]


def rescale(tracks: np.ndarray, across: float, down: float) -> None:
    """Move the tracks to a frame of another size."""
    factors = np.ones(COLUMNS, np.float32)
    factors[X:] = (across, down) * (2 + (COLUMNS - LANDMARKS) // 2)
    for field in ("detection", "smoothed", "slope"):
        tracks[field] *= factors
    for field in ("velocity", "mean_velocity"):
        tracks[field] *= (across, down)
    tracks["mean_size"] *= np.sqrt(across * down)
