"""Where a camera operator would put the edges of the picture. Everything is in square pixels."""

import numpy as np

# The parts of a view's array.
CENTRE, HEIGHT = slice(0, 2), 2

# Beyond a face's left, top, right and bottom, in its widths and heights.
_PORTRAIT = np.array([1.1, 0.8, 1.1, 1.2])  # head and shoulders, with headroom
_CLEAR = np.array([0.5, 0.45, 0.5, 0.35])  # the least that looks composed
_BARE = np.array([0.5, 0.3, 0.5, 0.15])  # the least that is worth black bars
_JITTER = 0.1  # a difference too small to be told from the shake of a box
_OUTWARDS = np.array([-1, -1, 1, 1])
_MOST_ZOOM = 4.0
_ROOM_ABOVE = 0.3  # of any height to spare


def _sizes(boxes: np.ndarray) -> np.ndarray:
    return np.tile(boxes[:, 2:] - boxes[:, :2], 2)


def _around(boxes: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """The one box that holds them all, each with its margins."""
    grown = boxes + _sizes(boxes) * margins * _OUTWARDS
    return np.concatenate([grown[:, :2].min(axis=0), grown[:, 2:].max(axis=0)])


class Composer:
    """A view is an array of its centre's x and y, and its height."""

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

    def shortfall(self, view: np.ndarray, best: np.ndarray, faces: np.ndarray) -> float:
        """How much of the clear space that it has in the best view some face lacks. At 1 it touches the edge."""
        if not len(faces):
            return 0.0
        room, possible = ((faces - self.edges(each)) * -_OUTWARDS for each in (view, best))
        wanted = np.minimum(_sizes(faces) * _CLEAR, possible)
        return max(float(((wanted - room) / np.maximum(wanted, _sizes(faces) * _JITTER)).max()), 0.0)

    def has_bars(self, view: np.ndarray) -> bool:
        return bool(view[HEIGHT] > self._widest)

    def bar_share(self, faces: np.ndarray) -> float:
        """How much of the best view of these faces is black."""
        return float(1 - self._widest / max(self.compose(faces)[HEIGHT], self._widest))

    def edges(self, view: np.ndarray) -> np.ndarray:
        half = view[HEIGHT] * self._shape / 2
        return np.concatenate([view[CENTRE] - half, view[CENTRE] + half])

    def kept_inside(self, view: np.ndarray) -> np.ndarray:
        half = view[HEIGHT] * self._shape / 2
        return np.append(_between(view[CENTRE], half, self._source - half), view[HEIGHT])

    def _visible(self, box: np.ndarray) -> np.ndarray:
        return box.clip(0, np.tile(self._source, 2))

    def _height_for(self, box: np.ndarray) -> float:
        return float(max((box[2:] - box[:2]) / self._shape))


def _between(value: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Where the limits have crossed, the middle of them."""
    return np.where(low <= high, value.clip(low, high), (low + high) / 2)
