"""A sheet of the worst mistakes: the largest faces that were missed, and the surest false alarms."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ...models.datasets.coco import LabelledImage
from .matching import Matching, ScoredBox

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMNS, _MOST_MISSES, _MOST_FALSE = 8, 32, 16
_TILE = 150
_SURROUNDINGS = 2.2
_LONGEST_NAME = 22


def worst(matching: Matching, min_score: float) -> tuple[list[ScoredBox], list[ScoredBox]]:
    """The misses and the false alarms at that threshold, worst first."""
    missed = sorted((face for face in matching.faces if face.score < min_score), key=lambda face: -face.width)
    false = sorted((box for box in matching.false_alarms if box.score >= min_score), key=lambda box: -box.score)
    return missed, false


def draw_misses(images: Sequence[LabelledImage], matching: Matching, min_score: float, figure: "Figure") -> None:
    missed, false = worst(matching, min_score)
    parts = [
        (f"Missed faces, largest first: {len(missed):,} in all", missed[:_MOST_MISSES], "yellow"),
        (f"False alarms, surest first: {len(false):,} in all", false[:_MOST_FALSE], "red"),
    ]
    rows = [math.ceil(len(marks) / _COLUMNS) for _, marks, _ in parts]
    heights = [0.5 + 1.85 * count for count in rows]
    figure.set_size_inches(1.55 * _COLUMNS, sum(heights))
    panels = figure.subfigures(len(parts), squeeze=False, height_ratios=heights)[:, 0]
    for panel, count, (title, marks, colour) in zip(panels, rows, parts, strict=True):
        panel.suptitle(title)
        for place, mark in enumerate(marks, 1):
            _draw_tile(panel.add_subplot(count, _COLUMNS, place), images[mark.image], mark, colour)


def _draw_tile(axes: "Axes", image: LabelledImage, mark: ScoredBox, colour: str) -> None:
    x1, y1, x2, y2 = mark.box
    scale = _TILE / (_SURROUNDINGS * max(x2 - x1, y2 - y1, 1))
    shift = _TILE / 2 - scale * np.array([x1 + x2, y1 + y2]) / 2
    tile = cv2.warpAffine(image.read(), np.column_stack([scale * np.eye(2), shift]), (_TILE, _TILE))
    axes.imshow(tile[..., ::-1])
    outline = scale * np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2), (x1, y1)]) + shift
    axes.plot(*outline.T, color=colour, linewidth=1)
    name = image.path.name if len(image.path.name) <= _LONGEST_NAME else f"…{image.path.name[1 - _LONGEST_NAME :]}"
    score = f"score {mark.score:.2f}" if mark.score > -math.inf else "no match"
    axes.set_title(f"{name}\n{mark.width:.0f} px, {score}", fontsize=8)
    axes.set_axis_off()
