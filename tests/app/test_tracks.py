import csv
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from facesieve.app import Frame
from facesieve.app.outputs.tracks import TrackWriter
from facesieve.app.result import Result
from facesieve.detector.faces import Faces

from .media import clip, picture, records


def faces_from(numbers):
    ids = np.arange(len(numbers)) + 1
    return Faces(numbers[:, :4], numbers[:, 4] / 4096, numbers[:, 5:].reshape(-1, 5, 2), ids)


def write(path, frames):
    with TrackWriter(Path(path)) as writer:
        for index, faces in enumerate(frames):
            writer.write(Result(Frame(picture(), index / 25, index=index), faces))
    return Path(path)


def test_the_three_formats_to_the_letter():
    one = faces_from(np.array([[304, 160.04, 410.26, 306, 2048, *range(10)]], np.float32))
    frames = [faces_from(np.empty((0, 15))), one]
    assert write("a.jsonl", frames).read_text() == (
        '{"frame": 0, "time": 0.0, "faces": [], "shot": 1}\n'
        '{"frame": 1, "time": 0.04, "faces": [{"id": 1, "box": [304.0, 160.0, 410.3, 306.0], "score": 0.5, '
        '"landmarks": [[0.0, 1.0], [2.0, 3.0], [4.0, 5.0], [6.0, 7.0], [8.0, 9.0]]}], "shot": 1}\n'
    )
    assert write("a.csv", frames).read_text() == (
        "frame,time,id,x1,y1,x2,y2,score,left_eye_x,left_eye_y,right_eye_x,right_eye_y,nose_x,nose_y,"
        "left_mouth_x,left_mouth_y,right_mouth_x,right_mouth_y,shot\n"
        "1,0.040000,1,304.0,160.0,410.3,306.0,0.5,0.0,1.0,2.0,3.0,4.0,5.0,6.0,7.0,8.0,9.0,1\n"
    )
    assert write("a.txt", frames).read_text() == "2,1,304.0,160.0,106.3,146.0,0.5,-1,-1,-1\n"


@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        arrays(np.float32, st.tuples(st.integers(0, 3), st.just(15)), elements=st.floats(0, 4096, width=32)),
        min_size=1,
        max_size=4,
    )
)
def test_every_format_gives_back_the_boxes(numbers):
    frames = [faces_from(rows) for rows in numbers]
    expected = pytest.approx(np.concatenate(numbers)[:, :4].ravel().tolist(), abs=0.051)
    lines = records(write("a.jsonl", frames))
    assert [len(line["faces"]) for line in lines] == [len(faces) for faces in frames]
    assert [edge for line in lines for face in line["faces"] for edge in face["box"]] == expected
    rows = csv.DictReader(write("a.csv", frames).read_text().splitlines())
    assert [float(row[edge]) for row in rows for edge in ("x1", "y1", "x2", "y2")] == expected
    mot = [map(float, row[2:6]) for row in csv.reader(write("a.txt", frames).read_text().splitlines())]
    assert [edge for x, y, width, height in mot for edge in (x, y, x + width, y + height)] == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_standard_output_carries_only_json_and_with_no_display_the_run_goes_on(spawn):
    process = spawn(clip(Path("in.mp4")), "--tracks", "-", env={"QT_QPA_PLATFORM": "xcb"})
    output, errors = process.communicate()
    assert process.returncode == 0
    assert [json.loads(line)["frame"] for line in output.splitlines()] == list(range(25))
    assert errors.startswith("running without a window: there is no display\nin.mp4: 25 frames in ")


def test_a_closed_pipe_ends_the_run_quietly(spawn):
    process = spawn("demo", "--no-show", "--tracks", "-")
    assert json.loads(process.stdout.readline())["frame"] == 0
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() == 0
