"""Still images."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...detector import image_file
from ...errors import ImageError
from ..errors import SourceError
from .frame import Frame
from .source import Source, Span

# The formats that are written. Those that are read are told by their content.
IMAGE_FORMATS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".webp": "WEBP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
}
_MOTION_JPEG_ENDINGS = (".mjpeg", ".mjpg")


class Still(Source):
    still = True

    def __init__(self, path: Path, span: Span) -> None:
        super().__init__(str(path), span)
        self.path = path
        self._frame = read_image(path)

    def _read(self) -> Generator[Frame, None, None]:
        yield self._frame


def read_image(path: Path) -> Frame:
    with _as_source_error():
        pixels, colour_profile, alpha, jpeg_quality = image_file.read_image(path)
    return Frame(pixels, colour_profile=colour_profile, alpha=alpha, jpeg_quality=jpeg_quality)


def count_pictures(path: Path) -> int:
    with _as_source_error():
        return image_file.count_pictures(path) if path.is_file() else 1  # a pipe cannot be read again


def is_still(path: Path) -> bool:
    """Whether an ordinary file is an image. Raises SourceError for one that cannot be read, such as a RAW file."""
    with _as_source_error():
        image_format = image_file.image_format(path)
    # These videos begin as an image does.
    ending = path.suffix.lower()
    if (image_format == "JPEG" and ending in _MOTION_JPEG_ENDINGS) or (image_format, ending) == ("PNG", ".apng"):
        return False
    return image_format not in (None, "GIF")


@contextmanager
def _as_source_error() -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise SourceError(str(error)) from None
