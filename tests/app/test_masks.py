"""The rules of masking, on scripted sightings."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.app import Frame
from facesieve.app.anonymize import lookahead
from facesieve.app.anonymize.keep import KeepVisible
from facesieve.app.anonymize.lookahead import Lookahead
from facesieve.app.anonymize.masks import Mask, head_box
from facesieve.app.anonymize.styles import STYLES
from facesieve.app.anonymize.tracklets import TrackletNumbers
from facesieve.app.outputs.overlay import painted
from facesieve.app.result import Result
from facesieve.detector.faces import Face, Faces

from ..portraits import scene

RATE, SIDE = 20, 30
HEADS = [cv2.resize(np.random.default_rng(n).integers(0, 256, (8, 6, 3), np.uint8), (48, 64)) for n in range(3)]


def box_at(x):
    return np.array([x + 9, 66, x + 9 + SIDE, 105], float)


def moment(index, drawn, seen=None, score=0.9, rate=RATE):
    """`drawn` maps each head in the picture to its x, and `seen` does so for the IDs that the tracker reports."""
    image = np.full((160, 400, 3), 90, np.uint8)
    for head, x in drawn.items():
        image[48:112, x : x + 48] = HEADS[head]
    seen = drawn if seen is None else seen
    boxes = np.array([box_at(x) for x in seen.values()]).reshape(-1, 4)
    landmarks = ((boxes[:, :2] + boxes[:, 2:]) / 2)[:, None].repeat(5, axis=1)
    faces = Faces(boxes, np.full(len(boxes), score), landmarks, np.array(list(seen), int))
    return Frame(image, index / rate, 1 / rate, index), faces


def masked(moments, cuts=(), seconds=1.0, keep=()):
    identify, ahead, found = TrackletNumbers(), Lookahead(seconds), []
    for frame, faces in moments:
        cut = frame.index in cuts
        found += ahead.push(Result(frame, faces, cut), identify(frame, faces, cut))
    return [result.masks for result in KeepVisible(keep)([*found, *ahead.drain()])]


def covers(masks, x):
    return any(((mask.pixel_box - box_at(x)) * (-1, -1, 1, 1) >= 0).all() for mask in masks)


def ids(masks):
    return [mask.id for mask in masks]


def hidden(image, box, style):
    return painted(Result(Frame(image), masks=(Mask(1, box),)), STYLES[style])


def frames_where(flags):
    return np.flatnonzero(list(flags)).tolist()


@given(st.sets(st.integers(0, 39), max_size=30), st.integers(-4, 4))
@settings(derandomize=True, deadline=None, max_examples=25)
def test_a_walking_face_is_covered_in_every_frame_however_often_it_is_missed(misses, speed):
    places = [180 + speed * index for index in range(40)]
    seen = (set(range(40)) - misses) | {19}
    result = masked(moment(index, {1: x}, None if index in seen else {}) for index, x in enumerate(places))
    assert len(result) == 40
    assert all(map(covers, result, places))


def test_a_gap_is_bridged_even_where_the_head_cannot_be_recognised():
    places = [100 + 3 * index for index in range(7)]
    result = masked(moment(index, {} if 0 < index < 6 else {1: x}) for index, x in enumerate(places))
    assert all(map(covers, result, places))
    assert {id for masks in result for id in ids(masks)} == {1}


@pytest.mark.parametrize(("score", "reach"), [(0.9, 20), (0.25, 10), (0.05, 4)])
def test_a_sighting_reaches_both_ways_and_a_weak_one_less_far(score, reach):
    result = masked(moment(index, {1: 100} if index == 30 else {}, score=score) for index in range(70))
    frames = frames_where(covers(masks, 100) for masks in result)
    assert frames == list(range(frames[0], frames[-1] + 1))
    assert (frames[0], frames[-1]) == pytest.approx((30 - reach, 30 + reach), abs=1)


def test_a_head_that_turns_away_stays_masked_for_three_seconds():
    result = masked(moment(index, {1: 100}, None if index == 0 else {}) for index in range(80))
    assert frames_where(covers(masks, 100) for masks in result) == list(range(61))


def test_a_time_lapse_is_masked_a_frame_either_way():
    result = masked(moment(index, {1: 100} if index == 3 else {}, rate=0.5) for index in range(7))
    assert frames_where(map(len, result)) == [2, 3, 4]


def test_masks_stop_at_a_cut():
    result = masked((moment(index, {1: 100} if 10 <= index < 20 else {}) for index in range(30)), cuts={10, 20})
    assert frames_where(map(len, result)) == list(range(10, 20))


def test_masks_outlast_a_flash_that_is_taken_for_a_cut():
    result = masked((moment(index, {1: 100}, None if index < 10 else {}) for index in range(20)), cuts={10})
    assert all(covers(masks, 100) for masks in result)


def test_live_frames_are_not_delayed_and_masks_are_held():
    identify, ahead = TrackletNumbers(), Lookahead(0)
    for index in range(15):
        frame, faces = moment(index, {1: 100} if index == 0 else {})
        (out,) = ahead.push(Result(frame), identify(frame, faces, False))
        assert out.frame is frame
        assert covers(out.masks, 100)


@pytest.mark.parametrize(("most_pixels", "held"), [(10**9, RATE), (5 * 160 * 400, 5)])
def test_the_look_ahead_is_bounded_in_time_and_in_memory(monkeypatch, most_pixels, held):
    monkeypatch.setattr(lookahead, "_MOST_PIXELS", most_pixels)
    ahead = Lookahead(1.0)
    released = [out.frame.index for index in range(61) for out in ahead.push(Result(*moment(index, {})), [])]
    assert released == list(range(61 - held))


def test_a_kept_face_is_visible_through_a_blink_and_the_other_is_not():
    result = masked((moment(n, {1: 50, 2: 300}, {2: 300} if n in (5, 6) else None) for n in range(12)), keep={1})
    assert [ids(masks) for masks in result] == [[2]] * 12


@pytest.mark.parametrize(
    ("later", "cuts"),
    [
        pytest.param(lambda n: moment(n, {1: 50}, {} if n < 25 else None), (), id="back from hiding"),
        pytest.param(lambda n: moment(n, {1: 50}), {10}, id="past a cut"),
        pytest.param(lambda n: moment(n, {2: 50}, {1: 50}), (), id="another face in its place"),
        pytest.param(lambda n: moment(n, {1: 75}), (), id="a leap"),
    ],
)
def test_a_kept_id_that_may_have_passed_to_someone_else_is_masked(later, cuts):
    result = masked((moment(n, {1: 50}) if n < 10 else later(n) for n in range(60)), cuts, keep={1})
    assert all(map(len, result[10:]))
    assert ids(result[-1]) == [2]


def test_ids_swapped_in_a_crossing_expose_nobody():
    places = [(100 + 3 * index, 280 - 3 * index) for index in range(60)]
    swapped = (moment(n, {1: a, 2: b}, {1: min(a, b), 2: max(a, b)}) for n, (a, b) in enumerate(places))
    result = masked(swapped, keep={1})
    assert all(covers(masks, b) for masks, (_, b) in zip(result, places, strict=True))
    assert not covers(result[0], 100)


def test_the_mask_of_a_profile_takes_in_the_back_of_the_head():
    box = np.array([100.0, 100, 200, 230])
    frontal, facing_right = (head_box(Face(box, 1, np.full((5, 2), nose), 1)) for nose in (150, 190))
    assert frontal.tolist() == pytest.approx([70, 35, 230, 253.4])
    assert facing_right.tolist() == pytest.approx([15, 35, 230, 253.4])


@pytest.mark.parametrize("style", STYLES)
def test_a_close_up_keeps_no_more_of_a_face_than_a_distant_view(style):
    close, (box,) = scene(("hopper", 240, 280, 200), size=(480, 560))
    head = head_box(Face(box, 1, np.full((5, 2), 240), 1))

    def shrunk(image):
        return cv2.resize(image, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)

    near = shrunk(hidden(close, head, style))
    far = hidden(shrunk(close), head / 4, style)
    face = np.s_[45:95, 40:80]
    assert cv2.absdiff(near, far)[face].mean() < 5
    assert cv2.absdiff(near, shrunk(close))[face].mean() > 20


@given(st.sampled_from(list(STYLES)), st.integers(-60, 90), st.integers(-60, 90), st.integers(40, 200))
@settings(derandomize=True, max_examples=60)
def test_a_mask_wipes_out_the_detail_inside_it_and_touches_nothing_else(style, x, y, side):
    board = (np.indices((80, 80)).sum(axis=0) % 2 * 200 + 20).astype(np.uint8)[..., None].repeat(3, axis=2)
    result = hidden(board, np.array([x, y, x + side, y + side]), style)
    inside = np.zeros((80, 80), bool)
    inside[max(y, 0) : max(y + side, 0), max(x, 0) : max(x + side, 0)] = True
    assert (result == board)[~inside].all()
    assert inside.sum() <= 1 or np.ptp(result[inside]) < 70
