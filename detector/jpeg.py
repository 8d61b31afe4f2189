"""What is special to JPEG: a quick way to read one, a missing end marker, and its quality."""

import io
from typing import Any

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

_END_OF_IMAGE = b"\xff\xd9"


def plain_jpeg(image: Image.Image) -> np.ndarray | None:
    """The pixels of an upright, whole, colour JPEG that Pillow has opened and not yet loaded; else None.

    They are the same as Pillow's, but OpenCV decodes straight to BGR, which saves three copies.
    """
    if (image.format, image.mode) != ("JPEG", "RGB") or image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        return None
    try:
        import cv2
    except ImportError:  # the small install
        return None
    # Not every OpenCV reports a file that breaks off.
    if not (data := _all_bytes(image)).endswith(_END_OF_IMAGE):
        return None
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)


def without_end_marker(data: bytes) -> Image.Image | None:
    """The picture in a JPEG that lacks its end marker, or None if it lacks pixels too.

    A decoder reads ahead, and so wants more bytes. If it makes no difference which, then every pixel was there.
    """
    pictures = []
    for filler in (b"\x00", b"\xa5"):
        picture = JpegImagePlugin.JpegImageFile(file := io.BytesIO(data))
        file.seek(0, io.SEEK_END)
        # Only the marker tells a decoder that no further scan will refine a progressive picture.
        file.write(filler * 16 + (_END_OF_IMAGE if picture.info.get("progressive") else b""))
        try:
            picture.load()
        except OSError:
            return None
        pictures.append(picture)
    return pictures[0] if pictures[0].tobytes() == pictures[1].tobytes() else None


def jpeg_quality(image: Image.Image) -> dict[str, Any] | None:
    """The arguments with which Pillow saves a JPEG of this one's quality."""
    if not isinstance(image, JpegImagePlugin.JpegImageFile):
        return None
    return {"qtables": list(image.quantization.values()), "subsampling": JpegImagePlugin.get_sampling(image)}


def _all_bytes(image: Image.Image) -> bytes:
    if not (file := getattr(image, "fp", None)):
        return b""
    file.seek(0)
    return file.read()
