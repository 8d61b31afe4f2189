"""A contact sheet of every track, and of the moments at which a face is most likely to have slipped through."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...detector.canvas import Canvas, Plane
from ...detector.drawing import colour_of
from ..outputs.output import Output, by_ending
from ..outputs.overlay import Paint, painted
from ..outputs.still import write_image
from ..outputs.thumbnail import clock, thumbnail
from ..result import Result
from ..sources.still import IMAGE_FORMATS
from .masks import SURE, Mask

_MOMENTS, _MOMENTS_APART = 12, 1.0  # how many, and the seconds between them
_THUMBNAIL, _MOMENT, _LEAST_WIDTH, _TEXT, _GAP = 96, 480, 1500, 20, 8  # pixels
_PAPER, _KEPT = (235, 235, 235), (120, 230, 90)


class _Thumbnail(NamedTuple):
    time: float
    score: float
    picture: np.ndarray


@dataclass
class _TrackThumbnails:
    first: _Thumbnail
    best: _Thumbnail
    last: _Thumbnail


class _Moment(NamedTuple):
    doubt: float
    time: float
    picture: np.ndarray


class ReviewSheet(Output):
    """The tracks are shown unmasked, to tell who they are. The moments are shown as they were written."""

    def __init__(self, path: Path, paint: Paint, keep: Collection[int]) -> None:
        by_ending(path, IMAGE_FORMATS, "a review sheet")
        self._path, self._paint, self._keep = path, paint, keep
        self._tracks: dict[int, _TrackThumbnails] = {}
        self._moments: list[_Moment] = []
        self._sure_before: set[int] = set()

    def write(self, result: Result) -> None:
        frame, masks = result.frame, [*(result.masks or ()), *result.lifted]
        for mask in masks:
            if mask.score:
                latest = _Thumbnail(frame.time, mask.score, thumbnail(frame, mask.box, _THUMBNAIL))
                track = self._tracks.setdefault(mask.id, _TrackThumbnails(latest, latest, latest))
                track.best, track.last = max(track.best, latest, key=lambda each: each.score), latest
        doubt = self._doubt(masks)
        near = [moment for moment in self._moments if frame.time - moment.time < _MOMENTS_APART]
        rivals = near or (self._moments if len(self._moments) == _MOMENTS else [])
        if rivals:
            weakest = min(rivals, key=lambda moment: moment.doubt)
            if doubt <= weakest.doubt:
                return
            self._moments = [moment for moment in self._moments if moment is not weakest]
        self._moments.append(_Moment(doubt, frame.time, self._picture_of(result)))

    def close(self) -> None:
        if not self._moments:
            return
        tracks = sorted(self._tracks.items())
        sections = {
            "Tracks: first, clearest and last sight": [self._tile(*each) for each in tracks if self._is_sure(each[0])],
            "Faint tracks, which may not be faces": [
                self._tile(*each) for each in tracks if not self._is_sure(each[0])
            ],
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
        return number in self._tracks and self._tracks[number].best.score >= SURE

    def _doubt(self, masks: list[Mask]) -> float:
        """Highest just after a real face's mask has been lifted, and next where its mask is a guess."""
        sure = {mask.id for mask in masks if self._is_sure(mask.id)}
        lifted, self._sure_before = self._sure_before - sure, sure
        return 2 * len(lifted) + sum((1 - mask.score) * (1 if mask.id in sure else 0.25) for mask in masks)

    def _picture_of(self, result: Result) -> np.ndarray:
        frame = result.frame
        height, width = frame.image.shape[:2]
        shape = np.array([width * float(frame.pixel_aspect), height])
        size = (shape * _MOMENT / shape.max()).round().clip(1).astype(int)
        picture = cv2.resize(painted(result, self._paint), size, interpolation=cv2.INTER_AREA)
        canvas = Canvas(Plane(picture))
        for mask in result.masks or ():
            box = mask.box * np.tile(size / (width, height), 2)
            canvas.box(box, colour_of(mask.id), 1)
            canvas.label(f"{mask.id}{'' if mask.score else '?'}", box[:2], 15, colour_of(mask.id))
        return _captioned(picture, f"{clock(frame.time)}  frame {frame.index}")

    def _tile(self, number: int, track: _TrackThumbnails) -> np.ndarray:
        text, shown = f"{number}  {clock(track.first.time)}", [track.best]
        if self._is_sure(number):
            text, shown = f"{text} to {clock(track.last.time)}", [track.first, track.best, track.last]
        picture = np.hstack([each.picture for each in shown])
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
