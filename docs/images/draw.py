"""Redraws stages.jpg and schedule.jpg from the demo: `python docs/images/draw.py`."""

from pathlib import Path

import cv2
import numpy as np

from facesieve import Detector, Tracker
from facesieve.app import open_source
from facesieve.detector.cascade.candidates import corners
from facesieve.detector.cascade.pyramid import STRIDE, count_windows
from facesieve.detector.frames import as_frame

GREEN, ORANGE, WHITE = (90, 230, 90), (40, 150, 255), (255, 255, 255)


def panel(image: np.ndarray, caption: str, *layers: tuple[np.ndarray, tuple[int, int, int], int]) -> np.ndarray:
    """`image` with each layer's (boxes, colour, thickness) over it, under a caption."""
    marked = image.copy()
    for boxes, colour, thickness in layers:
        for x1, y1, x2, y2 in boxes.round().astype(int).tolist():
            cv2.rectangle(marked, (x1, y1), (x2, y2), colour, thickness)
    marked = cv2.resize(cv2.addWeighted(image, 0.4, marked, 0.6, 0), (400, 300), interpolation=cv2.INTER_AREA)
    marked = cv2.copyMakeBorder(marked, 30, 2, 2, 2, cv2.BORDER_CONSTANT)
    return cv2.putText(marked, caption, (6, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.55, WHITE, 1, cv2.LINE_AA)


def stages(image: np.ndarray) -> list[np.ndarray]:
    cascade, survivors = Detector().cascade, {}
    cascade.search(cascade.scene(as_frame(image)), survivors.__setitem__)
    del survivors["refit"]  # which leaves what the verifier left
    windows = count_windows(survivors.pop("pyramid")).sum()
    return [panel(image, f"pyramid: {windows:,} windows")] + [
        panel(image, f"{name}: {len(rows):,} left", (corners(rows), GREEN, 1 if len(rows) > 30 else 3))
        for name, rows in survivors.items()
    ]


def schedule(images: list[np.ndarray]) -> list[np.ndarray]:
    tracker, panels = Tracker(), []
    for number, image in enumerate(images):
        faces = tracker.update(image, number / 30)
        if number >= len(images) - 6 and tracker._schedule:
            areas = tracker._schedule.areas().scanned
            cell = STRIDE * tracker._schedule.pyramid.levels["step"][areas["level"]]
            boxes = np.column_stack([areas[side] * cell for side in ("left", "top", "right", "bottom")])
            caption = f"frame {number}: level {', '.join(map(str, np.unique(areas['level'])))}"
            panels.append(panel(image, caption, (boxes, ORANGE, cv2.FILLED), (faces.boxes, GREEN, 4)))
    return panels


if __name__ == "__main__":
    with open_source("demo", end=1.03) as source:
        frames = [frame.image for frame in source]
    for name, six in (("stages", stages(frames[0])), ("schedule", schedule(frames))):
        sheet = np.vstack([np.hstack(six[:3]), np.hstack(six[3:])])
        cv2.imwrite(str(Path(__file__).with_name(f"{name}.jpg")), sheet, [cv2.IMWRITE_JPEG_QUALITY, 82])
