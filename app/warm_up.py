"""Runs the kernels on a few made-up frames, since Numba compiles each one only when it is first called."""

from pathlib import Path

import numpy as np

from .. import configs
from ..detector.alignment import align
from ..detector.detector import Detector
from ..detector.tracker import Tracker
from .sources.demo import Demo
from .sources.source import Span

_FRAMES = 12


def warm_up(tracker: Tracker) -> None:
    """Take a tracker through faces that come, move and go, a cut and a new size. It ends as if new."""
    picture = _picture()
    frames = [np.roll(picture, 4 * number, axis=1) for number in range(_FRAMES)]
    half_hidden = frames[-1].copy()
    half_hidden[:, : picture.shape[1] // 2] = 90
    frames += [half_hidden] * 2 + [
        frames[-1],
        np.zeros_like(picture),
        frames[-1],
        picture[::-1],
        picture,
        picture[:400],
    ]
    for number, frame in enumerate(frames):
        tracker.update(frame, number / 30)
    tracker.reset()


def compile_everything(polyvote: bool) -> None:
    picture = _picture()
    warm_up(Tracker(people=True, pose=True))
    detector = Detector(threads=2, config=Path(configs.__file__).with_name("polyvote.yaml") if polyvote else None)
    align(picture, detector.detect(picture))
    with_alpha = np.dstack([picture, picture[..., 0]])
    for layout in (picture[..., 0], picture[..., ::-1], picture[:, 1:], with_alpha):
        detector.detect(layout)


def _picture() -> np.ndarray:
    with Demo(Span(end=0.01)) as demo:
        return next(iter(demo)).image
