"""The one reader of image files and PIL images. It gives a picture as a viewer shows it."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence

from ..errors import ImageError
from .image_formats import FORMAT_NAMES, is_preview, open_image, own_pillow_settings
from .jpeg import jpeg_quality, plain_jpeg, without_end_marker
from .size_limit import check_size

_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
# What Pillow and its decoders raise for a damaged file.
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error, Image.DecompressionBombError)
# A deep picture whose values span less than this share of their scale is stretched.
_NARROW_SHARE = 1 / 4


class Picture(NamedTuple):
    """
    Attributes:
        pixels: upright uint8 BGR, laid on white where the image is transparent.
        alpha: (H, W) uint8, if any pixel is not opaque.
        jpeg_quality: of a JPEG, the arguments with which Pillow saves another of the same quality.
    """

    pixels: np.ndarray
    colour_profile: bytes | None = None
    alpha: np.ndarray | None = None
    jpeg_quality: dict[str, Any] | None = None


def read_image(path: str | os.PathLike[str]) -> Picture:
    """The first picture in a file, whose format is told by its content and not by its name."""
    with _opened(path) as (file, image):
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
        quality = jpeg_quality(image)
        if (pixels := plain_jpeg(image)) is not None:
            return Picture(pixels, profile, None, quality)
        upright = _upright(_decoded(file, image))
        return Picture(_to_bgr(upright), profile, _alpha(upright), quality)


def count_pictures(path: str | os.PathLike[str]) -> int:
    """The frames or pages in an image file. Previews, depth maps and a JPEG's other views do not count."""
    with _opened(path) as (_, image), own_pillow_settings():
        if image.format == "TIFF":
            return sum(not is_preview(page) for page in ImageSequence.Iterator(image))
        return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def image_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """The width and height of what `read_image` gives, from the header."""
    with _opened(path) as (_, image):
        # Pillow's TIFF reader has turned the size already.
        sideways = image.format != "TIFF" and _orientation(image) in _SIDEWAYS_ORIENTATIONS
        return (image.height, image.width) if sideways else image.size


def image_format(path: str | os.PathLike[str]) -> str | None:
    """Pillow's name for the format of a file, or None if it is no image. Raises ImageError as `read_image` does."""
    with _reading(os.fspath(path)), Path(path).open("rb") as file:
        image = open_image(file, os.fspath(path))
        return image.format if image else None


def from_pil(image: Image.Image) -> np.ndarray:
    """The pixels that `read_image` would give for this image's file. The image is left as it is."""
    check_size(f"{image.width}x{image.height}", *image.size)
    if not image.width or not image.height:
        raise ImageError(f"the image is empty: its size is {image.width}x{image.height}")
    with _reading(str(getattr(image, "filename", "")) or "the PIL image"):
        try:
            image.load()
        except (AssertionError, AttributeError):
            raise ImageError("the PIL image was closed before its pixels were read") from None
        return _to_bgr(_upright(image))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except ImageError:
        raise
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise ImageError(f"cannot read {name}: {cause}") from None


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[BinaryIO, Image.Image]]:
    name = os.fspath(path)
    with _reading(name), Path(path).open("rb") as opened:
        file = opened if opened.seekable() else io.BytesIO(opened.read())
        if not (image := open_image(file, name)):
            raise ImageError(f"{name} is not a {FORMAT_NAMES} image")
        with image:
            yield file, image


def _decoded(file: BinaryIO, image: Image.Image) -> Image.Image:
    # Threads take turns under our settings, so only a picture that needs them is decoded there.
    past_hosts_limit = 2 * image.width * image.height > (Image.MAX_IMAGE_PIXELS or np.inf)
    with own_pillow_settings() if past_hosts_limit else nullcontext():
        try:
            image.load()
        except OSError:
            file.seek(0)
            if image.format in ("JPEG", "MPO") and (whole := without_end_marker(file.read())):
                return whole
            raise
    return image


def _orientation(image: Image.Image) -> int:
    with own_pillow_settings():
        return image.getexif().get(ExifTags.Base.Orientation, 1)


def _upright(image: Image.Image) -> Image.Image:
    return image if _orientation(image) == 1 else ImageOps.exif_transpose(image)


def _alpha(image: Image.Image) -> np.ndarray | None:
    if not image.has_transparency_data or image.mode.startswith("I"):
        return None
    alpha = np.array(image.convert("RGBA").getchannel("A"))
    return alpha if alpha.min() < 255 else None


def _to_bgr(image: Image.Image) -> np.ndarray:
    pixels = np.frombuffer(bytearray(_to_rgb(image).tobytes("raw", "BGR")), np.uint8)
    return pixels.reshape(image.height, image.width, 3)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_8_bits(np.asarray(image, np.float32)))
    elif image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        inks = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        screen = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
        image = ImageCms.ImageCmsTransform(inks, screen, "CMYK", "RGB").apply(image)
    elif image.has_transparency_data:
        # Pillow converts grey with premultiplied alpha to nothing but plain grey with alpha.
        see_through = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), see_through)
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_8_bits(grey: np.ndarray) -> np.ndarray:
    """Pillow would clip at 255. A sensor may fill only 10 or 12 of the bits, and a thermal one a narrow band."""
    grey = np.nan_to_num(grey, posinf=0, neginf=0)
    black, white = 0.0, 2.0 ** np.ceil(np.log2(max(grey.max(), 1)))
    darkest, brightest = np.percentile(grey, (0.1, 99.9))  # all but dead and hot pixels
    if 0 < brightest - darkest < _NARROW_SHARE * white:
        black, white = darkest, brightest
    return ((grey - np.float32(black)) * np.float32(255 / (white - black))).clip(0, 255).round().astype(np.uint8)
