"""Everything that `detect` and `update` take as an image."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

from facesieve import ImageError, Tracker
from facesieve.detector.frames import as_frame

from ..portraits import scene

BGR = scene(("hopper", 130, 140, 80), ("collins", 350, 160, 50))[0]
RGB = BGR[..., ::-1].copy()


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("rgb", [False, True])
def test_any_view_of_an_array_is_copied_as_numpy_would(channels, rgb):
    random = np.random.default_rng(channels)
    for _ in range(150):
        stored = random.integers(0, 256, (*random.integers(3, 200, 2), channels), np.uint8)
        stored = np.asfortranarray(stored) if random.random() < 0.1 else stored
        down, across = random.choice([1, 1, 1, 1, -1, 2, -3], 2)
        view = stored[random.integers(3) :: down, random.integers(3) :: across, :: random.choice([1, -1])]
        view = view[..., :3] if random.random() < 0.2 else view
        colours = view.repeat(3, axis=2) if channels == 1 else view[..., :3]
        frame = as_frame(view, rgb)
        np.testing.assert_array_equal(frame, colours[..., ::-1] if rgb else colours)
        assert frame.flags.c_contiguous and not frame.flags.writeable and view.flags.writeable


def test_contiguous_bgr_is_not_copied():
    assert np.shares_memory(as_frame(BGR), BGR)


def test_every_form_of_one_picture_gives_the_same_faces(detector, tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "é 顔.png")
    expected, tracked = detector.detect(BGR), Tracker().update(BGR, 0)
    assert len(expected) == 2
    with Image.open(path) as opened:
        for image, rgb in ((RGB, True), (path, False), (str(path), True), (opened, False), (opened, True)):
            assert detector.detect(image, rgb=rgb) == expected
            assert Tracker().update(image, 0, rgb=rgb) == tracked


@pytest.mark.parametrize("mode", Image.MODES)
def test_a_pil_image_may_have_any_mode(mode):
    colour = Image.fromarray(RGB)
    is_grey = mode != "LAB" and mode.startswith(("1", "L", "I", "F"))
    via = {"La": "LA", "RGBa": "RGBA", "PA": "P"}.get(mode, "I" if mode.startswith("I;") else mode)
    if mode == "I;16N":
        image = Image.frombytes(mode, colour.size, np.asarray(colour.convert("L"), np.uint16).tobytes())
    else:
        image = (colour.quantize() if via == "P" else colour.convert(via, dither=Image.Dither.NONE)).convert(mode)
    expected = np.atleast_3d(image.convert("L") if mode == "1" else colour.convert("L")) if is_grey else BGR
    assert np.abs(as_frame(image).astype(int) - expected).mean() < 4


def test_a_pil_image_comes_upright_and_is_left_as_it_was(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(RGB)).save(path := tmp_path / "phone.jpg", exif=exif)
    with Image.open(path) as image:
        assert np.array_equal(as_frame(image), as_frame(path)) and as_frame(image).shape == BGR.shape
        assert image.size == BGR.shape[:2] and image.getexif()[ExifTags.Base.Orientation] == 6


def test_what_is_no_image_is_refused_with_its_cause(tmp_path):
    (tmp_path / "notes.jpg").write_text("hello")
    Image.fromarray(RGB).save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as closed:
        pass
    for image, cause in [
        (tmp_path / "absent.jpg", "absent.jpg: No such file"),
        (tmp_path / "notes.jpg", "notes.jpg is not a JPEG"),
        (tmp_path, "cannot read"),
        (closed, "closed"),
        (Image.new("RGB", (0, 4)), "empty"),
        (b"bytes", "got bytes"),
        (None, "cv2.imread"),
    ]:
        with pytest.raises(ImageError, match=cause):
            as_frame(image)


def run(program, *arguments):
    return subprocess.check_output([sys.executable, "-c", program, *arguments], text=True).strip()


def test_arrays_need_no_library_for_media_or_training(tmp_path):
    np.save(tmp_path / "rgb.npy", RGB)
    program = """
import sys, numpy
sys.modules.update(dict.fromkeys(["cv2", "av", "PIL", "matplotlib", "torch", "sklearn", "click"]))
from facesieve import Detector, Tracker
rgb = numpy.load(sys.argv[1])
for image in (rgb[..., 1], numpy.dstack([rgb, rgb[..., 0]]), rgb, rgb[:, ::-1]):
    print(len(Detector().detect(image, rgb=True)), len(Tracker().update(image, 0, rgb=True)))
"""
    assert run(program, tmp_path / "rgb.npy").split() == ["2"] * 8


def test_reading_files_leaves_the_settings_of_the_host_program(tmp_path):
    from pillow_heif import from_pillow

    from_pillow(Image.fromarray(RGB)).save(tmp_path / "a.heic", enc_params={"preset": "ultrafast"})
    Image.fromarray(RGB).save(tmp_path / "a.avif", speed=10)
    program = """
import logging, os, signal, sys, warnings
os.environ["OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"] = "1"  # facesieve.app gives it a default on Windows
import av, cv2, numba, pydantic
from PIL import Image, ImageFile
Image.init()
Image.MAX_IMAGE_PIXELS = 1000

def settings():
    pillow = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, set(Image.OPEN)
    logs = list(logging.root.handlers), logging.root.level, av.logging.get_level(), cv2.utils.logging.getLogLevel()
    return pillow, logs, dict(os.environ), list(warnings.filters), signal.getsignal(signal.SIGINT), cv2.getNumThreads()

before = settings()
from facesieve import Detector, Tracker
from facesieve.app import open_source, track
from facesieve.detector.frames import as_frame
print(*(as_frame(path).shape for path in sys.argv[1:]), settings() == before)
"""
    assert run(program, tmp_path / "a.heic", tmp_path / "a.avif") == f"{BGR.shape} {BGR.shape} True"
