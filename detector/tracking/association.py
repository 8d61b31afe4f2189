"""Decides which track each detection belongs to: one being followed, a lost one come back, or someone new."""

import numpy as np

from ..cascade.candidates import COLUMNS, HEIGHT, LOGIT, WIDTH, X, Y, face_size, overlap
from ..cascade.suppression import MOST_NESTED, MOST_OVERLAP
from ..simd import inlined, kernel, load, store
from .neighbours import find_near, find_touching, index_boxes
from .tracks import CLEAR_LOGIT, TRACK, UNSEEN, prior_for, similarity_to_track, update_track

_LOST_LOGIT = -1.0  # a track whose logit and prior come to less is lost
# Similarities in appearance: strangers average 0.1, and one face a frame apart 0.8.
_LEAST_SIMILARITY, _LEAST_IF_DISPLACED, _LEAST_ANYWHERE = 0.25, 0.5, 0.6
_ID_BONUS = 0.2  # what having an ID is worth in a dispute, in similarity
_DUPLICATE_OVERLAP = 0.5  # from which two detections are of one face
_MOST_DISPLACED = 64  # faces. A call has fewer, and among more some strangers would look alike
_MOST_DOUBTS = 3.5  # standard deviations, beyond which no appearance makes up for the distance

_EVEN_SIMILARITY = 0.22  # as likely between strangers as for one person a second later
_ODDS_PER_SIMILARITY, _MOST_APPEARANCE_ODDS = 16.0, 4.0
_NARROW, _WHOLE = 0.6, 0.8  # widths over heights
_RETURN_ODDS = 2.0  # that a face just where one was lost is the same one
_MOMENT = 0.1  # seconds, in which nobody's appearance changes much, unless something has come in front
_UNREPORTED_ODDS = -1.0  # a track with no ID has less to lose


@kernel
def match_predictions(tracks: np.ndarray, detections: np.ndarray, appearances: np.ndarray) -> tuple[np.ndarray, int]:
    """Let each track take the detection in its row, if that is a face, the same face, and no other track's.

    Returns the detections that are clear faces but someone else's, and how many reported tracks were not found.
    """
    claims, unmatched = np.empty(len(tracks)), np.empty_like(detections)
    count = lost = 0
    for row in range(len(tracks)):
        track, score = tracks[row], similarity_to_track(tracks, row, appearances[row])
        same = score >= (_LEAST_IF_DISPLACED if track.displaced_for > 0 else _LEAST_SIMILARITY)
        same |= track.relit_for > 0 and detections[row, LOGIT] > 0
        is_face = detections[row, LOGIT] + prior_for(track) >= _LOST_LOGIT
        claims[row] = score + _ID_BONUS * (track.id > 0) if is_face and same else UNSEEN
        store(unmatched, count * COLUMNS, load(detections, row * COLUMNS))
        count += not same and detections[row, LOGIT] > 0
    grid, near = index_boxes(detections), np.empty(len(tracks), np.int64)
    for row in range(len(tracks)):
        wins = claims[row] > UNSEEN
        for rival in near[: find_touching(grid, detections, row, near) if wins else 0]:
            if claims[rival] > claims[row] or (claims[rival] == claims[row] and rival < row):
                wins &= overlap(detections, row, detections, rival)[0] <= _DUPLICATE_OVERLAP
        if wins:
            update_track(tracks, row, detections[row], appearances[row], prior_for(tracks[row]))
        lost += not wins and tracks[row].id > 0 and detections[row, LOGIT] > UNSEEN
    return unmatched[:count], lost


