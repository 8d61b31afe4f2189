"""Transitions between generated shots."""

import cv2
import numpy as np
import pytest
from skimage import data

from facesieve.detector.tracking.cuts import CutDetector, Transition
from facesieve.detector.tracking.thumbnail import correlation, edge_similarity, make_thumbnail

PHOTOS = [
    cv2.resize(np.atleast_3d(photo).mean(axis=2), (480, 360))
    for photo in (data.coffee(), data.rocket(), data.chelsea(), data.astronaut(), data.camera())
]


def shot(number, length=20, pan=1):
    return [PHOTOS[number][40:280, pan * frame :][:, :320] for frame in range(length)]


def new_shots(frames, rate=30):
    grids = [cv2.resize(np.float32(frame).clip(0, 255), (40, 30), interpolation=cv2.INTER_AREA) for frame in frames]
    detector = CutDetector(grids[0])
    transitions = {number: detector.update(grid, 1 / rate) for number, grid in enumerate(grids) if number}
    return {number: each for number, each in transitions.items() if each in (Transition.CUT, Transition.DISSOLVE)}


def letterboxed(frame):
    return np.pad(frame, ((50, 50), (0, 0)))


@pytest.mark.parametrize(
    "treat", [np.copy, letterboxed, lambda f: f * 0.15, lambda f: f * 0.3 + 150], ids=["plain", "bars", "dark", "hazy"]
)
def test_each_cut_is_found_on_its_frame(treat):
    frames = [treat(frame) for number in range(5) for frame in shot(number)]
    assert new_shots(frames) == dict.fromkeys([20, 40, 60, 80], Transition.CUT)


def test_a_cut_between_shots_of_the_same_brightness_everywhere_is_found():
    flat = [frame - cv2.GaussianBlur(frame, (0, 0), 20) + 128 for frame in shot(0) + shot(2)]
    assert list(new_shots(flat)) == [20]


@pytest.mark.parametrize(("gain", "offset"), [(0, 0), (0, 255), (2.5, 40), (0.3, 0), (1, 110)])
@pytest.mark.parametrize("length", [1, 3, 15])
def test_a_flash_a_black_frame_or_a_new_exposure_is_no_cut(gain, offset, length):
    frames = shot(3, 25, pan=0)
    frames[10 : 10 + length] = [frame * gain + offset for frame in frames[10 : 10 + length]]
    assert not new_shots(frames)


def test_a_cut_behind_a_black_frame_is_found_once():
    assert list(new_shots([*shot(0), np.zeros((240, 320)), *shot(1)])) == [21]


def test_a_cut_with_one_blended_frame_is_found_once():
    first, second = shot(0), shot(3)
    assert list(new_shots([*first, (first[-1] + second[0]) / 2, *second])) in ([20], [21])


@pytest.mark.parametrize("pan", [4, 20])
def test_a_pan_that_starts_at_once_is_no_cut(pan):
    assert not new_shots(shot(3, 10, 0) + shot(3, 8, pan))


def test_a_tile_that_joins_is_no_cut():
    tiles = [shot(number, 1)[0] for number in range(4)]
    before, after = (np.block([tiles[:2], [tiles[2], last]]) for last in (0 * tiles[3] + 20, tiles[3]))
    assert not new_shots([before] * 10 + [after] * 10)


@pytest.mark.parametrize("length", [8, 15, 40])
@pytest.mark.parametrize(("first", "second"), [(0, 3), (4, 2)])
def test_a_dissolve_is_found_once_by_its_end(length, first, second):
    shares = np.clip((np.arange(length + 30) - 15) / length, 0, 1)
    one, other = shot(first, 1)[0], shot(second, 1)[0]
    ((frame, transition),) = new_shots([one + (other - one) * share for share in shares]).items()
    assert transition is Transition.DISSOLVE and 15 + length / 2 <= frame <= 17 + length


def test_a_dissolve_into_a_shot_with_black_bars_is_found():
    one, other = shot(0, 1)[0], letterboxed(shot(3, 1)[0][50:-50])
    frames = [one + (other - one) * share for share in np.clip(np.arange(-10, 20) / 10, 0, 1)]
    assert list(new_shots(frames).values()) == [Transition.DISSOLVE]


@pytest.mark.parametrize("seed", range(5))
def test_the_measures_match_numpy(seed):
    grids = np.random.default_rng(seed).uniform(30, 200, (2, 24, 32)).astype(np.float32)
    grids[1] = (grids[0] + grids[1]) / 2

    def edges(grid):
        gradient = np.array([np.diff(grid, axis=1)[:-1], np.diff(grid, axis=0)[:, :-1]])
        return gradient / np.sqrt((gradient**2).sum(axis=0) + (1 + 0.04 * np.ptp(grid)) ** 2)

    def cosine(one, other):
        return (one * other).sum() / np.linalg.norm(one) / np.linalg.norm(other)

    (first, lighting), (second, _) = map(make_thumbnail, grids)
    assert lighting == pytest.approx((grids[0].min(), grids[0].mean(), grids[0].max()), rel=1e-4)
    assert edge_similarity(first, second, 0) == pytest.approx(cosine(*map(edges, grids)), abs=0.005)
    assert correlation(first, second) == pytest.approx(cosine(*(g[:-1, :-1] - g.mean() for g in grids)), abs=0.005)
