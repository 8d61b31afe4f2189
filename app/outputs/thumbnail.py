"""What the review sheet and the report show of a track."""

import cv2
import numpy as np

from ..sources.frame import Frame


def thumbnail(frame: Frame, box: np.ndarray, side: int, margin: float = 1.0) -> np.ndarray:
    """A square around the box, `margin` times as large, and black where it lies outside the frame."""
    aspect, limits = float(frame.pixel_aspect), frame.image.shape[1::-1]
    width, height = box[2:] - box[:2]
    half = max(width * aspect, height) * margin / 2 / np.array([aspect, 1])
    origin = (box[:2] + box[2:]) / 2 - half
    wanted = np.array([np.floor(origin), np.ceil(origin + 2 * half)])
    shown = wanted.clip(0, limits)
    (left, top), (right, bottom) = shown.astype(int)
    (x1, y1), (x2, y2) = ((shown - wanted[0]) / (wanted[1] - wanted[0]) * side).round().astype(int)
    square = np.zeros((side, side, 3), np.uint8)
    if x1 < x2 and y1 < y2:
        how = cv2.INTER_AREA if bottom - top > y2 - y1 else cv2.INTER_CUBIC
        square[y1:y2, x1:x2] = cv2.resize(frame.image[top:bottom, left:right], (x2 - x1, y2 - y1), interpolation=how)
    return square


def clock(seconds: float) -> str:
    """As `--start` takes it: 0:07.5, or 1:02:03.0."""
    minutes, tenths = divmod(round(max(seconds, 0) * 10), 600)
    whole = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{whole}:{tenths / 10:04.1f}"
