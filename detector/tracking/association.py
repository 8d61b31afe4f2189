"""Decides whether a face that the search found is a lost track come back, or someone new."""

import numpy as np

from ..cascade.candidates import HEIGHT, LOGIT, WIDTH, X, Y, face_size
from ..simd import inlined, kernel
from .tracks import CLEAR, NEWCOMER_PRIOR, SAME, TRACK, resemblance, sight

_EVEN_LIKENESS = 0.22  # as likely between strangers as for one person a second later
_ODDS_PER_LIKENESS, _MOST_LOOK_ODDS = 16.0, 4.0
_NARROW, _WHOLE = 0.6, 0.8  # widths over heights
_RETURN_ODDS = 2.0  # that a face just where one was lost is the same one
_MOMENT = 0.1  # seconds, in which nobody's look changes much, unless something has come in front
_UNREPORTED_ODDS = -1.0  # a track with no ID has less to lose


def admit(tracks: np.ndarray, places: np.ndarray, found: np.ndarray, looks: np.ndarray, new_shot: bool) -> np.ndarray:
    """Give each face to the lost track that it fits best, or else to a new one. `places` are the predictions."""
    fresh = _give_to_lost(tracks, places, found, looks)
    if not fresh.any():
        return tracks
    grown = np.zeros(len(tracks) + fresh.sum(), TRACK)
    grown[: len(tracks)], born = tracks, grown[len(tracks) :]
    born["seen"] = born["shown"] = found[fresh]
    born["latest_look"] = born["usual_look"] = looks[fresh]
    born["usual_size"] = np.sqrt(found[fresh, WIDTH] * found[fresh, HEIGHT])
    born["trust"], born["visible"] = found[fresh, LOGIT], True
    born["shown"][:, LOGIT] += 0 if new_shot else NEWCOMER_PRIOR
    return grown


@kernel
def _give_to_lost(tracks: np.ndarray, places: np.ndarray, found: np.ndarray, looks: np.ndarray) -> np.ndarray:
    """Pair them off, likeliest first. Returns which faces are left."""
    fresh, pairs = np.ones(len(found), np.bool_), [(0.0, -1, -1)]
    for row in range(len(tracks)):
        for face in range(0 if tracks[row].visible else len(found)):
            odds = _place_odds(tracks, places, row, found, face) + (0 if tracks[row].id else _UNREPORTED_ODDS)
            if odds + _MOST_LOOK_ODDS > 0:
                alike = resemblance(tracks, row, looks[face])
                if alike >= SAME or tracks[row].missing > _MOMENT or found[face, LOGIT] < CLEAR:
                    pairs.append((odds + _look_odds(alike, found[face, WIDTH] / found[face, HEIGHT]), row, face))
    while True:
        best = pairs[0]
        for odds, row, face in pairs:
            if odds > best[0] and fresh[face] and not tracks[row].visible:
                best = odds, row, face
        _, row, face = best
        if row < 0:
            return fresh
        sight(tracks, row, found[face], looks[face], 0.0 if tracks[row].id else NEWCOMER_PRIOR)
        fresh[face] = False


@inlined
def _look_odds(alike: float, aspect: float) -> float:
    """A narrow box holds a profile or a part of a face, so a poor likeness counts less against it."""
    odds = _ODDS_PER_LIKENESS * (alike - _EVEN_LIKENESS)
    whole = min(max((aspect - _NARROW) / (_WHOLE - _NARROW), 0.25), 1.0)
    return min(max(odds, odds * whole), _MOST_LOOK_ODDS)


@inlined
def _place_odds(tracks: np.ndarray, places: np.ndarray, row: int, found: np.ndarray, face: int) -> float:
    """The log odds from position and size. The person may have stopped anywhere on the way to the prediction."""
    track, size = tracks[row], tracks[row].usual_size
    way_x, way_y = (places[row, X] - track.seen[X]) / size, (places[row, Y] - track.seen[Y]) / size
    x, y = (found[face, X] - track.seen[X]) / size, (found[face, Y] - track.seen[Y]) / size
    way = np.sqrt(way_x * way_x + way_y * way_y)
    along = min(max((x * way_x + y * way_y) / (way * way + 1e-6), 0.0), 1.0)
    stray = (x - along * way_x) ** 2 + (y - along * way_y) ** 2
    growth = np.log(face_size(found, face) / size)

    # In face sizes. The wider the doubt, the less a face inside it proves.
    doubt, size_doubt = 0.5 + 0.8 * track.missing + 0.6 * way, 0.22 + 0.1 * track.missing
    return _RETURN_ODDS - stray / (2 * doubt**2) - growth**2 / (2 * size_doubt**2) - np.log(doubt + 0.5)
