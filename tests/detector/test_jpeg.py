import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from facesieve.detector.jpeg import plain_jpeg


def jpeg(mode="RGB", **options):
    noise = np.random.default_rng(0).integers(0, 256, (37, 51, 3), np.uint8)
    Image.fromarray(noise).convert(mode).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"subsampling": 1}, {"progressive": True}])
def test_the_pixels_are_pillows(options):
    image = Image.open(io.BytesIO(jpeg(**options)))
    assert np.array_equal(plain_jpeg(image)[..., ::-1], image)


def test_anything_else_is_left_to_pillow():
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    for data in (jpeg(exif=turned), jpeg("CMYK"), jpeg()[:-300]):
        assert plain_jpeg(Image.open(io.BytesIO(data))) is None
