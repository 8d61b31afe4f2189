"""Where a camera operator would put the edges of the picture. Everything is in square pixels."""

import numpy as np

# Beyond a face's left, top, right and bottom, in its widths and heights.
_PORTRAIT = np.array([0.8, 0.8, 0.8, 1.2])  # head and shoulders, with headroom
_CLEAR = np.array([0.25, 0.35, 0.25, 0.25])  # the least that looks composed
_BARE = np.array([0.15, 0.15, 0.15, 0.15])  # the least that is worth black bars
_MOST_ZOOM = 4.0
_ROOM_ABOVE = 0.3  # of any height to spare


def _around(boxes: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """The one box that holds them all, each with its margins."""
    grown = boxes + np.tile(boxes[:, 2:] - boxes[:, :2], 2) * margins * (-1, -1, 1, 1)
    return np.concatenate([grown[:, :2].min(axis=0), grown[:, 2:].max(axis=0)])


class Composer:
    """A shot is an array of its centre's x and y, and its height."""

    def __init__(self, source: tuple[float, float], aspect: float) -> None:
        self._source, self._shape = np.array(source, float), np.array([aspect, 1])
        self._widest = float(min(self._source / self._shape))

    def compose(self, faces: np.ndarray) -> np.ndarray:
        if not len(faces):
            return np.append(self._source / 2, self._widest)
        portrait = _around(faces, _PORTRAIT)
        clear, bare = self._visible(_around(faces, _CLEAR)), self._visible(_around(faces, _BARE))
        height = np.clip(self._height_for(portrait), self._widest / _MOST_ZOOM, self._widest)
        # Bars at the sides or above are better than leaving someone out.
        height = max(height, self._height_for(bare)) if len(faces) > 1 else height
        half = height * self._shape / 2
        top = portrait[1] - _ROOM_ABOVE * (height - (portrait[3] - portrait[1]))
        centre = np.array([portrait[::2].mean(), top + half[1]])
        for box in (clear, bare):
            centre = _between(centre, box[2:] - half, box[:2] + half)
        return self.kept_inside(np.append(centre, height))

    def shortfall(self, shot: np.ndarray, faces: np.ndarray) -> float:
        """By how many of the shot's heights the faces are too close to an edge."""
        if not len(faces):
            return 0.0
        outside = (self._visible(_around(faces, _CLEAR)) - self.edges(shot)) * (-1, -1, 1, 1)
        return max(float(outside.max() / shot[2]), 0.0)

    def edges(self, shot: np.ndarray) -> np.ndarray:
        half = shot[2] * self._shape / 2
        return np.concatenate([shot[:2] - half, shot[:2] + half])

    def kept_inside(self, shot: np.ndarray) -> np.ndarray:
        half = shot[2] * self._shape / 2
        return np.append(_between(shot[:2], half, self._source - half), shot[2])

    def _visible(self, box: np.ndarray) -> np.ndarray:
        return box.clip(0, np.tile(self._source, 2))

    def _height_for(self, box: np.ndarray) -> float:
        return float(max((box[2:] - box[:2]) / self._shape))


def _between(value: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Where the limits have crossed, the middle of them."""
    return np.where(low <= high, value.clip(low, high), (low + high) / 2)
