"""The recipes in docs/recipes.md give the right values. tests/test_docs.py only sees that they run."""

import re
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from .portraits import iou, scene

PAGE = (Path(__file__).parent.parent / "docs/recipes.md").read_text(encoding="utf-8")
IMAGE, (BOX,) = scene(("hopper", 300, 150, 90))


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs the recipe under a heading, on a photograph and a video of one face, and gives its variables."""
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("photo.jpg", IMAGE)
    with av.open("talk.mp4", "w") as video:
        stream = video.add_stream("libx264", rate=10, width=IMAGE.shape[1], height=IMAGE.shape[0])
        for picture in (*(av.VideoFrame.from_ndarray(IMAGE, "bgr24") for _ in range(4)), None):
            video.mux(stream.encode(picture))

    def run(heading):
        exec(re.search(rf"^## [^\n]*{heading}.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE)[1], names := {})
        return names

    return run


def is_the_face(x, y, width, height):
    return iou(BOX, [x, y, x + width, y + height]).item() > 0.7


def test_mediapipe(follow):
    names = follow("MediaPipe")
    assert is_the_face(*names["bounding_box"])
    assert names["keypoints"].mean(axis=0) == pytest.approx((300 / 480, 150 / 320), abs=0.04)


def test_yunet(follow):
    (row,) = follow("FaceDetectorYN")["rows"]
    assert len(row) == 15 and is_the_face(*row[:4]) and 0.5 < row[14] <= 1
    assert BOX[0] < row[4] < row[8] < row[6] < BOX[2] and row[5] < row[9] < row[11]


def test_face_recognition(follow):
    ((top, right, bottom, left),) = follow("face_recognition")["locations"]
    assert is_the_face(left, top, right - left, bottom - top) and type(top) is int


def test_supervision(follow):
    names = follow("supervision")
    assert names["detections"].tracker_id.tolist() == [1] and iou(BOX, names["detections"].xyxy) > 0.7
    assert np.abs(names["marked"].astype(int) - IMAGE).max() > 100


def test_pandas(follow):
    assert follow("pandas")["visits"].to_dict("index") == {1: {"min": 0, "max": pytest.approx(0.3)}}
