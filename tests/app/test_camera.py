import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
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


@pytest.fixture
def plugged_in(monkeypatch):
    """Makes the system list cameras of these names."""

    def plug(*names):
        found = [SimpleNamespace(index=index, name=name, path="") for index, name in enumerate(names)]
        monkeypatch.setattr("cv2_enumerate_cameras.enumerate_cameras", lambda _: found)

    return plug


@pytest.mark.parametrize(
    ("names", "asked", "opened"),
    [
        ([], None, "camera 0:"),
        (["FaceTime HD Camera", "Webcam"], None, "camera 0 (FaceTime HD Camera)"),
        (["OBS Virtual Camera", "FaceTime HD Camera"], None, "camera 1 (FaceTime HD Camera)"),
        (["Dummy video device (0x0000)"], None, "camera 0 (Dummy"),
        (["OBS Virtual Camera", "FaceTime HD Camera"], 0, "camera 0 (OBS Virtual Camera)"),
    ],
)
def test_the_default_camera_is_a_real_one_and_is_named(camera, plugged_in, caplog, names, asked, opened):
    caplog.set_level(logging.INFO)
    plugged_in(*names)
    open_source(asked).close()
    assert opened in caplog.text and f"camera {camera.openings[0][0]}" in opened


def test_on_windows_hardware_transforms_are_off_before_opencv_is_imported():
    name = "OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"
    program = f"import os, sys; sys.platform = 'win32'; import facesieve.app; print(os.environ[{name!r}], *sys.modules)"
    env = {key: value for key, value in os.environ.items() if key != name}
    setting, *modules = subprocess.check_output([sys.executable, "-c", program], env=env, text=True).split()
    assert setting == "0" and "cv2" not in modules


def test_reconnect_also_waits_for_a_camera_that_is_not_there_yet(camera):
    camera.plugged_in = False
    with pytest.raises(SourceError, match="cannot open camera 0"):
        open_source(0)
    assert len(camera.openings) == 1
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(open_source, 0, reconnect=30)
        eventually(lambda: len(camera.openings) > 1)
        camera.plugged_in = True
        with opening.result() as source:
            assert next(iter(source)).index == 0


def test_opencv_is_silent_only_while_it_reads(camera, monkeypatch):
    usual, levels, read = cv2.utils.logging.LOG_LEVEL_WARNING, [], camera.read
    cv2.utils.logging.setLogLevel(usual)
    monkeypatch.setattr(camera, "read", lambda: levels.append(cv2.utils.logging.getLogLevel()) or read())
    with open_source(0) as source:
        next(iter(source))
    assert set(levels) == {cv2.utils.logging.LOG_LEVEL_SILENT} and cv2.utils.logging.getLogLevel() == usual


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has device paths")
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
    assert errors.startswith("Error: cannot open camera 97: it is missing")
    assert errors.count("\n") == 1


def test_cameras_are_listed_in_order(command, monkeypatch):
    found = [SimpleNamespace(index=index, name=f"Webcam {index}", path=f"/dev/video{index}") for index in (2, 0)]
    monkeypatch.setattr("cv2_enumerate_cameras.enumerate_cameras", lambda _: found)
    assert command("cameras").stdout == "0\tWebcam 0\t/dev/video0\n2\tWebcam 2\t/dev/video2\n"
    found.clear()
    assert command("cameras").stderr == "no cameras found\n"
