import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.detector.cascade.crops import crop_pattern, cut, make_cropper, normalise, sample
from facesieve.detector.frames import as_frame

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
)
def test_the_upright_short_cut_matches_the_general_sampler(x, y, size, side, mirror):
    image = np.random.default_rng(0).integers(0, 256, (90, 120, 3), dtype=np.uint8)
    image[-1, -1] = image[-1, -2]  # `sample` cannot read the very last pixel
    cropper = make_cropper({"side": side, "span": 2.0, "fovea": 0.25}, mirror)
    expected, crops = np.zeros((side, side, 4), np.uint8), np.zeros(2 * side * side * 4 + 64, np.uint8)
    axes = (float(size), 0.0, 0.0, float(size))
    sample(as_frame(image), (0, 0, 120, 90), cropper.pattern, (float(x), float(y)), axes, expected.ravel(), 0)
    normalise(cropper.pattern, expected.ravel(), 0)
    cut(as_frame(image), cropper, np.float32([[0, 0, x, y, size, size] + [0] * 10] * 2), crops)
    difference = crops[:-64].reshape(2, side, side, 4).astype(int) - expected[:, :: -1 if mirror else 1]
    # They round at different steps, and normalising multiplies that by up to five.
    assert np.abs(difference[..., 3]).max() <= 1 and np.abs(difference).max() <= 10


def test_normalising_matches_numpy():
    crop = np.random.default_rng(0).integers(40, 200, (PATTERN.shape[1], 4), dtype=np.uint8)
    grey = crop[:, :3].astype(int) @ (1, 2, 1) // 4
    centre = grey[PATTERN[4] > 0]
    colours = np.clip(64 + (crop[:, :3] - centre.mean()) * 20 / (centre.std() + 4), 0, 127)
    normalise(PATTERN, crop.ravel(), 0)
    assert np.abs(crop - np.column_stack([colours, grey // 2])).max() <= 0.501
