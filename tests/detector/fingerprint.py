"""Prints the vector path, and a digest of the cascade's and the tracker's results. Needs no test library."""

import hashlib
import sys

import numpy as np

from facesieve import Detector, Tracker
from facesieve.detector.frames import as_frame
from facesieve.detector.simd import PATH


def fingerprint(image):
    """Integer results exactly. Boxes are rounded, since `exp` may differ in its last bit between systems."""
    cascade = Detector().cascade
    scene, counts = cascade.scene(as_frame(image)), []
    found = cascade.search(scene, lambda _, rows: counts.append(len(rows)))
    digest = hashlib.sha256(scene.pyramid.pixels.tobytes() + scene.pyramid.hidden.tobytes()).hexdigest()
    return f"{digest} {counts} {found.astype(float).round(2).tolist()} {tracked(image)}"


def tracked(image):
    """A pan, a blackout of half the picture and a cut, which between them reach each of the tracker's kernels."""
    frames = [np.roll(image, 3 * number, axis=1) for number in range(24)]
    for frame in frames[6:10]:
        frame[:, : frame.shape[1] // 2] = 0
    frames[20:] = [frame[:, ::-1] for frame in frames[20:]]
    tracker, results = Tracker(people=True), []
    for number, frame in enumerate(frames):
        faces = tracker.update(frame, number / 30)
        results.append((tracker.cut, len(tracker.survivors), faces.ids.tolist(), faces.people.tolist()))
        results.append(faces.boxes.round().tolist())
    return results


if __name__ == "__main__":
    print(PATH, fingerprint(np.load(sys.argv[1])))
