"""Decides whether the picture is one view, or two views stacked one above the other."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from .composition import Composer
from .operator import Operator

Subjects = dict[int, np.ndarray]  # boxes by track ID

# The shares of an upright picture that may be black before it is split: cleanly, or with a face in both halves.
_THIN_BARS, _WIDE_BARS = 0.04, 0.25
_HOLD = 2.0  # seconds for which one view must be enough before a split ends


class View(NamedTuple):
    """A crop as `Operator` gives it, and the rows of the output that it fills."""

    crop: np.ndarray
    top: int
    bottom: int


class _Panel(NamedTuple):
    operator: Operator
    composer: Composer
    top: int
    bottom: int
    members: set[int]

    def faces(self, subjects: Subjects) -> np.ndarray:
        return _boxes(subjects, [number for number in subjects if number in self.members])


class Layout:
    """
    Args:
        source: the width and height of the frames, in square pixels.
        size: the width and height of the output.
    """

    def __init__(self, source: tuple[float, float], size: tuple[int, int]) -> None:
        self._source, (self._width, self._height) = source, size
        self._whole = Composer(source, self._width / self._height)
        self._half = Composer(source, self._width / (self._height // 2))
        self._panels: list[_Panel] = []
        self._needed_at = 0.0

    def update(self, subjects: Subjects, now: float, cut: bool = False, missing: Collection[int] = ()) -> list[View]:
        """The views of the next frame, from the top down. A change of layout is a cut, and never a move.

        The places of the subjects who are `missing` are kept, but not at the price of half the picture.
        """
        upright = self._height > self._width
        if upright and 0 < len(missing) < len(subjects) and self._bars(subjects):
            subjects = {number: box for number, box in subjects.items() if number not in missing}
        bars = self._bars(subjects) if upright else 0
        if bars:
            self._needed_at = now
        self._seat(subjects)
        if cut or not self._is_split_kept(subjects, now):
            sides = self._sides(subjects, bars) if bars > _THIN_BARS else None
            if sides:
                middle = self._height // 2
                self._panels = [self._panel(0, middle, sides[0]), self._panel(middle, self._height, sides[1])]
            elif cut or len(self._panels) != 1:
                self._panels = [self._panel(0, self._height, list(subjects))]
        return [View(each.operator.update(each.faces(subjects), now), each.top, each.bottom) for each in self._panels]

    def _bars(self, subjects: Subjects) -> float:
        return self._whole.bar_share(_boxes(subjects, list(subjects))) if len(subjects) > 1 else 0

    def _panel(self, top: int, bottom: int, members: list[int]) -> _Panel:
        composer = Composer(self._source, self._width / (bottom - top))
        return _Panel(Operator(composer), composer, top, bottom, set(members))

    def _seat(self, subjects: Subjects) -> None:
        """People keep their panel while they stay, and a newcomer joins whoever is nearest."""
        panels = {number: panel for panel in self._panels for number in panel.members if number in subjects}
        for panel in self._panels:
            panel.members.intersection_update(subjects)
        for number in subjects.keys() - panels.keys() if self._panels else ():
            nearest = min(panels, key=lambda other: abs(subjects[other] - subjects[number]).sum(), default=None)
            (self._panels[0] if nearest is None else panels[nearest]).members.add(number)

    def _is_split_kept(self, subjects: Subjects, now: float) -> bool:
        return (
            len(self._panels) == 2
            and now - self._needed_at < _HOLD
            and all(
                panel.members and panel.composer.bar_share(panel.faces(subjects)) <= _WIDE_BARS
                for panel in self._panels
            )
        )

    def _sides(self, subjects: Subjects, bars: float) -> tuple[list[int], list[int]] | None:
        """Those left and right of the widest gap. None if one view with its `bars` is the lesser evil."""
        order = sorted(subjects, key=lambda number: subjects[number][::2].sum())
        boxes = _boxes(subjects, order)
        at = int(np.diff(boxes[:, ::2].mean(axis=1)).argmax()) + 1
        for own, others in ((boxes[:at], boxes[at:]), (boxes[at:], boxes[:at])):
            left, _, right, _ = self._half.edges(self._half.compose(own))
            shown_twice = ((others[:, 2] > left) & (others[:, 0] < right)).any()
            if self._half.bar_share(own) or (shown_twice and (len(order) > 2 or bars <= _WIDE_BARS)):
                return None
        return order[:at], order[at:]


def _boxes(subjects: Subjects, numbers: list[int]) -> np.ndarray:
    return np.array([subjects[number] for number in numbers]).reshape(-1, 4)
