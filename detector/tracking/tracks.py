"""What is known about each face being tracked: where it is going, how it looks, and how far to trust it."""

import numpy as np

from ..cascade.candidates import ANGLE, COLUMNS, HEIGHT, LANDMARKS, LOGIT, WIDTH, X, overlap
from ..cascade.suppression import MOST_NESTED, MOST_OVERLAP
from ..simd import LANES, clip, inlined, kernel, load, store
from .appearance import LOOK_SIZE, likeness

TRACK = np.dtype(
    [
        ("seen", "f4", COLUMNS),  # the latest sighting, as a candidate
        ("shown", "f4", COLUMNS),  # and smoothed
        ("slope", "f4", COLUMNS),  # how fast each column has been changing, for the smoothing
        ("velocity", "f4", 2),
        ("latest_look", "f4", LOOK_SIZE),
        # The last sightings before a face is hidden are poor ones, so these three go by the clear ones.
        ("usual_velocity", "f4", 2),
        ("usual_size", "f4"),
        ("usual_look", "f4", LOOK_SIZE),
        ("missing", "f8"),  # seconds since the latest sighting
        ("visible", "?"),
        ("trust", "f8"),  # the best recent logit
        ("id", "i8"),  # 0 until it is first reported
    ],
    align=True,
)

UNSEEN = -np.inf
_PROBE_FOR = 0.3  # seconds for which a lost face is looked for in every frame
_VELOCITY_TIME, _USUAL_TIME, _COAST_TIME = 0.05, 0.25, 1.5  # seconds over which each fades
_REST_CUTOFF, _CUTOFF_PER_SPEED, _SLOPE_CUTOFF = 0.15, 25.0, 1.0  # the One Euro filter, in hertz and face sizes
_RESTING, _CREEPING = 0.08, 0.4  # face sizes a second that are only noise: in the slope, and in the velocity
_TRUST_DECAY = 1.5  # a second
_TRUSTED, NEWCOMER_PRIOR, _MOST_PRIOR = 2.0, -1.0, 2.5
CLEAR = 4.0  # the logit from which a face is taken to be in plain view
_FLOOR = -1.0  # a track whose logit and prior come to less is lost
SAME, _SAME_AFTER_CUT = 0.25, 0.5  # likenesses: strangers average 0.1, and one face a frame apart 0.8
_SENIORITY = 0.2  # what having an ID is worth in a dispute, in likeness
_ONE_FACE = 0.5  # the overlap from which two sightings are of one face


@inlined
def _fade(elapsed: float, time: float) -> float:
    return elapsed / (elapsed + time)


@kernel
def predict(tracks: np.ndarray, elapsed: float) -> np.ndarray:
    """Age every track by `elapsed`, and return where each should now be. LOGIT is UNSEEN for those not to probe."""
    places = np.empty((len(tracks), COLUMNS), np.float32)
    for row in range(len(tracks)):
        track = tracks[row]
        recent = track.visible or (track.id > 0 and track.missing < _PROBE_FOR)
        velocity = track.velocity if track.visible else track.usual_velocity
        track.missing += elapsed
        track.trust -= _TRUST_DECAY * elapsed
        track.visible = False
        # A resting face is cropped in the same place each time, so that its box has no cause to shake.
        store(places, row * COLUMNS, load(track.shown, 0))
        if velocity[0] ** 2 + velocity[1] ** 2 > (_CREEPING * track.usual_size) ** 2:
            for axis in range(2):
                places[row, X + axis] += velocity[axis] * _COAST_TIME * _fade(track.missing, _COAST_TIME)
        places[row, ANGLE] = track.seen[ANGLE]  # unsmoothed, since angles wrap around
        places[row, LOGIT] = 0 if recent else UNSEEN
    return places


@kernel
def follow(tracks: np.ndarray, sightings: np.ndarray, looks: np.ndarray, cut: bool) -> tuple[np.ndarray, int]:
    """Let each track take the sighting in its row, if that is a face, the same face, and no other track's.

    Returns the sightings that are clear faces but someone else's, and how many reported tracks were not found.
    """
    claims, strangers = np.empty(len(tracks)), np.empty_like(sightings)
    count = lost = 0
    for row in range(len(tracks)):
        alike = resemblance(tracks, row, looks[row])
        same = alike >= (_SAME_AFTER_CUT if cut else SAME)
        is_face = sightings[row, LOGIT] + _prior(tracks[row].trust) >= _FLOOR
        claims[row] = alike + _SENIORITY * (tracks[row].id > 0) if is_face and same else UNSEEN
        store(strangers, count * COLUMNS, load(sightings, row * COLUMNS))
        count += not same and sightings[row, LOGIT] > 0
    for row in range(len(tracks)):
        wins = claims[row] > UNSEEN
        for rival in range(len(tracks)):
            if wins and (claims[rival] > claims[row] or (claims[rival] == claims[row] and rival < row)):
                wins = overlap(sightings, row, sightings, rival)[0] <= _ONE_FACE
        if wins:
            sight(tracks, row, sightings[row], looks[row], _prior(tracks[row].trust))
        lost += not wins and tracks[row].id > 0 and sightings[row, LOGIT] > UNSEEN
    return strangers[:count], lost


