"""`facesieve frame`, its crop, and the virtual camera."""

import sys
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from facesieve import Detector
from facesieve.app import Frame
from facesieve.app.framing.cropping import cropped

from ..portraits import scene
from .media import BEEPS, beep_times, ffmpeg, first_image, frame_times

IMAGE, BOXES = scene(("collins", 100, 150, 36), ("hopper", 380, 150, 50))


def film(options=""):
    cv2.imwrite("in.png", IMAGE)
    ffmpeg("-loop 1 -i in.png", BEEPS, "-t 0.8 -pix_fmt yuv420p -preset ultrafast", options, "in.mp4")
    return "in.mp4"


@pytest.mark.parametrize("options", ["", "-vf scale=240:320,setsar=2"])
def test_a_short_holds_the_largest_face_and_keeps_the_times_and_sound(command, options):
    command("frame", film(options), "--no-show", "-o", "out.mp4", "--follow", "largest", "--output-size", "180x320")
    image = first_image("out.mp4")
    ((left, top, right, bottom),) = Detector(min_score=0.9).detect(image).boxes
    assert image.shape == (320, 180, 3)
    assert (left + right) / 2 == pytest.approx(90, abs=6)
    assert (bottom - top) / (right - left) == pytest.approx(1.25, abs=0.2)
    assert frame_times("out.mp4") == frame_times("in.mp4")
    assert beep_times("out.mp4") == pytest.approx([0.5], abs=0.03)


def test_a_photograph_is_cropped_to_the_group(command):
    cv2.imwrite("in.png", IMAGE)
    command("frame", "in.png", "--no-show", "-o", "out.png")
    image = cv2.imread("out.png")
    assert image.shape == (720, 1280, 3)
    assert len(Detector(min_face=60, min_score=0.9).detect(image)) == 2


def test_two_people_fill_an_upright_picture_one_above_the_other(command):
    cv2.imwrite("in.png", IMAGE)
    command("frame", "in.png", "--no-show", "-o", "out.png", "--output-size", "180x321")
    image = cv2.imread("out.png")
    assert image.shape == (321, 180, 3) and image.any(axis=(1, 2)).all()
    upper, lower = sorted(Detector(min_score=0.8).detect(image).boxes, key=lambda box: box[1])
    assert upper[3] < 160 < lower[1]
    assert [upper[::2].mean(), lower[::2].mean()] == pytest.approx([90, 90], abs=8)


def test_an_id_that_never_shows_is_pointed_out(command):
    result = command("frame", "demo", "--end", 0.1, "--no-show", "-o", "out.mp4", "--follow", 99)
    assert "--follow 99 matched nobody" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "say where the result goes"),
        ("-o out.mp4 --follow biggest", "is not group, largest"),
        ("-o out.mp4 --follow 2 --follow-face me.jpg", "both name one person"),
        ("-o out.mp4 --output-size 21:9", "choose from 16:9"),
        ("-o out.mp4 --output-size 99999x720", "from 16 to 8192"),
    ],
)
def test_bad_options_are_refused(command, arguments, message):
    result = command("frame", "demo", *arguments.split())
    assert (result.exit_code, message in result.stderr, list(Path().iterdir())) == (2, True, [])


@pytest.mark.parametrize("scale", [0.25, 1, 5])
def test_the_crop_is_placed_to_a_fraction_of_a_pixel(scale):
    ramp = np.broadcast_to(np.arange(250, dtype=np.uint8)[:, None], (250, 250, 3)).copy()
    box = np.array([20.3, 30, 20.3 + 40 * scale, 30 + 40 * scale])
    row = cropped(Frame(ramp), box, (40, 40)).image[20, :, 0]
    assert row == pytest.approx(20.3 + (np.arange(40) + 0.5) * scale - 0.5, abs=0.6)


def test_fine_detail_is_averaged_and_bars_are_black():
    stripes = np.zeros((400, 400, 3), np.uint8)
    stripes[:, ::2] = 200
    image = cropped(Frame(stripes), np.array([0.0, -100, 400, 500]), (80, 120)).image
    assert not image[:20].any() and not image[100:].any()
    assert image[20:100] == pytest.approx(100, abs=2)


@pytest.fixture
def driver(monkeypatch):
    """Stands in for the system's driver, under the real pyvirtualcam."""
    backends = pytest.importorskip("pyvirtualcam.camera")
    monkeypatch.setattr(backends, "BACKENDS", {"test": Mock()})
    return backends.BACKENDS["test"]


def sent(driver):
    shape = driver.call_args.kwargs["height"], driver.call_args.kwargs["width"], 3
    return [call.args[0].reshape(shape) for call in driver.return_value.send.call_args_list]


def test_the_virtual_camera_gets_the_crop(command, driver):
    command("frame", film(), "--end", 0.2, "--no-show", "--virtual-camera", "--output-size", "321x181")
    assert [image.shape for image in sent(driver)] == [(180, 320, 3)] * 5
    assert len(Detector(min_score=0.9).detect(sent(driver)[0])) == 2
    driver.return_value.close.assert_called_once()


def test_the_virtual_camera_gets_only_masked_frames(command, driver, camera):
    camera.image = IMAGE
    command("anonymize", 0, "--end", 0.2, "--virtual-camera", "--style", "fill", "--shape", "box")
    assert {image[y1:y2, x1:x2].max() for image in sent(driver) for x1, y1, x2, y2 in BOXES.astype(int)} == {0}


def test_a_missing_driver_says_what_to_install_and_costs_no_file(command, driver):
    driver.side_effect = RuntimeError("no device\nfound")
    Path("old.mp4").write_text("precious")
    result = command("frame", "demo", "--no-show", "--virtual-camera", "-o", "old.mp4", "--force")
    (line,) = result.stderr.splitlines()
    assert ("v4l2loopback-dkms" if sys.platform == "linux" else "OBS") in line
    assert (result.exit_code, Path("old.mp4").read_text()) == (1, "precious")


def test_a_missing_extra_says_what_to_install(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvirtualcam", None)
    assert "facesieve[camera]" in command("frame", "demo", "--virtual-camera").stderr


@pytest.mark.parametrize(("shape", "bar"), [("16:9", 0), ("1:1", 280), ("9:16", 437)])
def test_on_macos_the_virtual_camera_gets_a_size_that_needs_no_padding(command, driver, monkeypatch, shape, bar):
    monkeypatch.setattr("facesieve.app.outputs.virtual_camera.sys", Mock(platform="darwin"))
    command("frame", film(), "--end", 0.01, "--no-show", "--virtual-camera", "--output-size", shape)
    (image,) = sent(driver)
    assert image.shape == (720, 1280, 3) and image.any(axis=(0, 2)).argmax() == bar
