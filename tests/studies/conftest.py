import json

import cv2
import numpy as np
import pytest
from skimage import data

from ..portraits import scene

for library in ("sklearn", "torch"):
    pytest.importorskip(library, reason="the studies need the train extra")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Forty pictures of two faces each on cluttered walls, with COCO labels."""
    folder, rng = tmp_path_factory.mktemp("coco"), np.random.default_rng(0)
    walls = [cv2.resize(picture[..., ::-1], (240, 160)) for picture in (data.coffee(), data.chelsea())]
    labels = {"images": [], "annotations": []}
    for number in range(40):
        people = [
            (name, x + rng.uniform(-15, 15), rng.uniform(50, 110), rng.uniform(22, 36), rng.uniform(-10, 10))
            for name, x in (("collins", 60), ("hopper", 180))
        ]
        image, boxes = scene(*people, size=(240, 160), wall=walls[number % 2])
        cv2.imwrite(str(folder / f"{number}.png"), image)
        labels["images"].append({"id": number, "file_name": f"{number}.png"})
        labels["annotations"] += [{"image_id": number, "bbox": [*box[:2], *(box[2:] - box[:2])]} for box in boxes]
    (folder / "labels.json").write_text(json.dumps(labels))
    return folder


@pytest.fixture
def slope_of():
    """The gradient of a function of one array, by central differences."""

    def slope(function, at, step=1e-6):
        nudges = step * np.eye(at.size).reshape(-1, *at.shape)
        return np.reshape([function(at + nudge) - function(at - nudge) for nudge in nudges], at.shape) / (2 * step)

    return slope
