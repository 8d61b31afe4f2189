"""A tracker that needs no model: its one face is the bright patch that the test drew.

Run as a script, this is the `facesieve` command with that tracker in place of the real one.
"""

from types import SimpleNamespace

import cv2
import numpy as np

import facesieve
from facesieve.app.cli import main
from facesieve.detector.faces import Faces


class PatchTracker:
    cut = False

    def __init__(self, **_):
        self.reset()

    def reset(self):
        self.shapes = []
        self.survivors = np.array([[4, 4, 24, 30]], np.float32)

    def update(self, image, seconds):
        self.shapes.append(image.shape)
        x, y, width, height = cv2.boundingRect(cv2.inRange(image, (200, 200, 200), (255, 255, 255)))
        boxes = np.array([[x, y, x + width, y + height]] if width else [], np.float32).reshape(-1, 4)
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        return Faces(boxes, np.full(len(boxes), 0.9), centres[:, None].repeat(5, axis=1), np.ones(len(boxes), int))

    def regroup(self):
        return SimpleNamespace(people={1: 1})


if __name__ == "__main__":
    facesieve.Tracker = PatchTracker
    main()
