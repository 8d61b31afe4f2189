import json
import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from facesieve import Faces
from facesieve.app.evaluation.detection import score_detections
from facesieve.app.evaluation.matching import match
from facesieve.app.evaluation.misses import worst
from facesieve.app.evaluation.mot import LabelledFrame
from facesieve.app.evaluation.tracking import score_tracks
from facesieve.configs.loading import load_config
from facesieve.models.datasets.coco import LabelledImage

from ..portraits import scene
from .media import ffmpeg

PIXELS, BOXES = scene(("collins", 120, 150, 70), ("hopper", 340, 150, 80))


def boxes(*places):
    """Squares in a row, one at each place."""
    return np.reshape([[100 * place, 0, 100 * place + 50 + place, 50] for place in places], (-1, 4)).astype(float)


def labelled(*places, ignored=()):
    return LabelledImage(Path(), boxes(*places), np.empty(0), boxes(*ignored), np.empty(0), np.empty(0))


def found(scores_or_ids):
    values = np.array([*scores_or_ids.values()])
    return Faces(boxes(*scores_or_ids), values.astype(float), np.zeros((len(values), 5, 2)), values.astype(int))


def corner_and_size(box):
    return [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()]


@pytest.fixture
def photos():
    """Two faces, and a label on bare wall."""
    Path("set").mkdir()
    cv2.imwrite("set/$a_$.png", PIXELS)
    labels = {
        "images": [{"id": 0, "file_name": "$a_$.png", "width": 480, "height": 320}],
        "annotations": [{"image_id": 0, "bbox": box} for box in (*map(corner_and_size, BOXES), [200, 5, 40, 40])],
    }
    Path("set/labels.json").write_text(json.dumps(labels))


@pytest.fixture
def video():
    cv2.imwrite("frame.png", PIXELS)
    ffmpeg("-loop 1 -i frame.png -frames:v 10 -pix_fmt yuv420p clip.mp4")
    rows = [(frame, id, *corner_and_size(box), 1, 1, 1) for frame in range(1, 11) for id, box in enumerate(BOXES)]
    np.savetxt("clip.txt", rows, "%g", ",")


def test_images_are_scored_and_drawn(command, photos):
    scores = json.loads(command("eval", "set", "--json", "--plot", "curve.png", "--misses", "sheet.jpg").stdout)
    assert scores["as_set"] == {"min_score": 0.5, "recall": pytest.approx(2 / 3), "false_per_image": 0}
    assert scores["ap"] == pytest.approx(67 / 101)
    assert (Image.open("curve.png").format, Image.open("sheet.jpg").format) == ("PNG", "JPEG")
    assert "0.667" in command("eval", "set/labels.json").stdout


def test_a_video_is_scored(command, video):
    scores = json.loads(command("eval", "clip.mp4", "--json").stdout)
    assert (scores["frames"], scores["faces"], scores["idf1"], scores["mota"]) == (10, 20, 1, 1)
    assert 0.6 < scores["hota"] <= 1
    assert "5 frames, 10 labelled faces" in command("eval", "clip.mp4", "--end", "0.2").stdout


def test_labels_of_another_length_are_pointed_out(command, video):
    Path("long.txt").write_text("11,1,0,0,9,9")
    Path("short.txt").write_text("2,1,0,0,9,9")
    assert "frame 11, but clip.mp4 ends at frame 10" in command("eval", "clip.mp4", "--labels", "long.txt").stderr
    assert "labels end at frame 2 of 10" in command("eval", "clip.mp4", "--labels", "short.txt").stderr


@pytest.mark.parametrize(
    ("harm", "arguments", "message"),
    [
        (None, "nothing", "no such file or folder"),
        (None, "set --end 3", "--end is for a video"),
        (None, "set --misses set/$a_$.png --force", "never replaced"),
        (None, "set --plot a.doc", "choose an ending"),
        (None, "set/$a_$.png", "has no labels"),
        (lambda: Path("set.zip").touch(), "set.zip", "unpack it"),
        (lambda: Path("set/$a_$.png").unlink(), "set", "1 of the 1 labelled images are missing"),
        (lambda: cv2.imwrite("set/$a_$.png", PIXELS[::2, ::2]), "set", "was labelled at 480x320"),
    ],
)
def test_bad_input_gets_one_line(command, photos, harm, arguments, message):
    if harm:
        harm()
    result = command("eval", *arguments.split())
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1


def test_detection_scores_are_those_worked_out_by_hand():
    images = [labelled(0, 1, 2, ignored=[5]), labelled(0)]
    matching = match(images, [found({0: 0.9, 5: 0.95, 7: 0.8, 1: 0.3}), found({0: 0.7})], 0.5)
    scores = score_detections(matching, load_config(min_score=0.5))
    # True, false, true, true: a precision of 1 up to a recall of 1/4, and of 3/4 up to 3/4.
    assert scores.ap == pytest.approx((26 + 50 * 0.75) / 101)
    assert (scores.as_set.recall, scores.as_set.false_per_image) == (0.5, 0.5)
    assert [(point.min_score, point.recall) for point in scores.allowing.values()] == [(0.9, 0.25)] * 2 + [(0.3, 0.75)]
    missed, false = worst(matching, 0.5)
    assert [(mark.width, mark.score) for mark in missed + false] == [(52, -math.inf), (51, 0.3), (57, 0.8)]


def test_a_crowd_is_scored_in_full():
    assert match([labelled(*range(110))], [found(dict.fromkeys(range(110), 0.9))], 0.9).ap == pytest.approx(1)


places = st.integers(0, 5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.sets(places), st.dictionaries(places, st.sampled_from([0.2, 0.5, 0.9]))), min_size=1))
def test_every_threshold_gives_what_counting_does(images):
    matching = match([labelled(*true) for true, _ in images], [found(scores) for _, scores in images], 0.5)
    faces = sum(len(true) for true, _ in images)
    for threshold, recall, rate in zip(*matching.curve(), strict=True):
        kept = [place in true for true, scores in images for place, score in scores.items() if score >= threshold]
        assert (recall * faces, rate * len(images)) == pytest.approx((sum(kept), len(kept) - sum(kept)))
    assert (score_detections(matching, load_config()).as_set.recall is None) == (not faces)


def test_tracking_scores_are_those_worked_out_by_hand():
    # One face, partly inside a region to ignore, changes its ID half way. A box on another such region is let off.
    truth = LabelledFrame(np.array([7]), boxes(0), boxes(0, 3))
    frames = [found({0: 1, 3: 9}), found({0: 1}), found({0: 2}), found({0: 2})]
    scores = score_tracks(frames, dict.fromkeys(range(4), truth), 0.5)
    assert (scores.idf1, scores.mota, scores.hota) == pytest.approx((0.5, 0.75, math.sqrt(0.5)))
    assert (scores.misses, scores.false_boxes, scores.id_switches) == (0, 0, 1)


def test_with_no_labelled_face_only_false_boxes_are_counted():
    scores = score_tracks([found({}), found({0: 1})], {}, 0.5)
    assert (scores.idf1, scores.false_boxes) == (None, 1) and " - " in scores.as_text()
