"""Template matching: a tiny grey picture of a box, by which its content can be found again."""

from dataclasses import replace

import cv2
import numpy as np

from ..sources.frame import Frame

_SAMPLES = 24  # across the box


def in_grey(frame: Frame) -> Frame:
    """All that templates need of a frame, in under a quarter of the memory."""
    if frame.image.ndim == 2:
        return frame
    return replace(frame, image=cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY), picture=None)


class Template:
    def __init__(self, image: np.ndarray, box: np.ndarray) -> None:
        self._picture = _sample(image, box, 0)

    def find(self, image: np.ndarray, box: np.ndarray, reach: float) -> tuple[float, np.ndarray]:
        """The best correlation within `reach` sizes of `box`, and how far `box` must move to be there."""
        # OpenCV finds a blank picture everywhere.
        if self._picture.min() == self._picture.max():
            return 0.0, np.zeros(2)
        margin = round(reach * _SAMPLES)
        correlations = cv2.matchTemplate(_sample(image, box, margin), self._picture, cv2.TM_CCOEFF_NORMED)
        _, likeness, _, (x, y) = cv2.minMaxLoc(correlations)
        return likeness, np.array([x - margin, y - margin]) * (box[2:] - box[:2]) / _SAMPLES


def _sample(image: np.ndarray, box: np.ndarray, margin: int) -> np.ndarray:
    """It costs the same for a box of any size. The blur forgives a shift of less than a sample."""
    left, top, right, bottom = box.tolist()
    across, down, side = (right - left) / _SAMPLES, (bottom - top) / _SAMPLES, _SAMPLES + 2 * margin
    matrix = np.array([[across, 0, left + (0.5 - margin) * across], [0, down, top + (0.5 - margin) * down]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    grey = cv2.warpAffine(image, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.GaussianBlur(grey, (3, 3), 0)
