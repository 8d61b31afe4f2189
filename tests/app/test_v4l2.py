"""Cameras on a real V4L2 driver: vivid, the Linux kernel's test webcam. `.ci/v4l2` runs these in a virtual machine."""

import logging
import os
import struct
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from facesieve.app import SourceError, open_source

from .media import eventually, records

NAME = Path("/sys/class/video4linux/video0/name")
DEVICE = Path("/dev/video0")
VIDIOC_S_CTRL, VIVID_DISCONNECT = 0xC008561C, 0x00F0F041
# Its picture is eight bars: white, yellow, cyan, green, magenta, red, blue and black.
BARS = np.array([[1, 1, 1], [0, 1, 1], [1, 1, 0], [0, 1, 0], [1, 0, 1], [0, 0, 1], [1, 0, 0], [0, 0, 0]], bool)
SMALL = 320, 180

pytestmark = pytest.mark.skipif(
    not (NAME.exists() and NAME.read_text().startswith("vivid") and os.geteuid() == 0),
    reason="needs root, and the vivid driver as camera 0",
)


@pytest.fixture(autouse=True)
def _opencv_says_nothing(capfd):
    yield
    assert "VIDEOIO" not in capfd.readouterr().err


def bars(image):
    return image[-10, SMALL[0] // 16 :: SMALL[0] // 8].astype(int)


def test_it_is_listed(command):
    assert command("cameras").stdout == f"0\t{NAME.read_text().strip()}\t{DEVICE}\n"


@pytest.mark.parametrize("pixel_format", ["YUYV", "UYVY", "NV12", "YU12", "RGB3", "BGR3", "GREY", "Y16 "])
def test_each_raw_format_gives_the_right_colours(pixel_format, monkeypatch, caplog):
    """The driver has them all, so the request that is meant for MJPG picks one."""
    caplog.set_level(logging.INFO)
    monkeypatch.setattr("facesieve.app.sources.camera._MJPG", cv2.VideoWriter.fourcc(*pixel_format))
    with open_source(DEVICE, size=SMALL) as source:
        (frame,) = islice(source, 1)
    assert "320x180" in caplog.text and f", {pixel_format.strip()}" in caplog.text
    assert frame.image.shape == (180, 320, 3)
    if pixel_format in ("GREY", "Y16 "):
        assert (np.diff(bars(frame.image), axis=0) < 0).all()
    else:
        assert np.array_equal(bars(frame.image) > 100, BARS)


def test_a_recording_of_the_default_camera_keeps_its_pace(run):
    result = run("--size", "320x180", "--rate", 5, "--end", 2, "--output", "out.mp4", "--tracks", "out.jsonl")
    assert "camera 0 (vivid" in result.stderr and "320x180 at 5 fps" in result.stderr
    times = [record["time"] for record in records(Path("out.jsonl"))]
    with av.open("out.mp4") as video:
        frames = list(video.decode(video=0))
    assert len(times) > 1 and [frame.time for frame in frames] == pytest.approx(times, abs=0.001)
    assert np.array_equal(bars(frames[0].to_ndarray(format="bgr24")) > 100, BARS)


def test_a_missing_camera():
    with pytest.raises(SourceError, match="camera 9: it is missing"):
        open_source(9)


def test_a_busy_camera():
    with open_source(0, size=SMALL) as source:
        next(iter(source))
        with pytest.raises(SourceError, match="it is in use by another program"):
            open_source(0)


def test_a_forbidden_camera():
    open_source(0).close()  # imports what it needs, while it still may
    os.seteuid(65534)
    try:
        with pytest.raises(SourceError, match="it is not permitted"):
            open_source(0)
    finally:
        os.seteuid(0)


def test_an_unplugged_camera_is_picked_up_when_it_is_back(caplog):
    import fcntl

    caplog.set_level(logging.INFO)
    with open_source(0, size=SMALL, reconnect=60) as source:
        frames = iter(source)
        next(frames)
        # The driver plugs it in again when the last program has closed it.
        with DEVICE.open("r+b", buffering=0) as device:
            fcntl.ioctl(device, VIDIOC_S_CTRL, struct.pack("Ii", VIVID_DISCONNECT, 1))
            eventually(lambda: "lost camera 0" in caplog.text)
            with pytest.raises(SourceError, match="it is missing"):
                open_source(0)
        eventually(lambda: "camera 0 is back" in caplog.text)
        *_, frame = islice(frames, 3)
    assert np.array_equal(bars(frame.image) > 100, BARS)
