"""A few numbers by which a frame can be known again at another size or quality, and that show nobody."""

import cv2
import numpy as np

SIDE = 8  # cells across and down, each of which gives its mean brightness
_SAMPLES = 48 * SIDE
_FLAT = 15  # grey levels added to a frame's contrast, so that a blank one's noise counts for little
_MOST_DIFFERENCE = 0.2  # in any cell, as a share of the contrast


def signature_of(image: np.ndarray) -> bytes:
    """The same for a BGR image as for its grey copy."""
    samples = cv2.resize(image, (_SAMPLES, _SAMPLES), interpolation=cv2.INTER_NEAREST_EXACT)
    grey = samples if samples.ndim == 2 else cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA).tobytes()


def look_alike(one: bytes, other: bytes) -> bool:
    """Whether two signatures could be of one picture, whatever its brightness and contrast."""
    return bool(abs(_standardised(one) - _standardised(other)).max() <= _MOST_DIFFERENCE)


def _standardised(signature: bytes) -> np.ndarray:
    cells = np.frombuffer(signature, np.uint8)
    return (cells - cells.mean()) / (cells.std() + _FLAT)