@kernel
def untracked(candidates: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The candidates that are none of the `known` faces."""
    grid, near = index_boxes(known), np.empty(len(known), np.int64)
    kept, count = np.empty_like(candidates), 0
    for row in range(len(candidates)):
        free = True
        for entry in range(find_touching(grid, candidates, row, near)):
            union, nested = overlap(candidates, row, known, near[entry])
            larger = candidates[row, WIDTH] > known[near[entry], WIDTH]
            free &= union <= MOST_OVERLAP and (nested <= MOST_NESTED or larger)
        store(kept, count * COLUMNS, load(candidates, row * COLUMNS))
        count += free
    return kept[:count]


def associate(
    tracks: np.ndarray, predictions: np.ndarray, found: np.ndarray, appearances: np.ndarray, prior: float
) -> np.ndarray:
    """Give each face to the lost track that it fits best, or else to a new one, whose logit gains `prior`."""
    is_new = np.ones(len(found), np.bool_)
    for _, row, face in sorted(_likely_pairs(tracks, predictions, found, appearances), reverse=True):
        if is_new[face] and not tracks["visible"][row]:
            update_track(tracks, row, found[face], appearances[face], 0.0 if tracks["id"][row] else prior)
            is_new[face] = False
    if not is_new.any():
        return tracks
    grown = np.zeros(len(tracks) + is_new.sum(), TRACK)
    grown[: len(tracks)], born = tracks, grown[len(tracks) :]
    born["detection"] = born["smoothed"] = found[is_new]
    born["latest_appearance"] = born["mean_appearance"] = appearances[is_new]
    born["mean_size"] = np.sqrt(found[is_new, WIDTH] * found[is_new, HEIGHT])
    born["confidence"], born["visible"] = found[is_new, LOGIT], True
    born["smoothed"][:, LOGIT] += prior
    return grown


@kernel
def _likely_pairs(
    tracks: np.ndarray, predictions: np.ndarray, found: np.ndarray, appearances: np.ndarray
) -> list[tuple[float, int, int]]:
    """The log odds, track and face of each pairing that is likelier than someone new."""
    grid, near, pairs = index_boxes(found), np.empty(len(found), np.int64), []
    for row in range(len(tracks)):
        track = tracks[row]
        if track.visible:
            continue
        anywhere = track.displaced_for > 0 and len(found) <= _MOST_DISPLACED
        way = np.hypot(predictions[row, X] - track.detection[X], predictions[row, Y] - track.detection[Y])
        reach = way + _MOST_DOUBTS * track.mean_size * _position_doubt(track.time_unseen, way / track.mean_size)
        for face in near[
            : find_near(grid, track.detection[X], track.detection[Y], np.inf if anywhere else reach, near)
        ]:
            score = similarity_to_track(tracks, row, appearances[face])
            odds = UNSEEN if track.before_cut else _return_odds(tracks, predictions, row, found, face, score)
            if anywhere and score >= _LEAST_ANYWHERE:
                odds = max(odds, _ODDS_PER_SIMILARITY * (score - _EVEN_SIMILARITY))
            if odds > 0:
                pairs.append((odds, row, face))
    return pairs


@inlined
def _return_odds(
    tracks: np.ndarray, predictions: np.ndarray, row: int, found: np.ndarray, face: int, score: float
) -> float:
    """That a face whose appearance has this similarity is a lost track's."""
    track = tracks[row]
    if track.relit_for > 0:
        score = max(score, _LEAST_SIMILARITY)
    if score < _LEAST_SIMILARITY and track.time_unseen <= _MOMENT and found[face, LOGIT] >= CLEAR_LOGIT:
        return UNSEEN
    odds = _position_odds(tracks, predictions, row, found, face) + (0 if track.id else _UNREPORTED_ODDS)
    return odds + _appearance_odds(score, found[face, WIDTH] / found[face, HEIGHT])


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

    # The wider the doubt, the less a face inside it proves.
    doubt, size_doubt = _position_doubt(track.time_unseen, way), 0.22 + 0.1 * track.time_unseen
    return _RETURN_ODDS - stray / (2 * doubt**2) - growth**2 / (2 * size_doubt**2) - np.log(doubt + 0.5)


@inlined
def _position_doubt(time_unseen: float, way: float) -> float:
    """A standard deviation, in face sizes as `way` is."""
    return 0.5 + 0.8 * time_unseen + 0.6 * way
