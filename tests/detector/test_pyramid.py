import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from facesieve.detector.cascade import pyramid as p
from facesieve.detector.cascade.candidates import ANGLE, LOGIT
from facesieve.detector.cascade.mipmap import Mipmap, build_mipmap
from facesieve.detector.cascade.prenetwork import pack_prenetwork, scan
from facesieve.detector.cascade.thresholds import PASS_ALL
from facesieve.detector.frames import as_frame
from facesieve.models import SHIPPED, load_model

from ..models.test_format import FORMAT_1_PRENETWORK
from ..portraits import scene


def built(image, min_face=20, direct=False, turns=1, mipmap=Mipmap):
    pyramid = p.empty_pyramid(image.shape[1], image.shape[0], min_face, 3, turns)
    p.build_levels(mipmap(as_frame(image)), pyramid, direct, p.whole_levels(pyramid.levels))
    return pyramid


def padded_level(pyramid, level):
    rows, columns = (level[side] * p.STRIDE + 2 * p.PAD + 1 for side in ("rows", "columns"))
    return pyramid.pixels[level["first_pixel"] :][: rows * level["row_stride"]].reshape(rows, -1)[:, :columns]


@settings(deadline=None, derandomize=True, max_examples=40)
@given(
    width=st.integers(40, 250),
    height=st.integers(40, 250),
    min_face=st.floats(8, 40),
    direct=st.booleans(),
    mipmap=st.sampled_from([Mipmap, build_mipmap]),
)
def test_every_level_holds_the_frame_in_its_place_with_the_edge_repeated(width, height, min_face, direct, mipmap):
    down, across = np.mgrid[:height, :width].astype(np.uint8)
    pyramid = built(np.dstack([across, down, across]), min_face, direct, mipmap=mipmap)
    for level in pyramid.levels:
        pixels, step = padded_level(pyramid, level), level["step"]
        y, x = np.indices(pixels.shape)
        xs = np.clip((x - p.PAD + 0.5) * step - 0.5, 0, width - 1)
        ys = np.clip((y - p.PAD + 0.5) * step - 0.5, 0, height - 1)
        assert np.abs(pixels - (xs + ys) / 4).max() < 1.5 + step / 2


@pytest.mark.parametrize("min_face", [12, 20, 70])
def test_levels_run_from_the_smallest_face_to_one_that_overfills_the_frame(min_face):
    widths = p.empty_pyramid(640, 480, min_face, 3).levels["step"] * p.FACE_WIDTH
    assert widths[0] == pytest.approx(min_face * 2 ** (1 / 6))
    assert widths[-1] >= 1.5 * 480


def test_no_level_is_larger_than_the_frame():
    assert p.empty_pyramid(640, 480, 8, 1.5).levels["step"][0] == 1


@pytest.mark.parametrize(("model", "floor", "share"), [(SHIPPED, 0.25, 1 / 32), (FORMAT_1_PRENETWORK, 2, 0)])
def test_the_prenetwork_matches_numpy_at_every_quarter_turn(model, floor, share):
    weights = load_model(model)["prenetwork"]
    pyramid = built(scene(("hopper", 70, 60, 40), size=(163, 131))[0], turns=4)
    first, second = weights.layers
    survivors = scan(pack_prenetwork(weights), PASS_ALL, pyramid, p.whole_levels(pyramid.levels))
    for turn in range(4):
        logits, kernel = [], np.rot90(first.kernel[..., 0], -turn, (1, 2))
        for level in pyramid.levels:
            squares = sliding_window_view(padded_level(pyramid, level), (20, 20))[::3, ::3].astype(float)
            upright = squares[..., 2:17]
            means, deviations = upright.mean((2, 3))[..., None], upright.std((2, 3))[..., None]
            sums = np.einsum("yxij,hij->yxh", squares[:, :, 2:17] if turn % 2 else upright, kernel)
            expected = np.clip(sums / (deviations + floor + share * means) * first.scale + first.bias, 0, 127)
            hidden = pyramid.hidden[turn, level["first_window"] * 16 :][: expected.size].reshape(expected.shape)
            assert np.abs(hidden - expected).max() < 0.501
            inner = hidden[p.REACH : -p.REACH, p.REACH : -p.REACH].astype(int)
            logits.append((inner @ second.kernel.ravel() * second.scale + second.bias).ravel())
        turned = survivors[np.isclose(survivors[:, ANGLE], turn * np.pi / 2)]
        assert turned[:, LOGIT] == pytest.approx(np.concatenate(logits), abs=1e-4)


def test_areas_built_and_scanned_apart_give_what_the_whole_gives():
    image = scene(("collins", 90, 80, 50), size=(200, 170))[0]
    whole, parts = built(image, direct=True, turns=4), p.empty_pyramid(200, 170, 20, 3, turns=4)
    areas = np.array(
        [
            (number, left, top, min(left + 5, columns), min(top + 4, rows))
            for number, _, _, columns, rows in p.whole_levels(parts.levels)
            for top in range(0, rows, 4)
            for left in range(0, columns, 5)
        ],
        p.AREA,
    )
    p.build_levels(Mipmap(as_frame(image)), parts, True, areas)
    network, thresholds = pack_prenetwork(load_model()["prenetwork"]), np.zeros_like(PASS_ALL)
    found = scan(network, thresholds, whole, p.whole_levels(whole.levels)), scan(network, thresholds, parts, areas)
    assert np.array_equal(whole.hidden, parts.hidden)
    assert sorted(found[0].tolist()) == sorted(found[1].tolist()) != []
