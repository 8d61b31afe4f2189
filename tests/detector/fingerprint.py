"""Prints the vector path, and a digest of every stage's result on a fixed scene. Needs no test library."""

import hashlib
import sys

import numpy as np

from facesieve import Detector
from facesieve.detector.frames import as_frame
from facesieve.detector.simd import PATH


def fingerprint(image):
    """Integer results exactly. Boxes are rounded, since `exp` may differ in its last bit between systems."""
    cascade = Detector().cascade
    scene, counts = cascade.scene(as_frame(image)), []
    found = cascade.search(scene, lambda _, rows: counts.append(len(rows)))
    digest = hashlib.sha256(scene.pyramid.pixels.tobytes() + scene.pyramid.hidden.tobytes()).hexdigest()
    return f"{digest} {counts} {found.astype(float).round(2).tolist()}"


if __name__ == "__main__":
    print(PATH, fingerprint(np.load(sys.argv[1])))
