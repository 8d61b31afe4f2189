import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from facesieve import ConfigError, Faces, ImageError, align
from facesieve.detector.alignment import TEMPLATE, fit_template

from ..portraits import portrait

USUAL = np.array([(38.4, 51.6), (73.6, 51.6), (56, 71.7), (41.4, 92.3), (70.6, 92.3)])


def faces_at(*landmarks):
    count = len(landmarks)
    return Faces(np.zeros((count, 4)), np.ones(count), np.float32(landmarks).reshape(count, 5, 2))


def placed(centre, width, degrees):
    points = centre + TEMPLATE * width * np.exp(1j * np.radians(degrees))
    return np.column_stack([points.real, points.imag])


def least_squares(landmarks, size):
    """The similarity matrix that takes the landmarks nearest to their usual places, between pixels' centres."""
    rows = [row for x, y in np.subtract(landmarks, 0.5) for row in ((x, -y, 1, 0), (y, x, 0, 1))]
    a, b, x, y = np.linalg.lstsq(rows, (USUAL * size / 112 - 0.5).ravel())[0]
    return np.array([[a, -b, x], [b, a, y]])


@pytest.mark.parametrize("size", [112, 45, 250])
@pytest.mark.parametrize("name", ["hopper", "collins"])
def test_crops_equal_a_least_squares_warp(name, size):
    pixels, _, landmarks = portrait(name)
    pixels = cv2.GaussianBlur(pixels, None, 8)  # the reference does not average when it shrinks
    expected = cv2.warpAffine(pixels, least_squares(landmarks, size), (size, size), borderMode=cv2.BORDER_REPLICATE)
    (crop,) = align(pixels, faces_at(landmarks), size)
    assert crop.shape == (size, size, 3)
    assert abs(crop - expected.astype(int)).mean() < 2.5


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.complex_numbers(max_magnitude=5000), st.floats(2, 3000), st.floats(-179, 179))
def test_the_fit_finds_any_place_size_and_roll(centre, width, degrees):
    found, axis = fit_template(placed(centre, width, degrees) @ [1, 1j])
    assert (found, abs(axis), np.angle(axis, deg=True)) == pytest.approx((centre, width, degrees), abs=1e-3)


@pytest.mark.parametrize("width", [140, 275, 420, 700])
@pytest.mark.parametrize("degrees", [0, 30])
def test_a_large_face_does_not_alias(width, degrees):
    checks = np.uint8(np.indices((1600, 1600)).sum(axis=0) % 2 * 255)
    assert abs(align(checks, faces_at(placed(800 + 800j, width, degrees))) - 127.0).max() < 18


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(1, 90), st.integers(1, 90), st.lists(st.floats(-400, 400), min_size=10, max_size=10))
def test_any_landmarks_read_only_the_image(height, width, numbers):
    surroundings = np.full((height + 2) * width * 3, 255, np.uint8)
    image = surroundings.reshape(-1, width, 3)[1:-1]
    image[:] = 50
    assert (align(image, faces_at(numbers), 8) == 50).all()


def test_colours_come_back_in_the_order_given():
    pixels, _, landmarks = portrait("collins")
    faces, rgb = faces_at(landmarks), pixels[..., ::-1]
    assert np.array_equal(align(rgb, faces, rgb=True), align(pixels, faces)[..., ::-1])
    assert np.array_equal(align(Image.fromarray(rgb), faces), align(pixels, faces))


def test_no_faces_give_no_crops():
    assert align(portrait("collins").pixels, faces_at()).shape == (0, 112, 112, 3)


def test_bad_arguments_are_explained():
    pixels, _, landmarks = portrait("collins")
    for size in (0, 2.5, 100_000):
        with pytest.raises(ConfigError, match="size should be"):
            align(pixels, faces_at(landmarks), size)
    with pytest.raises(ImageError, match="all five"):
        align(pixels, faces_at(np.full((5, 2), np.nan)))
    with pytest.raises(ImageError, match="expected the Faces"):
        align(pixels, [landmarks])
