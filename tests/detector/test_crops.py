import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.detector.cascade.crops import crop_pattern, cut_crops, make_cropper, normalise, sample
from facesieve.detector.cascade.mipmap import Mipmap, build_mipmap, halved
from facesieve.detector.frames import as_frame

from ..portraits import scene

PATTERN = crop_pattern(20, 2.0, 0.25)


def crop_of(image, x, y, size):
    crop = np.zeros(PATTERN.shape[1] * 4, np.uint8)
    sample(as_frame(image), (0, 0, *image.shape[1::-1]), PATTERN, (x, y), (size, 0.0, 0.0, size), crop, 0)
    return crop


@settings(deadline=None, derandomize=True)
@given(x=st.floats(95, 105), y=st.floats(95, 105), size=st.floats(2, 80))
def test_a_ramp_is_read_at_the_right_places(x, y, size):
    down, across = np.mgrid[:200, :200].astype(np.uint8)
    crop = crop_of(np.dstack([across, down, 255 - across]), x, y, size).reshape(-1, 4)
    us, vs = x + PATTERN[0] * size - 0.5, y + PATTERN[1] * size - 0.5
    assert np.abs(crop[:, :3] - np.column_stack([us, vs, 255 - us])).max() < 1.2


@settings(deadline=None, derandomize=True)
@given(x=st.floats(-1e4, 1e4), y=st.floats(-1e4, 1e4), size=st.floats(0.1, 1e4))
def test_past_the_frame_only_its_own_pixels_are_read(x, y, size):
    memory = np.full((3, 9, 7, 3), 255, np.uint8)
    memory[1] = (10, 20, 30)
    assert (crop_of(memory[1], x, y, size).reshape(-1, 4)[:, :3] == (10, 20, 30)).all()


@settings(deadline=None, derandomize=True, max_examples=200)
@given(
    x=st.integers(-50, 170),
    y=st.integers(-50, 140),
    size=st.sampled_from([4, 16, 32, 64, 512]),
    side=st.sampled_from([12, 20, 32, 48]),
    mirror=st.booleans(),
    turns=st.integers(-1, 4),
)
def test_the_upright_short_cut_matches_the_general_sampler(x, y, size, side, mirror, turns):
    image = np.random.default_rng(0).integers(0, 256, (90, 120, 3), dtype=np.uint8)
    image[-1, -1] = image[-1, -2]  # `sample` cannot read the very last pixel
    cropper = make_cropper({"side": side, "span": 2.0, "fovea": 0.25}, mirror)
    expected, crops = np.zeros((side, side, 4), np.uint8), np.zeros(2 * side * side * 4 + 64, np.uint8)
    axes = (float(size), 0.0, 0.0, float(size))
    sample(as_frame(image), (0, 0, 120, 90), cropper.pattern, (float(x), float(y)), axes, expected.ravel(), 0)
    normalise(cropper.pattern, expected.ravel(), 0)
    cut_crops(
        Mipmap(as_frame(image)),
        cropper,
        np.float32([[turns * np.pi / 2 + 0.1, 0, x, y, size, size] + [0] * 10] * 2),
        crops,
    )
    difference = (
        crops[:-64].reshape(2, side, side, 4).astype(int) - np.rot90(expected, turns)[:, :: -1 if mirror else 1]
    )
    # They round at different steps, and normalising multiplies that by up to five.
    assert np.abs(difference[..., 3]).max() <= 1 and np.abs(difference).max() <= 10


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 40, 90, 135, 180, -65])
@pytest.mark.parametrize("width", [30, 200])
def test_a_crop_along_a_turned_face_shows_it_upright(degrees, mirror, width):
    cropper, crops = make_cropper({"side": 20, "span": 1.2, "fovea": 0.1}, mirror), np.zeros((2, 1664), np.uint8)
    for crop, angle in zip(crops, (0, degrees), strict=True):
        image = as_frame(scene(("collins", 240, 240, width, -angle), size=(480, 480))[0])
        face = np.float32([[np.radians(angle), 0, 240, 240, width, width] + [0] * 10])
        cut_crops(build_mipmap(image), cropper, face, crop)
    assert np.corrcoef(crops[:, :1600])[0, 1] > 0.85


@settings(deadline=None, derandomize=True, max_examples=40)
@given(width=st.integers(1, 300), height=st.integers(1, 150))
def test_each_halving_holds_the_means_of_the_last(width, height):
    mipmap = build_mipmap(as_frame(np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)))
    assert min(halved(mipmap, mipmap.depth).shape[:2]) < 32
    for count in range(mipmap.depth):
        coarse = halved(mipmap, count + 1)
        rows, columns, _ = coarse.shape
        blocks = halved(mipmap, count)[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, 3)
        assert np.array_equal(coarse, np.ceil(np.ceil(blocks.mean(axis=1)).mean(axis=2)))


def test_a_warm_crop_is_the_same_with_red_and_blue_swapped():
    crop = np.random.default_rng(0).integers((0, 40, 120, 0), (90, 200, 250, 9), (PATTERN.shape[1], 4)).astype(np.uint8)
    swapped, plain = np.ascontiguousarray(crop[:, [2, 1, 0, 3]]), crop.copy()
    for each, warm in ((crop, True), (swapped, True), (plain, False)):
        normalise(PATTERN, each.ravel(), 0, 32.0, warm)
    assert np.array_equal(crop, swapped) and np.array_equal(crop, plain)


@pytest.mark.parametrize("most_tint", [np.inf, 8.0])
def test_normalising_matches_numpy(most_tint):
    crop = np.random.default_rng(0).integers((0, 40, 120, 0), (90, 200, 250, 9), (PATTERN.shape[1], 4)).astype(np.uint8)
    grey = crop[:, :3].astype(int) @ (1, 2, 1) // 4
    centre = grey[PATTERN[4] > 0]
    gain, means = 20 / (centre.std() + 4), crop[PATTERN[4] > 0, :3].mean(axis=0)
    tints = np.clip((means - centre.mean()) * gain, -most_tint, most_tint)
    colours = np.clip(64 + (crop[:, :3] - means) * gain + tints, 0, 127)
    normalise(PATTERN, crop.ravel(), 0, most_tint)
    assert np.abs(crop - np.column_stack([colours, grey // 2])).max() <= 0.501
