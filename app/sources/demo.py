"""A moving scene of several faces, made from the public-domain portrait of Grace Hopper that matplotlib ships."""

import math
from collections.abc import Generator
from fractions import Fraction
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from .frame import Frame
from .source import Source, Span
from .still import read_image

_WIDTH, _HEIGHT, _RATE, _SECONDS = 640, 480, 30, 15
_HEAD_AND_SHOULDERS = np.s_[0:440, 86:446]


class _Card(NamedTuple):
    """A copy of the portrait that drifts round an ellipse, growing, shrinking and tilting as it goes."""

    centre: tuple[float, float]
    reach: tuple[float, float]
    scale: float
    period: float
    mirrored: bool

    def placement(self, portrait: np.ndarray, time: float) -> np.ndarray:
        phase = 2 * math.pi * time / self.period
        middle = np.array(portrait.shape[1::-1]) / 2
        matrix = cv2.getRotationMatrix2D(middle.tolist(), 9 * math.sin(phase), 1 + 0.15 * math.sin(2 * phase))
        matrix[:, 2] += np.add(self.centre, np.multiply(self.reach, (math.cos(phase), math.sin(phase)))) - middle
        return matrix


_CARDS = (
    _Card(centre=(150, 200), reach=(35, 60), scale=0.52, period=7.5, mirrored=False),
    _Card(centre=(460, 120), reach=(90, 25), scale=0.34, period=-5, mirrored=True),
    _Card(centre=(510, 350), reach=(45, 30), scale=0.40, period=6, mirrored=False),
    _Card(centre=(310, 390), reach=(40, 25), scale=0.22, period=-4, mirrored=True),
)


class Demo(Source):
    def __init__(self, span: Span) -> None:
        super().__init__("demo", span)
        self.length, self.rate = _SECONDS, Fraction(_RATE)

    def _read(self) -> Generator[Frame, None, None]:
        portrait = _portrait()[_HEAD_AND_SHOULDERS]
        copies = [
            cv2.resize(
                cv2.flip(portrait, 1) if card.mirrored else portrait,
                None,
                fx=card.scale,
                fy=card.scale,
                interpolation=cv2.INTER_AREA,
            )
            for card in _CARDS
        ]
        wall = cv2.resize(np.array([[[96, 72, 52]], [[44, 32, 28]]], np.uint8), (_WIDTH, _HEIGHT))
        for time in np.arange(_SECONDS * _RATE) / _RATE:
            image = wall.copy()
            for card, copy in zip(_CARDS, copies, strict=True):
                cv2.warpAffine(
                    copy, card.placement(copy, time), (_WIDTH, _HEIGHT), image, borderMode=cv2.BORDER_TRANSPARENT
                )
            yield Frame(image, float(time), 1 / _RATE)


def _portrait() -> np.ndarray:
    # Found through the package's metadata, since importing matplotlib takes longer than starting everything else.
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/sample_data/grace_hopper.jpg")
    return read_image(Path(str(path))).image
