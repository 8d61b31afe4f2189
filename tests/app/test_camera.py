import logging
import os
from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from facesieve.app import SourceError, open_source

from .media import duration, eventually, frame_times, records

MJPG = (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
MODE = [(cv2.CAP_PROP_FRAME_WIDTH, 1920), (cv2.CAP_PROP_FRAME_HEIGHT, 1080), (cv2.CAP_PROP_FPS, 60)]


@pytest.mark.parametrize(
    ("backend", "api", "requests"),
    [
        ("v4l2", cv2.CAP_V4L2, [MJPG, *MODE]),
        ("dshow", cv2.CAP_DSHOW, [*MODE, MJPG]),
        ("msmf", cv2.CAP_MSMF, MODE),
        ("avfoundation", cv2.CAP_AVFOUNDATION, MODE),
    ],
)
def test_each_back_end_is_asked_in_its_own_order(run, camera, backend, api, requests):
    result = run(2, "--size", "1920x1080", "--rate", 60, "--backend", backend, "--end", 0.05)
    assert camera.openings == [(2, api)]
    assert camera.requests == requests
    assert "camera 2: 160x120 at 30 fps" in result.stderr
    assert ("MJPG" in result.stderr) == (MJPG in requests)


def test_the_default_source_is_camera_0_without_hardware_transforms(run, camera, monkeypatch):
    monkeypatch.delenv("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", raising=False)
    assert run("--end", 0.05).exit_code == 0
    assert camera.openings[0][0] == 0
    assert os.environ["OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"] == "0"


def test_a_device_path_is_a_camera(camera):
    open_source("/dev/video3").close()
    assert camera.openings[0][0] == "/dev/video3"


def test_a_recording_has_the_camera_s_real_pace_and_not_the_claimed_one(run, camera, tmp_path):
    camera.period = 0.09
    run("--end", 1, "--output", "out.mp4", "--tracks", "out.jsonl")
    times = [record["time"] for record in records(tmp_path / "out.jsonl")]
    assert np.diff(times).min() >= 0.089
    assert frame_times("out.mp4") == pytest.approx(times, abs=0.001)
    assert duration("out.mp4") == pytest.approx(times[-1], abs=0.1)


def test_an_unplugged_camera_is_reopened(camera, caplog):
    caplog.set_level(logging.INFO)
    with open_source(0) as source:
        next(iter(source))
        camera.plugged_in = False
        eventually(lambda: len(camera.openings) > 1)
        camera.plugged_in = True
        eventually(lambda: "camera 0 is back" in caplog.text)
    assert "lost camera 0" in caplog.text


def test_one_bad_read_is_skipped_and_counted(camera):
    camera.bad_reads = 2
    with open_source(0) as source:
        next(iter(source))
    assert (source.damaged, len(camera.openings)) == (2, 1)


def test_a_camera_that_stays_away_is_an_error(camera):
    with open_source(0, reconnect=0.1) as source, pytest.raises(SourceError, match=r"not back within 0\.1 s"):
        for _ in source:
            camera.plugged_in = False


def test_a_grey_camera_gives_bgr(camera):
    camera.image = camera.image[..., 0]
    with open_source(0) as source:
        (frame,) = islice(source, 1)
    assert frame.image.shape == (120, 160, 3)


def test_a_missing_camera_is_one_line(spawn):
    process = spawn(97)
    _, errors = process.communicate()
    assert process.returncode == 1
    assert errors.startswith("Error: cannot open camera 97")
    assert errors.count("\n") == 1


def test_cameras_are_listed_in_order(command, monkeypatch):
    found = [SimpleNamespace(index=index, name=f"Webcam {index}", path=f"/dev/video{index}") for index in (2, 0)]
    monkeypatch.setattr("cv2_enumerate_cameras.enumerate_cameras", lambda _: found)
    assert command("cameras").stdout == "0\tWebcam 0\t/dev/video0\n2\tWebcam 2\t/dev/video2\n"
    found.clear()
    assert command("cameras").stderr == "no cameras found\n"
