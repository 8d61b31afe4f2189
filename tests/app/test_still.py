import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from facesieve.app import SourceError, open_source
from facesieve.detector.image_file import image_size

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
    assert image_size(f"a.{ending}") == portrait().size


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


def save_heic(image, name, **options):
    pillow_heif.from_pillow(image).save(name, quality=90, enc_params={"preset": "ultrafast"}, **options)


@pytest.mark.parametrize("name", ["a.jfif", "a.mpo", "a", "a.heic", "a.mp4", "a.dng", "a.png"])
def test_a_jpeg_is_a_still_under_any_name(name):
    portrait().save(name, "JPEG", quality=95)
    with open_source(name) as source:
        assert source.still
    assert difference(read(name), picture()) < 2


def test_of_a_stereo_pair_the_first_is_read():
    portrait().save("a.mpo", save_all=True, append_images=[portrait().rotate(180)], quality=95)
    assert difference(read("a.mpo"), picture()) < 2


@pytest.mark.parametrize("name", ["a.mjpeg", "a.gif", "a.apng"])
def test_videos_that_begin_like_an_image_stay_videos(name):
    images = [portrait().rotate(angle) for angle in (0, 10, 20)]
    if name == "a.mjpeg":
        with Path(name).open("wb") as file:
            for image in images:
                image.save(file, "JPEG")
    else:
        images[0].save(name, save_all=True, append_images=images[1:], duration=40)
    with open_source(name) as source:
        assert len(list(source)) == 3


@pytest.mark.parametrize("orientation", [1, 6, 7])
@pytest.mark.parametrize("name", ["a.heic", "a.avif"])
def test_a_phones_formats_come_whole_and_upright(name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(STORED[orientation](picture()[..., ::-1]))
    if name == "a.heic":
        save_heic(stored, name, exif=exif.tobytes(), tile_size=64)
    else:
        stored.save(name, exif=exif, quality=90, speed=10)
    assert difference(read(name), picture()) < 4
    assert image_size(name) == portrait().size


@pytest.mark.parametrize("name", ["a.heic", "a.avif"])
@pytest.mark.parametrize("kept", [0.05, 0.9])
def test_a_damaged_phone_picture_is_an_error_and_not_a_video(name, kept):
    save_heic(portrait(), name) if name == "a.heic" else portrait().save(name, speed=10)
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: max(16, int(len(data) * kept))])
    with pytest.raises(SourceError, match=f"^cannot read {name}: [^\n]*$"):
        open_source(name)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(options):
    portrait().save("a.jpg", quality=95, **options)
    whole, data = read("a.jpg"), Path("a.jpg").read_bytes()
    Path("a.jpg").write_bytes(data[:-2])
    assert np.array_equal(read("a.jpg"), whole)
    for lost in (12, 100, len(data) // 2):
        Path("a.jpg").write_bytes(data[:-lost])
        with pytest.raises(SourceError, match="truncated"):
            read("a.jpg")


def test_a_narrow_band_of_16_bits_is_stretched_in_spite_of_dead_pixels():
    thermal = GREY.astype(np.uint16) * 4 + 29_000
    thermal[0, :2] = 0, 65_535
    cv2.imwrite("a.png", thermal)
    assert difference(read("a.png"), cv2.normalize(GREY, None, 0, 255, cv2.NORM_MINMAX)) < 8


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.jxl", b"\xff\x0a", "JPEG XL"),
        ("a.jpg", b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL"),
        ("a", b"\0\0\0\x18ftypcrx ", "RAW"),
        ("a.x3f", b"FOVb", "RAW"),
        ("a.NEF", {}, "RAW"),
        ("a.tif", {50706: b"\1\4\0\0"}, "RAW"),
        ("a", {254: 1}, "RAW"),
        ("a.jpg", b"hello", "not a video or an image"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(name, content, kind):
    if isinstance(content, dict):
        portrait().save(name, "TIFF", tiffinfo=content)
    else:
        Path(name).write_bytes(content + bytes(100))
    with pytest.raises(SourceError, match=f"^{name} is .*{kind}"):
        open_source(name)


@pytest.mark.parametrize(("mode", "options"), [("RGB", {"subsampling": 0}), ("RGB", {}), ("L", {}), ("CMYK", {})])
def test_a_jpeg_keeps_its_quality(run, mode, options):
    portrait().convert(mode).save("in.jpg", quality=60, **options)
    assert run("in.jpg", "--output", "out.jpg").exit_code == 0
    with Image.open("in.jpg") as old, Image.open("out.jpg") as new:
        assert new.quantization[0] == old.quantization[0]
        assert mode != "RGB" or new.layer == old.layer


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_transparency_is_kept_and_what_lay_under_it_is_not(run, ending):
    alpha = np.full_like(GREY, 255)
    alpha[80:100], alpha[100:] = 128, 0
    cv2.imwrite("in.png", np.dstack([picture(), alpha]))
    run("in.png", "--output", f"out.{ending}")
    with Image.open(f"out.{ending}") as written:
        rgba = np.array(written).astype(int)
    marks = np.s_[:, 4:-4]  # the scripted tracker takes the white at the bottom for a face too
    assert np.array_equal(rgba[..., 3][marks][85:115], alpha[marks][85:115])
    assert np.abs(rgba[marks][85:99, 30:, 2::-1] - picture()[90, 90]).max() <= 2
    assert (rgba[rgba[..., 3] == 0, :3] == 255).all()


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.avif", "a.tif", "a.heic"])
def test_several_pictures_are_never_cut_to_the_first(run, name):
    others = [portrait().rotate(angle) for angle in (10, 20)]
    if name == "a.heic":
        heif = pillow_heif.from_pillow(portrait())
        for other in others:
            heif.add_from_pillow(other)
        heif.save(name, enc_params={"preset": "ultrafast"})
    else:
        portrait().save(name, save_all=True, append_images=others, speed=10)
    assert f"{name} has 3 pictures" in run(name, "--output", "out.png").stderr
    assert not Path("out.png").exists() and run(name, "--tracks", "out.jsonl").exit_code == 0


def test_a_gain_map_a_depth_map_and_a_preview_are_dropped(run):
    portrait().save("a.jpg", "MPO", save_all=True, append_images=[portrait()], xmp=b"<GDepth:Data>depth</GDepth:Data>")
    preview = portrait().reduce(4)
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    portrait().save("a.tif", save_all=True, append_images=[preview])
    for name in ("a.jpg", "a.tif"):
        assert run(name, "--output", "out.jpg", "--force").exit_code == 0
        written = Path("out.jpg").read_bytes()
        assert written.count(b"\xff\xd8\xff") == 1 and b"GDepth" not in written
