"""Places on the pages to learn from, and how often to visit each."""

import numpy as np

from ...detector.cascade.pyramid import FACE_HEIGHT, FACE_WIDTH
from .pages import SIDE, Pages

BACKGROUND = -1
EXAMPLE = np.dtype(
    [
        ("page", "i4"),
        ("view", "i2", 4),  # the part of the page that counts as the frame
        ("face", "i4"),  # indexes the pages' boxes, or is BACKGROUND
        ("x", "f4"),
        ("y", "f4"),
        ("size", "f4"),
        ("angle", "f4"),
        ("weight", "f4"),
        ("error", "f4"),  # how wrong the network has lately been there
    ]
)

# Easy faces still teach boxes and landmarks; easy background teaches little.
_FACE_FLOOR, _BACKGROUND_FLOOR = 0.08, 0.01
_ERROR_CAP = 0.5  # the very worst examples are often wrong labels


def labelled_faces(pages: Pages) -> np.ndarray:
    examples = np.zeros(len(pages.boxes), EXAMPLE)
    examples["page"], examples["face"], examples["error"] = pages.face_page, np.arange(len(examples)), 0.2
    examples["view"], examples["weight"] = (0, 0, SIDE, SIDE), pages.weights
    examples["x"], examples["y"] = (pages.boxes[:, :2] + pages.boxes[:, 2:]).T / 2
    examples["size"] = np.sqrt((pages.boxes[:, 2:] - pages.boxes[:, :2]).prod(axis=1))
    return examples


def random_boxes(count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of x, y, width and height, with sizes as common as they are among a pyramid's windows."""
    widths = np.minimum(16 / np.sqrt(1 - rng.random(count)), SIDE / 2)
    return np.column_stack([rng.uniform(0, SIDE, (count, 2)), widths, widths * FACE_HEIGHT / FACE_WIDTH])


def priority(examples: np.ndarray) -> np.ndarray:
    floor = np.where(examples["face"] == BACKGROUND, _BACKGROUND_FLOOR, _FACE_FLOOR)
    return (floor + np.minimum(examples["error"], _ERROR_CAP)) * examples["weight"]


def choose(priorities: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Indices drawn in proportion to their priorities."""
    ends = priorities.cumsum(dtype=float)
    return ends.searchsorted(rng.random(shape) * ends[-1], "right")
