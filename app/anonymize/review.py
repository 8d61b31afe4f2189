"""A contact sheet of the people, and of the moments at which a face is most likely to have slipped through."""

import heapq
import math
from dataclasses import dataclass, field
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
from ..sources.frame import Frame
from ..sources.still import IMAGE_FORMATS
from .masks import SURE, Mask

_MOMENTS, _MOMENTS_APART = 12, 1.0  # how many, and the seconds between them
_THUMBNAIL, _MOMENT, _LEAST_WIDTH, _TEXT, _GAP = 96, 480, 1500, 20, 8  # pixels
_PAPER, _KEPT = (235, 235, 235), (120, 230, 90)
_BRIGHT_ENOUGH = 100  # the mean grey level of a thumbnail's middle
_SIGHTS, _SIGHTS_IN_A_CROWD, _CROWD = 5, 3, 60  # of each person, and of each of more people than that
# Those seen longest are shown. Several times as many are remembered, since any may yet come back.
_MOST_PEOPLE, _MOST_TRACKS, _REMEMBERED = 150, 100, 4


@dataclass
class _Subject:
    """A person, or a track that is nobody's for sure. Pictures are held as JPEG."""

    first: float
    most_sights: int
    last: float = 0.0
    seconds: float = 0.0
    count: int = 0
    best_score: float = 0.0
    kept: bool = False
    sights: list[np.ndarray] = field(default_factory=list)
    stride: int = 1

    def see(self, frame: Frame, mask: Mask) -> None:
        """A person's pictures are spread evenly over their sightings, and a track's one picture is its clearest."""
        if self.most_sights == 1:
            self.sights = [_picture(frame, mask)] if mask.score > self.best_score else self.sights
        elif self.count % self.stride == 0:
            self.sights.append(_picture(frame, mask))
            if len(self.sights) > 2 * self.most_sights:
                self.sights, self.stride = self.sights[::2], 2 * self.stride
        self.last, self.seconds, self.count = frame.time, self.seconds + frame.duration, self.count + 1
        self.best_score = max(self.best_score, mask.score)

    def strip(self, width: int) -> np.ndarray:
        """`width` pictures wide."""
        chosen = np.linspace(0, len(self.sights) - 1, min(width, len(self.sights))).round().astype(int)
        pictures = [np.asarray(cv2.imdecode(self.sights[index], cv2.IMREAD_COLOR)) for index in chosen]
        return np.hstack(pictures + [np.full_like(pictures[0], _PAPER)] * (width - len(pictures)))


class _Roster:
    """The subjects that were seen longest, in bounded memory."""

    def __init__(self, most: int, sights: int) -> None:
        self._most, self._sights, self._subjects = most, sights, dict[str, _Subject]()
        self._forgot = False

    def see(self, name: str, frame: Frame, mask: Mask, kept: bool) -> None:
        if name not in self._subjects and len(self._subjects) >= 2 * _REMEMBERED * self._most:
            self._subjects, self._forgot = self._longest(_REMEMBERED * self._most), True
        subject = self._subjects.setdefault(name, _Subject(frame.time, self._sights))
        subject.see(frame, mask)
        subject.kept |= kept

    def shown(self) -> dict[str, _Subject]:
        return self._longest(self._most)

    def titled(self, title: str) -> str:
        whole = len(self._subjects) <= self._most and not self._forgot
        return title if whole else f"{title}. Only the {self._most} seen longest are shown"

    def _longest(self, count: int) -> dict[str, _Subject]:
        return dict(heapq.nlargest(count, self._subjects.items(), key=lambda each: (each[1].kept, each[1].count)))


class _Moment(NamedTuple):
    doubt: float
    time: float
    picture: np.ndarray


class ReviewSheet(Output):
    """Faces are shown unmasked, to tell who they are. The moments are shown as they were written."""

    def __init__(self, path: Path, paint: Paint) -> None:
        by_ending(path, IMAGE_FORMATS, "a review sheet")
        self._path, self._paint = path, paint
        self._people, self._tracks = _Roster(_MOST_PEOPLE, _SIGHTS), _Roster(_MOST_TRACKS, 1)
        self._moments: list[_Moment] = []
        self._sure: set[int] = set()  # of the latest frame's masks

    def write(self, result: Result) -> None:
        frame, masks = result.frame, [*(result.masks or ()), *result.lifted]
        kept = {mask.person for mask in result.lifted}
        for mask in masks:
            # A person's pictures show only what choosing them would uncover.
            if mask.score and mask.person and mask.certain:
                self._people.see(mask.person, frame, mask, mask.person in kept)
            elif mask.score and not mask.person:
                self._tracks.see(str(mask.id), frame, mask, False)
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
        if self._moments:
            write_image(self._path, self._sheet())

    def _sheet(self) -> np.ndarray:
        people, tracks = self._people.shown(), self._tracks.shown()
        most = _SIGHTS if len(people) <= _CROWD else _SIGHTS_IN_A_CROWD
        sights = min(max((len(person.sights) for person in people.values()), default=0), most)
        sections = {
            self._people.titled("People, by their codes for --keep. Check that each row is one person"): [
                _person_tile(code, person, sights) for code, person in people.items()
            ],
            self._tracks.titled("Always masked: these are not faces, or it is not sure whose"): [
                _captioned(track.strip(1), clock(track.first)) for track in tracks.values()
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
        return np.vstack(rows)

    def _doubt(self, masks: list[Mask]) -> float:
        """Highest just after a real face's mask has ended, and next where its mask is a guess."""
        sure = {mask.id for mask in masks if mask.score >= SURE or mask.id in self._sure}
        ended, self._sure = self._sure - sure, sure
        return 2 * len(ended) + sum((1 - mask.score) * (1 if mask.id in sure else 0.25) for mask in masks)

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
            if label := (mask.person if mask.certain else "") + ("" if mask.score else "?"):
                canvas.label(label, box[:2], 15, colour_of(mask.id))
        return _captioned(picture, f"{clock(frame.time)}  frame {frame.index}")


def _picture(frame: Frame, mask: Mask) -> np.ndarray:
    return cv2.imencode(".jpg", brightened(thumbnail(frame, mask.box, _THUMBNAIL)))[1]


def brightened(picture: np.ndarray) -> np.ndarray:
    """By a gamma curve, which lifts a dark face and clips nothing."""
    quarter = len(picture) // 4
    mean = max(float(picture[quarter:-quarter, quarter:-quarter].mean()), 2)
    if mean >= _BRIGHT_ENOUGH:
        return picture
    gamma = math.log(_BRIGHT_ENOUGH / 255) / math.log(mean / 255)
    return cv2.LUT(picture, (np.linspace(0, 1, 256) ** gamma * 255).round().astype(np.uint8))


def _person_tile(code: str, person: _Subject, sights: int) -> np.ndarray:
    strip = person.strip(sights)
    if person.kept:
        Canvas(Plane(strip)).label("visible", (0, _THUMBNAIL), _TEXT, _KEPT)
    times = f"  {person.seconds:.1f} s, {clock(person.first)} to {clock(person.last)}"
    return _captioned(strip, code + times * (sights >= _SIGHTS_IN_A_CROWD))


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
