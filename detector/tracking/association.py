"""Decides whether a face that the search found is a lost track come back, or someone new."""

import numpy as np

from ..cascade.candidates import HEIGHT, LOGIT, WIDTH, X, Y, face_size
from ..simd import inlined, kernel
from .tracks import CLEAR_LOGIT, MIN_SIMILARITY, NEW_TRACK_PRIOR, TRACK, similarity_to_track, update_track

_EVEN_SIMILARITY = 0.22  # as likely between strangers as for one person a second later
_ODDS_PER_SIMILARITY, _MOST_APPEARANCE_ODDS = 16.0, 4.0
_NARROW, _WHOLE = 0.6, 0.8  # widths over heights
_RETURN_ODDS = 2.0  # that a face just where one was lost is the same one
_MOMENT = 0.1  # seconds, in which nobody's appearance changes much, unless something has come in front
_UNREPORTED_ODDS = -1.0  # a track with no ID has less to lose


def associate(
    tracks: np.ndarray, predictions: np.ndarray, found: np.ndarray, appearances: np.ndarray, new_shot: bool
) -> np.ndarray:
    """Give each face to the lost track that it fits best, or else to a new one. `predictions` are the predictions."""
    is_new = _match_lost_tracks(tracks, predictions, found, appearances)
    if not is_new.any():
        return tracks
    grown = np.zeros(len(tracks) + is_new.sum(), TRACK)
    grown[: len(tracks)], born = tracks, grown[len(tracks) :]
    born["detection"] = born["smoothed"] = found[is_new]
    born["latest_appearance"] = born["mean_appearance"] = appearances[is_new]
    born["mean_size"] = np.sqrt(found[is_new, WIDTH] * found[is_new, HEIGHT])
    born["confidence"], born["visible"] = found[is_new, LOGIT], True
    born["smoothed"][:, LOGIT] += 0 if new_shot else NEW_TRACK_PRIOR
    return grown


@kernel
def _match_lost_tracks(
    tracks: np.ndarray, predictions: np.ndarray, found: np.ndarray, appearances: np.ndarray
) -> np.ndarray:
    """Pair them off, likeliest first. Returns which faces are left."""
    is_new, pairs = np.ones(len(found), np.bool_), [(0.0, -1, -1)]
    for row in range(len(tracks)):
        for face in range(0 if tracks[row].visible else len(found)):
            odds = _position_odds(tracks, predictions, row, found, face) + (0 if tracks[row].id else _UNREPORTED_ODDS)
            if odds + _MOST_APPEARANCE_ODDS > 0:
                score = similarity_to_track(tracks, row, appearances[face])
                if score >= MIN_SIMILARITY or tracks[row].time_unseen > _MOMENT or found[face, LOGIT] < CLEAR_LOGIT:
                    pairs.append((odds + _appearance_odds(score, found[face, WIDTH] / found[face, HEIGHT]), row, face))
    while True:
        best = pairs[0]
        for odds, row, face in pairs:
            if odds > best[0] and is_new[face] and not tracks[row].visible:
                best = odds, row, face
        _, row, face = best
        if row < 0:
            return is_new
        update_track(tracks, row, found[face], appearances[face], 0.0 if tracks[row].id else NEW_TRACK_PRIOR)
        is_new[face] = False


@inlined
def _appearance_odds(score: float, aspect: float) -> float:
    """A narrow box holds a profile or a part of a face, so a poor similarity counts less against it."""
    odds = _ODDS_PER_SIMILARITY * (score - _EVEN_SIMILARITY)
    whole = min(max((aspect - _NARROW) / (_WHOLE - _NARROW), 0.25), 1.0)
    return min(max(odds, odds * whole), _MOST_APPEARANCE_ODDS)


@inlined
def _position_odds(tracks: np.ndarray, predictions: np.ndarray, row: int, found: np.ndarray, face: int) -> float:
    """The log odds from position and size. The person may have stopped anywhere on the way to the prediction."""
    track, size = tracks[row], tracks[row].mean_size
    way_x, way_y = (predictions[row, X] - track.detection[X]) / size, (predictions[row, Y] - track.detection[Y]) / size
    x, y = (found[face, X] - track.detection[X]) / size, (found[face, Y] - track.detection[Y]) / size
    way = np.sqrt(way_x * way_x + way_y * way_y)
    along = min(max((x * way_x + y * way_y) / (way * way + 1e-6), 0.0), 1.0)
    stray = (x - along * way_x) ** 2 + (y - along * way_y) ** 2
    growth = np.log(face_size(found, face) / size)

    # In face sizes. The wider the doubt, the less a face inside it proves.
    doubt, size_doubt = 0.5 + 0.8 * track.time_unseen + 0.6 * way, 0.22 + 0.1 * track.time_unseen
    return _RETURN_ODDS - stray / (2 * doubt**2) - growth**2 / (2 * size_doubt**2) - np.log(doubt + 0.5)
