"""A contact sheet of every track, and of the moments at which a face is most likely to have slipped through."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..outputs.canvas import Canvas, Paint, Plane, painted
from ..outputs.output import by_ending
from ..outputs.overlay import colour_of
from ..outputs.still import write_image
from ..outputs.thumbnail import clock, thumbnail
from ..sources.frame import Frame
from ..sources.still import IMAGE_FORMATS
from .masks import SURE, Mask, as_faces

_MOMENTS, _MOMENTS_APART = 12, 1.0  # how many, and the seconds between them
_THUMBNAIL, _MOMENT, _LEAST_WIDTH, _TEXT, _GAP = 96, 480, 1500, 20, 8  # pixels
_PAPER, _KEPT = (235, 235, 235), (120, 230, 90)


class _Glimpse(NamedTuple):
    time: float
    score: float
    picture: np.ndarray


@dataclass
class _Card:
    first: _Glimpse
    best: _Glimpse
    last: _Glimpse


class _Moment(NamedTuple):
    doubt: float
    time: float
    picture: np.ndarray


class Review:
    """The tracks are shown unmasked, to tell who they are. The moments are shown as they were written."""

    def __init__(self, path: Path, paint: Paint, keep: Collection[int]) -> None:
        by_ending(path, IMAGE_FORMATS, "a review sheet")
        self._path, self._paint, self._keep = path, paint, keep
        self._cards: dict[int, _Card] = {}
        self._moments: list[_Moment] = []
        self._sure_before: set[int] = set()

    def add(self, frame: Frame, masks: list[Mask], hidden: list[Mask]) -> None:
        for mask in masks:
            if mask.score:
                glimpse = _Glimpse(frame.time, mask.score, thumbnail(frame, mask.box, _THUMBNAIL))
                card = self._cards.setdefault(mask.id, _Card(glimpse, glimpse, glimpse))
                card.best, card.last = max(card.best, glimpse, key=lambda each: each.score), glimpse
        doubt = self._doubt(masks)
        near = [moment for moment in self._moments if frame.time - moment.time < _MOMENTS_APART]
        rivals = near or (self._moments if len(self._moments) == _MOMENTS else [])
        if rivals:
            weakest = min(rivals, key=lambda moment: moment.doubt)
            if doubt <= weakest.doubt:
                return
            self._moments = [moment for moment in self._moments if moment is not weakest]
        self._moments.append(_Moment(doubt, frame.time, self._picture_of(frame, hidden)))

    def save(self) -> None:
        if not self._moments:
            return
        cards = sorted(self._cards.items())
        sections = {
            "Tracks: first, clearest and last sight": [self._tile(*each) for each in cards if self._is_sure(each[0])],
            "Faint tracks, which may not be faces": [self._tile(*each) for each in cards if not self._is_sure(each[0])],
            "Least certain moments, as written": [moment.picture for moment in self._moments],
        }
        # A long video's sheet grows both ways, since an image format limits the length of a side.
        area = sum(tile.size // 3 for tiles in sections.values() for tile in tiles)
        width = max(_LEAST_WIDTH, math.isqrt(area // 2))
        rows = [_captioned(np.full((_GAP, width, 3), _PAPER, np.uint8), "This sheet shows faces. Do not publish it.")]
        for title, tiles in sections.items():
            if tiles:
                rows += [_captioned(np.zeros((2, width, 3), np.uint8), title), _grid(tiles, width)]
        write_image(self._path, np.vstack(rows))

    def _is_sure(self, number: int) -> bool:
        return number in self._cards and self._cards[number].best.score >= SURE

    def _doubt(self, masks: list[Mask]) -> float:
        """Highest just after a real face's mask has been lifted, and next where its mask is a guess."""
        sure = {mask.id for mask in masks if self._is_sure(mask.id)}
        lifted, self._sure_before = self._sure_before - sure, sure
        return 2 * len(lifted) + sum((1 - mask.score) * (1 if mask.id in sure else 0.25) for mask in masks)

    def _picture_of(self, frame: Frame, hidden: list[Mask]) -> np.ndarray:
        height, width = frame.image.shape[:2]
        shape = np.array([width * float(frame.pixel_aspect), height])
        size = (shape * _MOMENT / shape.max()).round().clip(1).astype(int)
        picture = cv2.resize(painted(frame.image, as_faces(hidden), self._paint), size, interpolation=cv2.INTER_AREA)
        canvas = Canvas(Plane(picture))
        for mask in hidden:
            box = mask.box * np.tile(size / (width, height), 2)
            canvas.box(box, colour_of(mask.id), 1)
            canvas.label(f"{mask.id}{'' if mask.score else '?'}", box[:2], 15, colour_of(mask.id))
        return _captioned(picture, f"{clock(frame.time)}  frame {frame.index}")

    def _tile(self, number: int, card: _Card) -> np.ndarray:
        text, glimpses = f"{number}  {clock(card.first.time)}", [card.best]
        if self._is_sure(number):
            text, glimpses = f"{text} to {clock(card.last.time)}", [card.first, card.best, card.last]
        picture = np.hstack([glimpse.picture for glimpse in glimpses])
        if number in self._keep:
            Canvas(Plane(picture)).label("visible", (0, _THUMBNAIL), _TEXT, _KEPT)
        return _captioned(picture, text)


def _captioned(picture: np.ndarray, text: str) -> np.ndarray:
    tile = cv2.copyMakeBorder(picture, _TEXT + _GAP, 0, 0, 0, cv2.BORDER_CONSTANT, value=_PAPER)
    Canvas(Plane(tile)).label(text, (0, _TEXT + _GAP - 1), _TEXT, _PAPER)
    return tile


def _grid(tiles: list[np.ndarray], width: int) -> np.ndarray:
    """The tiles are all of one size."""
    tall, wide = np.add(tiles[0].shape[:2], _GAP)
    columns = (width - _GAP) // wide
    sheet = np.full((math.ceil(len(tiles) / columns) * tall, width, 3), _PAPER, np.uint8)
    for index, tile in enumerate(tiles):
        top, left = index // columns * tall, index % columns * wide + _GAP
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return sheet
