"""Still images, through Pillow."""

import io
import warnings
from collections.abc import Generator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ...detector.frames import MAX_PIXELS
from ..errors import SourceError, reason
from .frame import Frame, too_large
from .plain_jpeg import plain_jpeg
from .source import Source, Span

IMAGE_FORMATS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".webp": "WEBP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
}

# Pillow checks this against the header, and warns above it. Its own limit is lower than ours.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


class Still(Source):
    still = True

    def __init__(self, path: Path, span: Span) -> None:
        super().__init__(str(path), span)
        self.path = path
        self._frame = read_image(path)

    def _read(self) -> Generator[Frame, None, None]:
        yield self._frame


def read_image(path: Path) -> Frame:
    """An image file as a viewer shows it: upright, with 8 bits a colour, and on white where it is transparent."""
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=tuple(dict.fromkeys(IMAGE_FORMATS.values()))) as image:
                if (plain := plain_jpeg(image)) is not None:
                    return Frame(plain, colour_profile=image.info.get("icc_profile"))
                ImageOps.exif_transpose(image, in_place=True)
                colour = _to_rgb(image)
                pixels = np.frombuffer(bytearray(colour.tobytes("raw", "BGR")), np.uint8)
                profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
                return Frame(pixels.reshape(colour.height, colour.width, 3), colour_profile=profile)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large(str(path)) from None
    except UnidentifiedImageError:
        raise SourceError(f"{path} is not a JPEG, PNG, WebP, TIFF or BMP image") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise SourceError(f"cannot read {path}: {reason(error)}") from None


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these to 255. Sensors often fill only 10 or 12 of the bits, so the brightest sets the scale.
        grey = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        full = 2.0 ** np.ceil(np.log2(max(grey.max(), 1)))
        image = Image.fromarray((grey * (255 / full)).round().astype(np.uint8))
    elif image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        inks = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        image = ImageCms.ImageCmsTransform(
            inks, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")), "CMYK", "RGB"
        ).apply(image)
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
