"""Tells from its content whether a file is an image, and opens it."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

from ..errors import ImageError
from .size_limit import MAX_PIXELS, check_size, too_large

FORMAT_NAMES = "JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF, JPEG 2000 or Netpbm"
# Left to itself, Pillow would import all of its forty readers, and one of them starts Ghostscript.
_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "WEBP": "WebP",
    "TIFF": "Tiff",
    "BMP": "Bmp",
    "GIF": "Gif",
    "JPEG2000": "Jpeg2K",
    "PPM": "Ppm",
}
# These share MP4's container. Their decoders take a while to load, which a video is spared.
_HEIF_OR_AVIF = re.compile(rb".{4}ftyp(hei[cxms]|hev[cxms]|avi[fs]|m[is]f1)", re.DOTALL)

_JPEG_XL = re.compile(rb"\xff\x0a|\0\0\0\x0cJXL ")
_RAW = re.compile(rb"II\*\0.{4}CR|.{4}ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0", re.DOTALL)
_RAW_ENDINGS = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".kdc", ".mrw", ".nef", ".nrw"),
    *(".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
)
_SUBFILE_TYPE, _IS_PREVIEW, _DNG_VERSION = 254, 1, 50706

_settings_lock = threading.RLock()


@contextmanager
def own_pillow_settings() -> Iterator[None]:
    """Silences Pillow's warnings and lifts its size limit above ours. Both are global, so they are put back."""
    with _settings_lock, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        # Its AVIF reader allows half of the limit.
        hosts_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, 2 * MAX_PIXELS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = hosts_limit


def open_image(file: BinaryIO, name: str) -> Image.Image | None:
    """The image in a file, with only its header read, or None if the file holds something else.

    Raises:
        ImageError: it is an image that is too large, or of a kind that cannot be read.
    """
    start = file.read(16)
    file.seek(0)
    if _JPEG_XL.match(start):
        raise _unreadable(name, "a JPEG XL image")
    if _RAW.match(start):
        raise _unreadable(name, "a camera's RAW file")
    try:
        with own_pillow_settings():
            image = _open_heif_or_avif(file) if _HEIF_OR_AVIF.match(start) else _open_with_pillow(file)
            if _is_raw(image, name):
                raise _unreadable(name, "a camera's RAW file")
    except Image.DecompressionBombError:
        raise ImageError(too_large(name)) from None
    if image:
        check_size(name, *image.size)
    return image


def is_preview(page: Image.Image) -> bool:
    """Whether a TIFF's page says that it is a smaller copy of another."""
    return bool(page.getexif().get(_SUBFILE_TYPE, 0) & _IS_PREVIEW)


def _open_with_pillow(file: BinaryIO) -> Image.Image | None:
    for image_format, plugin in _PLUGINS.items():
        import_module(f"PIL.{plugin}ImagePlugin")
        try:
            return Image.open(file, formats=[image_format])
        except UnidentifiedImageError:
            continue
    return None


def _open_heif_or_avif(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=["AVIF"])
    except UnidentifiedImageError:
        from pillow_heif import HeifImageFile

        file.seek(0)
        # To register it with Pillow would change what the host program's `Image.open` accepts.
        return HeifImageFile(file)


def _is_raw(image: Image.Image | None, name: str) -> bool:
    """Most RAW files are TIFF files, of which Pillow would read the small preview."""
    if image and image.format != "TIFF":
        return False
    return name.lower().endswith(_RAW_ENDINGS) or bool(image and (is_preview(image) or _DNG_VERSION in image.getexif()))


def _unreadable(name: str, kind: str) -> ImageError:
    return ImageError(f"{name} is {kind}, which cannot be read; export it as JPEG")
