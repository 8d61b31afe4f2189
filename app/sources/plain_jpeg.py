"""A quicker way to read the commonest kind of image."""

import cv2
import numpy as np
from PIL import ExifTags, Image

_END_OF_IMAGE = b"\xff\xd9"


def plain_jpeg(image: Image.Image) -> np.ndarray | None:
    """The pixels of an upright, whole, colour JPEG that Pillow has opened and not yet loaded; else None.

    They are the same as Pillow's, but OpenCV decodes straight to BGR, which saves three copies.
    """
    file = getattr(image, "fp", None)
    if (
        not file
        or (image.format, image.mode) != ("JPEG", "RGB")
        or image.getexif().get(ExifTags.Base.Orientation, 1) != 1
    ):
        return None
    file.seek(0)
    # Not every OpenCV reports a file that breaks off.
    if not (data := file.read()).endswith(_END_OF_IMAGE):
        return None
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
