import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from facesieve.detector.cascade import pyramid as p
from facesieve.detector.cascade.candidates import LOGIT
from facesieve.detector.cascade.prenetwork import pack_prenetwork, scan
from facesieve.detector.frames import as_frame
from facesieve.models import SHIPPED, load_model

from ..models.test_format import FORMAT_1_PRENETWORK
from ..portraits import scene


def drawn(image, min_face=20, direct=False):
    pyramid = p.empty_pyramid(image.shape[1], image.shape[0], min_face, 3)
    p.draw(as_frame(image), pyramid, direct, p.whole_levels(pyramid))
    return pyramid


def padded_level(pyramid, number):
    level = pyramid.levels[number]
    rows, columns = (level[[p.ROWS, p.COLUMNS]] + 2 * p.REACH - 1) * p.STRIDE + (p.WINDOW_HEIGHT, p.WINDOW_WIDTH)
    pixels = pyramid.pixels[level[p.FIRST_PIXEL] :][: rows * level[p.ROW_STRIDE]]
    return pixels.reshape(rows, -1)[:, :columns]


@settings(deadline=None, derandomize=True, max_examples=40)
@given(width=st.integers(40, 250), height=st.integers(40, 250), min_face=st.floats(8, 40), direct=st.booleans())
def test_every_level_holds_the_frame_in_its_place_with_the_edge_repeated(width, height, min_face, direct):
    down, across = np.mgrid[:height, :width].astype(np.uint8)
    pyramid = drawn(np.dstack([across, down, across]), min_face, direct)
    for number, step in enumerate(pyramid.steps):
        level = padded_level(pyramid, number)
        y, x = np.indices(level.shape)
        xs = np.clip((x - p.PAD_LEFT + 0.5) * step - 0.5, 0, width - 1)
        ys = np.clip((y - p.PAD_TOP + 0.5) * step - 0.5, 0, height - 1)
        assert np.abs(level - (xs + ys) / 4).max() < 1.5 + step / 4


@pytest.mark.parametrize("min_face", [12, 20, 70])
def test_levels_run_from_the_smallest_face_to_one_that_fills_the_frame(min_face):
    widths = p.empty_pyramid(640, 480, min_face, 3).steps * p.FACE_WIDTH
    assert widths[0] == pytest.approx(min_face * 2 ** (1 / 6))
    assert widths[-1] >= 480


@pytest.mark.parametrize(("model", "floor", "share"), [(SHIPPED, 0.25, 1 / 32), (FORMAT_1_PRENETWORK, 2, 0)])
def test_the_prenetwork_matches_numpy(model, floor, share):
    weights, pyramid = load_model(model)["prenetwork"], drawn(scene(("hopper", 70, 60, 40), size=(163, 131))[0])
    first, second = weights.layers
    survivors = scan(pack_prenetwork(weights, -np.inf), pyramid, p.whole_levels(pyramid))
    logits = []
    for number, level in enumerate(pyramid.levels):
        windows = sliding_window_view(padded_level(pyramid, number), (20, 15))[::3, ::3].astype(float)
        means = windows.mean((2, 3), keepdims=True)
        windows = (windows - means) / (windows.std((2, 3), keepdims=True) + floor + share * means)
        expected = np.clip(np.einsum("yxij,hij->yxh", windows, first.kernel[..., 0]) * first.scale + first.bias, 0, 127)
        hidden = pyramid.hidden[level[p.FIRST_WINDOW] * 16 :][: expected.size].reshape(expected.shape)
        assert np.abs(hidden - expected).max() < 0.501
        inner = hidden[p.REACH : -p.REACH, p.REACH : -p.REACH].astype(int)
        logits.append((inner @ second.kernel.ravel() * second.scale + second.bias).ravel())
    assert survivors[:, LOGIT] == pytest.approx(np.concatenate(logits), abs=1e-4)


def test_areas_drawn_and_scanned_apart_give_what_the_whole_gives():
    image = scene(("collins", 90, 80, 50), size=(200, 170))[0]
    whole, parts = drawn(image, direct=True), p.empty_pyramid(200, 170, 20, 3)
    areas = np.array(
        [
            (number, left, top, min(left + 5, columns), min(top + 4, rows))
            for number, _, _, columns, rows in p.whole_levels(parts)
            for top in range(0, rows, 4)
            for left in range(0, columns, 5)
        ]
    )
    p.draw(as_frame(image), parts, True, areas)
    network = pack_prenetwork(load_model()["prenetwork"], 0.0)
    found = scan(network, whole, p.whole_levels(whole)), scan(network, parts, areas)
    assert np.array_equal(whole.hidden, parts.hidden)
    assert sorted(found[0][:, :6].tolist()) == sorted(found[1][:, :6].tolist()) != []
