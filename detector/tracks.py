"""What is known about each face being tracked: where it is going, how it looks, and how far to trust it."""

import numpy as np

from facesieve.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    LOGIT,
    MOST_NESTED,
    MOST_OVERLAP,
    WIDTH,
    X,
    Y,
    face_size,
    overlap,
)
from facesieve.crops import grid_pattern, sample
from facesieve.vector import LANES, WORD, clip, inlined, kernel, load, store

# A coarse picture of the hair, face and collar. It lives only as long as its track.
LOOK_PATTERN = grid_pattern(np.linspace(-0.5, 0.5, 8), np.linspace(-0.7, 1.1, 12))
_LOOK_POINTS = LOOK_PATTERN.shape[1]

TRACK = np.dtype(
    [
        ("seen", "f4", COLUMNS),  # the latest sighting, as a candidate
        ("shown", "f4", COLUMNS),  # and smoothed
        ("slope", "f4", COLUMNS),  # how fast each column has been changing, for the smoothing
        ("velocity", "f4", 2),
        ("look", "f4", 3 * _LOOK_POINTS),
        ("missing", "f8"),  # seconds since the latest sighting
        ("visible", "?"),
        ("trust", "f8"),  # the best recent logit
        ("id", "i8"),  # 0 until it is first reported
    ],
    align=True,
)

UNSEEN = -np.inf
_PROBE_FOR = 0.3  # seconds for which a lost face is looked for in every frame
_VELOCITY_TIME, _COAST_TIME, _LOOK_TIME = 0.1, 0.5, 0.4  # seconds over which each fades
_REST_CUTOFF, _CUTOFF_PER_SPEED, _SLOPE_CUTOFF = 0.3, 20.0, 1.0  # the One Euro filter, in hertz and face sizes
_TRUST_DECAY = 1.5  # a second
_TRUSTED, _LEAST_PRIOR, _MOST_PRIOR = 2.0, -1.0, 2.5
_SAME_LOOK, _SAME_LOOK_AFTER_CUT = 0.4, 0.85  # correlations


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
        track.missing += elapsed
        track.trust -= _TRUST_DECAY * elapsed
        track.visible = False
        store(places, row * COLUMNS, load(track.seen, 0))
        for axis in range(2):
            places[row, X + axis] += track.velocity[axis] * _COAST_TIME * _fade(track.missing, _COAST_TIME)
        places[row, LOGIT] = 0 if recent else UNSEEN
    return places


@kernel
def describe(frame: np.ndarray, pattern: np.ndarray, sightings: np.ndarray) -> np.ndarray:
    """A look for each sighting, of zero mean and unit length, so that a dot product is a correlation."""
    looks, crop = np.empty((len(sightings), 3 * _LOOK_POINTS), np.float32), np.empty(_LOOK_POINTS * WORD, np.uint8)
    for row in range(len(sightings)):
        size, centre = (
            np.float64(face_size(sightings, row)),
            (np.float64(sightings[row, X]), np.float64(sightings[row, Y])),
        )
        sample(frame, (0, 0, frame.shape[1], frame.shape[0]), pattern, centre, (size, 0.0, 0.0, size), crop, 0)
        sums = squares = 0
        for point in range(_LOOK_POINTS):
            for channel in range(3):
                value = np.int64(crop[point * WORD + channel])
                looks[row, 3 * point + channel], sums, squares = value, sums + value, squares + value * value
        mean = sums / looks.shape[1]
        length = np.sqrt(squares - sums * mean + 1)
        for at in range(row * looks.shape[1], (row + 1) * looks.shape[1], LANES):
            store(looks, at, (load(looks, at) - mean) / length)
    return looks


@inlined
def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    product = np.float32(0)
    for i in range(len(first)):
        product += first[i] * second[i]
    return product


@kernel
def follow(tracks: np.ndarray, sightings: np.ndarray, looks: np.ndarray, floor: float, cut: bool) -> int:
    """Let each track take the sighting in its row, if that is a face, the same face, and no other track's.

    Returns how many reported tracks were looked for in vain.
    """
    claims, lost = np.empty(len(tracks)), 0
    for row in range(len(tracks)):
        likeness = _correlation(tracks[row].look, looks[row])
        plausible = sightings[row, LOGIT] + _prior(tracks[row].trust) >= floor
        same = likeness >= (_SAME_LOOK_AFTER_CUT if cut else _SAME_LOOK)
        claims[row] = likeness + 0.2 * (tracks[row].id > 0) if plausible and same else UNSEEN
    for row in range(len(tracks)):
        wins = claims[row] > UNSEEN
        for rival in range(len(tracks)):
            if wins and (claims[rival], -rival) > (claims[row], -row):
                wins = overlap(sightings, row, sightings, rival)[0] <= 0.5
        if wins:
            sight(tracks, row, sightings[row], looks[row], _prior(tracks[row].trust))
        lost += not wins and tracks[row].id > 0 and sightings[row, LOGIT] > UNSEEN
    return lost