@inlined
def resemblance(tracks: np.ndarray, row: int, look: np.ndarray) -> float:
    return max(likeness(tracks[row].latest_look, look), likeness(tracks[row].usual_look, look))


@inlined
def _prior(trust: float) -> float:
    """What to add to a logit: a place that just held a clear face needs less proof, and a new place more."""
    return min(max(trust - _TRUSTED, NEWCOMER_PRIOR), _MOST_PRIOR)


@kernel
def sight(tracks: np.ndarray, row: int, sighting: np.ndarray, look: np.ndarray, prior: float) -> None:
    """Record that a track was seen in this frame."""
    track = tracks[row]
    elapsed, size = max(track.missing, 1e-3), np.sqrt(sighting[WIDTH] * sighting[HEIGHT])
    clarity = np.exp(min(sighting[LOGIT] - min(track.trust, CLEAR), 0.0))
    learning = min(_fade(elapsed, _USUAL_TIME), 0.5) * clarity
    track.usual_size += (size - track.usual_size) * learning
    for axis in range(2):
        moved = sighting[X + axis] - track.seen[X + axis]
        track.velocity[axis] += (moved / elapsed - track.velocity[axis]) * _fade(elapsed, _VELOCITY_TIME)
        track.usual_velocity[axis] += (moved / elapsed - track.usual_velocity[axis]) * learning

    # One Euro filter: each column is smoothed hard while it rests, and hardly at all while it moves.
    new, shown, slope = load(sighting, 0), load(track.shown, 0), load(track.slope, 0)
    slope += ((new - load(track.seen, 0)) / elapsed - slope) * _fade(elapsed, 1 / (2 * np.pi * _SLOPE_CUTOFF))
    motion = slope - clip(slope, -_RESTING * size, _RESTING * size)
    rate = (_REST_CUTOFF + clip(motion, 0 - motion, np.inf) * (_CUTOFF_PER_SPEED / size)) * (2 * np.pi * elapsed)
    shown += motion * elapsed  # which takes out the filter's lag
    store(track.shown, 0, shown + (new - shown) * rate / (rate + 1))
    store(track.slope, 0, slope)
    store(track.seen, 0, new)

    for at in range(0, LOOK_SIZE, LANES):
        usual, latest = load(track.usual_look, at), load(look, at)
        store(track.usual_look, at, usual + (latest - usual) * learning)
        store(track.latest_look, at, latest)
    track.shown[LOGIT] = sighting[LOGIT] + prior
    track.trust, track.missing, track.visible = max(track.trust, sighting[LOGIT]), 0, True


@kernel
def in_view(tracks: np.ndarray) -> np.ndarray:
    """The sightings made in this frame."""
    seen, count = np.empty((len(tracks), COLUMNS), np.float32), 0
    for row in range(len(tracks)):
        store(seen, count * COLUMNS, load(tracks[row].seen, 0))
        count += tracks[row].visible
    return seen[:count]


@kernel
def unclaimed(candidates: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    """The candidates that are not a face already seen in this frame."""
    known = in_view(tracks)
    kept, count = np.empty_like(candidates), 0
    for row in range(len(candidates)):
        free = True
        for face in range(len(known)):
            union, nested = overlap(candidates, row, known, face)
            free &= union <= MOST_OVERLAP and (nested <= MOST_NESTED or candidates[row, WIDTH] > known[face, WIDTH])
        store(kept, count * COLUMNS, load(candidates, row * COLUMNS))
        count += free
    return kept[:count]


@kernel
def report(
    tracks: np.ndarray, floor: float, last_id: int, remember_for: float
) -> tuple[np.ndarray, np.ndarray, int, bool]:
    """The visible tracks that reach `floor` and their IDs, the last ID given, and whether any track has expired."""
    shown, ids, count, expired = np.empty((len(tracks), COLUMNS), np.float32), np.empty(len(tracks), np.int64), 0, False
    for row in range(len(tracks)):
        track = tracks[row]
        expired |= track.missing > remember_for
        if track.visible and track.shown[LOGIT] >= floor:
            if track.id == 0:
                track.id = last_id = last_id + 1
            store(shown, count * COLUMNS, load(track.shown, 0))
            ids[count] = track.id
            count += 1
    return shown[:count], ids[:count], last_id, expired


def rescale(tracks: np.ndarray, across: float, down: float) -> None:
    """Move the tracks to a frame of another size."""
    factors = np.ones(COLUMNS, np.float32)
    factors[X:] = (across, down) * (2 + (COLUMNS - LANDMARKS) // 2)
    for field in ("seen", "shown", "slope"):
        tracks[field] *= factors
    for field in ("velocity", "usual_velocity"):
        tracks[field] *= (across, down)
    tracks["usual_size"] *= np.sqrt(across * down)
