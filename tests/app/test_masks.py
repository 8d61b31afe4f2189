"""The rules of masking, on scripted sightings."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.app import Frame
from facesieve.app.anonymize import lookahead
from facesieve.app.anonymize.box_grid import BoxGrid
from facesieve.app.anonymize.credibility import CredibleFaces
from facesieve.app.anonymize.keep import KeepVisible
from facesieve.app.anonymize.lookahead import Lookahead
from facesieve.app.anonymize.masks import Mask, head_mask, overlap
from facesieve.app.anonymize.styles import STYLES
from facesieve.app.anonymize.template import in_grey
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
        found += ahead.push(Result(frame, faces, cut), in_grey(frame), identify(in_grey(frame), faces, cut))
    named = [named_by_id(result.masks) for result in [*found, *ahead.drain()]]
    return [result.masks for result in KeepVisible(set(map(str, keep)))(named)]


def named_by_id(masks):
    return Result(None, masks=tuple(mask._replace(person=str(mask.id)) for mask in masks))


def covers(masks, x):
    return any(((mask.pixel_box - box_at(x)) * (-1, -1, 1, 1) >= 0).all() for mask in masks)


def ids(masks):
    return [mask.id for mask in masks]


def hidden(image, box, style, slant=None):
    return painted(Result(Frame(image), masks=(Mask(1, box, slant=slant),)), STYLES[style])


def filled(*masks, lifted=(), size=(300, 300)):
    white = Frame(np.full((size[1], size[0], 3), 255, np.uint8))
    return painted(Result(white, masks=masks, lifted=lifted), STYLES["fill"])[..., 0]


def head_of(box, nose, angle=0.0, size=(1000, 1000)):
    face = Face(np.array(box, float), 1.0, np.tile(nose, (5, 1)), 1, angle)
    return head_mask(1, face, Frame(np.zeros((size[1], size[0]), np.uint8)))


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


def test_with_no_delay_frames_come_straight_out_and_masks_are_held():
    identify, ahead = TrackletNumbers(), Lookahead(0)
    for index in range(15):
        frame, faces = moment(index, {1: 100} if index == 0 else {})
        (out,) = ahead.push(Result(frame), in_grey(frame), identify(in_grey(frame), faces, False))
        assert out.frame is frame
        assert covers(out.masks, 100)


@pytest.mark.parametrize(("most_pixels", "held"), [(10**9, RATE), (5 * 160 * 400, 5)])
def test_the_look_ahead_is_bounded_in_time_and_in_memory(monkeypatch, most_pixels, held):
    monkeypatch.setattr(lookahead, "_MOST_PIXELS", most_pixels)
    ahead = Lookahead(1.0)
    frames = (moment(index, {})[0] for index in range(61))
    released = [out.frame.index for frame in frames for out in ahead.push(Result(frame), in_grey(frame), [])]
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
    frontal, facing_right = (head_of([100, 100, 200, 230], (nose, 170)).box for nose in (150, 190))
    assert facing_right[0] < frontal[0] - 10
    assert facing_right[1:] == pytest.approx(frontal[1:])


@given(st.integers(-180, 180), st.integers(12, 120))
@settings(derandomize=True, deadline=None, max_examples=40)
def test_the_oval_lies_along_the_head_with_all_of_the_face_opaque(angle, width):
    face = cv2.ellipse(np.zeros((300, 300), np.uint8), ((150, 150), (width, 1.3 * width), angle), 1, cv2.FILLED)
    x, y, w, h = cv2.boundingRect(face)
    picture = filled(head_of([x, y, x + w, y + h], (150, 150), angle))
    assert picture[face > 0].max() == 0
    assert (picture[y : y + h, x : x + w] == 0).mean() > 0.95
    if width > 60:
        assert (picture < 255).sum() < 2.5 * face.sum()
        moments = cv2.moments((picture == 0).astype(np.uint8))
        long_axis = np.degrees(np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"])) / 2
        assert abs((long_axis - angle) % 180 - 90) < 4


def test_a_face_that_fills_the_frame_is_masked_into_the_corners():
    assert filled(head_of([0, 0, 300, 300], (150, 180), size=(300, 300))).max() == 0


def test_an_oval_has_a_soft_edge_and_two_leave_no_seam():
    picture = filled(Mask(1, np.array([20, 20, 200, 280]), slant=0), Mask(2, np.array([100, 20, 280, 280]), slant=0))
    assert picture[150, 20:280].max() == 0
    assert abs(np.diff(picture[150].astype(int))).max() < 100
    assert picture[20, 20] == 255


def test_a_newcomer_is_masked_for_as_long_as_frames_are_held_back():
    result = masked((moment(index, {1: 100}, {} if index < 10 else None) for index in range(12)), seconds=0.3)
    assert frames_where(map(len, result))[0] in (3, 4)


def test_a_mask_does_not_pass_a_cut_to_something_that_is_only_similar():
    moments = [moment(index, {1: 100}, None if index < 10 else {}) for index in range(30)]
    for frame, _ in moments[10:]:
        frame.image[48:112, 100:148] = cv2.addWeighted(HEADS[1], 0.6, HEADS[2], 0.4, 0)
        frame.image[100:130] = 130
    assert frames_where(map(len, masked(moments, cuts={10}))) == list(range(10))


def test_a_head_that_is_followed_into_another_tracks_place_is_reported():
    handovers, identify = [], TrackletNumbers()
    ahead = Lookahead(1, handovers.append)
    for index in range(8):
        frame, faces = moment(index, {1: 100}, {1 + index // 4: 100})
        faces = faces if index != 3 else faces[:0]
        list(ahead.push(Result(frame), in_grey(frame), identify(in_grey(frame), faces, False)))
    assert {(each.taker, each.other) for each in handovers} == {(1, 2), (2, 1)}


KEPT = Mask(1, np.array([80.0, 60, 220, 240]), 1.0, 0.0, certain=True, person="kept")


@pytest.mark.parametrize(
    ("other", "stays"),
    [
        (Mask(2, np.array([120.0, 120, 170, 180]), 0.2, 0.0, faint=True), False),
        (Mask(2, KEPT.box + 5, 0.0, 0.0, person="kept"), False),
        (Mask(2, KEPT.box + 5, 0.0, 0.0, person="other"), True),
        (Mask(2, np.array([120.0, 120, 170, 180]), 0.2, 0.0), True),
        (Mask(2, np.array([190.0, 120, 240, 180]), 0.2, 0.0, faint=True), True),
    ],
)
def test_only_a_faint_mask_or_the_persons_own_gives_way_to_a_kept_face(other, stays):
    (result,) = KeepVisible({"kept"})([Result(None, masks=(KEPT, other))])
    assert (ids(result.masks), ids(result.lifted)) == ([2] * stays, [1])


@pytest.mark.parametrize("faint", [True, False])
def test_a_faint_mask_beside_a_kept_face_hides_only_what_is_beside_it(faint):
    picture = filled(Mask(2, np.array([170, 110, 260, 190]), 0.2, 0.0, faint=faint), lifted=(KEPT,))
    assert (picture[150, 185], picture[150, 220]) == (255 * faint, 0)


def test_two_faces_with_one_code_in_a_frame_both_stay_masked():
    (result,) = KeepVisible({"kept"})([Result(None, masks=(KEPT, KEPT._replace(box=KEPT.box + 200)))])
    assert (len(result.masks), result.lifted) == (2, ())


@given(st.integers(0, 10**6), st.integers(0, 120))
@settings(derandomize=True, deadline=None, max_examples=25)
def test_the_grid_finds_what_a_comparison_with_every_box_does(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-100, 500, (count + 10, 2))
    boxes = np.hstack([corners, corners + 10 * rng.pareto(1.5, (count + 10, 1)) + 10])
    grid = BoxGrid(dict(enumerate(boxes[:count])))
    for box in boxes[-20:]:
        assert grid.overlapping(box, 0.01) == frames_where(overlap(box, boxes[:count]) > 0.01)


@pytest.mark.parametrize(
    ("still", "scores", "angles", "wanted"),
    [
        (True, [0.06], [0], []),
        (True, [0.3, 0.06, 0.3], [0, 0, 180], [1]),
        (False, [0.06], [0], [1]),
        (False, [0.9, 0.06, 0.06], [0, 30, 180], [1, 2]),
        (True, [0.9, 0.06], [0, 180], [1, 2]),
        (False, [0.9, 0.06], [-90, -100], [1, 2]),
    ],
)
def test_a_faint_face_counts_beside_a_clear_one(still, scores, angles, wanted):
    count = len(scores)
    faces = Faces(np.ones((count, 4)), np.array(scores), np.ones((count, 5, 2)), np.arange(count) + 1, np.array(angles))
    assert CredibleFaces(1, still)(faces, 0).ids.tolist() == wanted


@pytest.mark.parametrize("style", STYLES)
def test_a_close_up_keeps_no_more_of_a_face_than_a_distant_view(style):
    close, (box,) = scene(("hopper", 240, 280, 200), size=(480, 560))
    head = head_of(box, (240, 280)).box

    def shrunk(image):
        return cv2.resize(image, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)

    near = shrunk(hidden(close, head, style, 0.0))
    far = hidden(shrunk(close), head / 4, style, 0.0)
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
