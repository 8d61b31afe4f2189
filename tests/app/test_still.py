import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from facesieve.app import SourceError, open_source

from .media import PATCH, picture, records

GREY = cv2.cvtColor(picture(), cv2.COLOR_BGR2GRAY)


def read(path):
    with open_source(path) as source:
        (frame,) = source
    return frame.image


def difference(image, expected):
    assert image.shape[:2] == expected.shape[:2]
    return np.abs(image.astype(int) - np.atleast_3d(expected)).mean()


def portrait():
    return Image.fromarray(picture()[..., ::-1])


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((f"é 顔.{ending}", "RGB") for ending in ("JPG", "png", "webp", "tif", "bmp")),
        *((f"a.{ending}", "RGBA") for ending in ("png", "webp", "tiff")),
        *((f"a.{ending}", "CMYK") for ending in ("jpg", "tif")),
        ("a.png", "P"),
        ("a.png", "LA"),
        ("a.jpg", "L"),
    ],
)
def test_formats_and_modes(name, mode):
    (portrait().quantize() if mode == "P" else portrait().convert(mode)).save(name, quality=95)
    assert difference(read(name), GREY if mode.startswith("L") else picture()) < 2


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize(("image", "scale"), [(picture(), 257), (GREY, 257), (GREY, 16)], ids=["bgr", "grey", "12-bit"])
def test_16_bits_are_scaled_and_not_clipped(name, image, scale):
    cv2.imwrite(name, image.astype(np.uint16) * scale)
    assert difference(read(name), image) < 1


def test_what_is_transparent_stays_hidden():
    cv2.imwrite("a.png", np.dstack([picture(), np.zeros_like(GREY)]))
    assert (read("a.png") == 255).all()


# How a camera would have stored the upright picture, for each EXIF orientation.
STORED = {
    1: lambda image: image,
    2: np.fliplr,
    3: lambda image: np.rot90(image, 2),
    4: np.flipud,
    5: lambda image: image.swapaxes(0, 1),
    6: np.rot90,
    7: lambda image: np.rot90(image, 2).swapaxes(0, 1),
    8: lambda image: np.rot90(image, -1),
}


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_exif_orientation_comes_upright(orientation, ending):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation](picture()[..., ::-1])).save(f"a.{ending}", exif=exif, quality=95)
    assert difference(read(f"a.{ending}"), picture()) < 2


def test_the_output_is_marked_and_keeps_the_colour_profile_and_no_exif(run):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif = Image.Exif()
    exif[0x010F] = "a camera maker"
    portrait().save("in.png", icc_profile=profile, exif=exif)
    assert run("in.png", "--output", "out.png", "--tracks", "out.jsonl").stderr == (
        "in.png: 1 face, wrote out.png and out.jsonl\n"
    )
    assert records(Path("out.jsonl"))[0]["faces"][0]["box"] == list(PATCH)
    changed = (read("out.png") != picture()).any(axis=2)
    assert changed[30, PATCH[0]]
    assert not changed[60:].any()
    with Image.open("out.png") as written:
        assert written.info["icc_profile"] == profile
        assert not written.getexif()


@pytest.mark.parametrize("side", [16_001, 60_000])
def test_a_huge_image_is_refused_from_its_header(side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">II5B", side, side, 8, 2, 0, 0, 0))
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    with pytest.raises(SourceError, match="256 megapixels"):
        open_source("a.png")


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tif", "bmp"])
def test_a_truncated_image_is_an_error(ending):
    path = Path(f"a.{ending}")
    portrait().save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(SourceError, match=path.name):
        open_source(path)