@inlined
def _prior(trust: float) -> float:
    """What to add to a logit: a place that just held a clear face needs less proof, and a new place more."""
    return min(max(trust - _TRUSTED, _LEAST_PRIOR), _MOST_PRIOR)


@kernel
def sight(tracks: np.ndarray, row: int, sighting: np.ndarray, look: np.ndarray, prior: float) -> None:
    """Record that a track was seen in this frame."""
    track = tracks[row]
    elapsed, size = max(track.missing, 1e-3), np.sqrt(sighting[WIDTH] * sighting[HEIGHT])
    for axis in range(2):
        moved = sighting[X + axis] - track.seen[X + axis]
        track.velocity[axis] += (moved / elapsed - track.velocity[axis]) * _fade(elapsed, _VELOCITY_TIME)

    # One Euro filter: each column is smoothed hard while it rests, and hardly at all while it moves.
    new, shown, slope = load(sighting, 0), load(track.shown, 0), load(track.slope, 0)
    slope += ((new - load(track.seen, 0)) / elapsed - slope) * _fade(elapsed, 1 / (2 * np.pi * _SLOPE_CUTOFF))
    cutoff = _REST_CUTOFF + clip(slope, 0 - slope, np.inf) * (_CUTOFF_PER_SPEED / size)
    rate = cutoff * (2 * np.pi * elapsed)
    store(track.shown, 0, shown + (new - shown) * rate / (rate + 1))
    store(track.slope, 0, slope)
    store(track.seen, 0, new)

    for at in range(0, len(look), LANES):
        old = load(track.look, at)
        store(track.look, at, old + (load(look, at) - old) * min(_fade(elapsed, _LOOK_TIME), 0.5))
    length = np.sqrt(_correlation(track.look, track.look)) + 1e-6
    for at in range(0, len(look), LANES):
        store(track.look, at, load(track.look, at) / length)
    track.shown[LOGIT] = sighting[LOGIT] + prior
    track.trust, track.missing, track.visible = max(track.trust, sighting[LOGIT]), 0, True


def admit(tracks: np.ndarray, places: np.ndarray, found: np.ndarray, looks: np.ndarray, new_shot: bool) -> np.ndarray:
    """Give each face that the search found to the lost track that it fits best, or else to a new track."""
    lost, taken = np.flatnonzero(~tracks["visible"]), set()
    if len(lost):
        sizes, found_sizes = (np.sqrt(rows[:, WIDTH] * rows[:, HEIGHT]) for rows in (places[lost], found))
        missing = tracks["missing"][lost, None]
        distance = np.linalg.norm(places[lost, None, X : Y + 1] - found[:, X : Y + 1], axis=2) / sizes[:, None]
        stray = distance / (1 + 3 * missing) + abs(np.log(found_sizes / sizes[:, None])) / (0.7 + 0.2 * missing)
        # The further a face is from where it should be, the more alike it must look.
        fit = np.where(stray < 1.5, tracks["look"][lost] @ looks.T - _SAME_LOOK - 0.3 * stray, -1)
        fit += 0.2 * (tracks["id"][lost, None] > 0) * (fit > 0)
        for index in np.argsort(-fit, axis=None, kind="stable")[: (fit > 0).sum()]:
            row, face = lost[index // len(found)], index % len(found)
            if not tracks["visible"][row] and face not in taken:
                sight(tracks, row, found[face], looks[face], 0.0 if tracks["id"][row] else _LEAST_PRIOR)
                taken.add(face)

    fresh = [face for face in range(len(found)) if face not in taken]
    grown = np.zeros(len(tracks) + len(fresh), TRACK)
    grown[: len(tracks)], born = tracks, grown[len(tracks) :]
    born["seen"] = born["shown"] = found[fresh]
    born["look"], born["trust"], born["visible"] = looks[fresh], found[fresh, LOGIT], True
    born["shown"][:, LOGIT] += 0 if new_shot else _LEAST_PRIOR
    return grown


@kernel
def unclaimed(candidates: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    """The candidates that are not a face already seen in this frame."""
    known, faces = np.empty((len(tracks), COLUMNS), np.float32), 0
    for row in range(len(tracks)):
        store(known, faces * COLUMNS, load(tracks[row].seen, 0))
        faces += tracks[row].visible
    kept, count = np.empty_like(candidates), 0
    for row in range(len(candidates)):
        free = True
        for face in range(faces):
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
    tracks["velocity"] *= (across, down)
