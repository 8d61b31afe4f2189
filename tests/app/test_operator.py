"""The camera operator, on scripted tracks."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.app.framing.layout import Layout
from facesieve.app.framing.subjects import SubjectSelector

SOURCE = (1920, 1080)
WHOLE = [0, 0, *SOURCE]


def face(x, y=450, width=100):
    return np.array([x - width / 2, y - 0.65 * width, x + width / 2, y + 0.65 * width])


def views(script, seconds, follow="group", aspect=16 / 9, rate=30, cut_at=None, matches=()):
    """The crops of each frame. `script` gives the boxes, by ID, at a time."""
    layout, selector, crops = Layout(SOURCE, (round(1440 * aspect), 1440)), SubjectSelector(follow), []
    for time in np.arange(seconds * rate) / rate:
        subjects = selector.update(script(time), time, time in (0, cut_at), matches)
        crops.append([view.crop for view in layout.update(subjects, time, time == cut_at, selector.missing)])
    return crops


def film(*arguments, **options):
    """The one crop in each frame."""
    return np.array([crop for (crop,) in views(*arguments, **options)])


def holds(crop, box):
    return bool(((box - crop) * (1, 1, -1, -1) >= -1e-6).all())


def steps(crops):
    """How far an edge moves in each frame, in the crop's widths."""
    return abs(np.diff(crops, axis=0)).max(axis=1) / (crops[1:, 2] - crops[1:, 0])


@pytest.mark.parametrize("aspect", [16 / 9, 9 / 16])
def test_one_person_is_centred_with_headroom(aspect):
    left, top, right, bottom = film(lambda _: {1: face(700)}, 1, aspect=aspect)[0]
    assert (left + right) / 2 == pytest.approx(700)
    assert bottom - top < 600
    assert 0.15 < (face(700)[1] - top) / (bottom - top) < 0.35


@pytest.mark.parametrize("aspect", [16 / 9, 9 / 16])
@pytest.mark.parametrize("places", [[900], [800, 1000]])
def test_fidgeting_and_blinking_do_not_move_the_camera(aspect, places):
    def fidget(time):
        sway = [face(x + 10 * math.sin(x * time / 300), 450 + 12 * math.sin(5 * time), 100) for x in places]
        return {} if 4 < time < 5.5 else dict(enumerate(sway))

    assert steps(film(fidget, 10, aspect=aspect)).max() == 0


def walk(time):
    return {1: face(500 + 200 * np.clip(time - 1, 0, 4))}


def test_a_walk_is_followed_with_no_jolt_or_overshoot_and_then_the_camera_rests():
    crops = film(walk, 13)
    speeds = np.diff(crops[:, 0])
    assert all(holds(crop, walk(n / 30)[1]) for n, crop in enumerate(crops))
    assert speeds.min() >= 0
    assert abs(np.diff(speeds)).max() < speeds.max() / 5
    assert speeds[100:150].min() > 4
    assert not speeds[-30:].any()
    assert crops[-1, ::2].mean() == pytest.approx(1300, abs=10)


def test_the_move_takes_the_same_time_at_any_frame_rate():
    assert film(walk, 6, rate=15)[::15] == pytest.approx(film(walk, 6, rate=60)[::60], abs=25)


def test_the_shot_widens_for_a_newcomer_but_not_for_a_false_box():
    assert not steps(film(lambda time: {1: face(500)} | ({2: face(1500)} if 1 < time < 1.2 else {}), 4)).any()
    crops = film(lambda time: {1: face(500)} | ({2: face(1500)} if time > 1 else {}), 4)
    assert all(holds(crop, face(500)) for crop in crops)
    assert holds(crops[90], face(1500))
    assert steps(crops).max() < 0.1


def test_the_largest_does_not_change_between_two_of_a_size():
    crops = film(lambda time: {1: face(500), 2: face(1400, width=99 + 20 * math.sin(time))}, 10, "largest")
    assert not steps(crops).any()
    assert holds(crops[0], face(500))


def test_someone_who_stays_much_larger_takes_over_by_a_pan():
    crops = film(lambda time: {1: face(500), 2: face(1400, width=80 if time < 1 else 160)}, 10, "largest")
    assert not steps(crops[:115]).any()
    assert steps(crops).max() < 0.08
    assert (holds(crops[-1], face(500)), holds(crops[-1], face(1400))) == (False, True)


def test_a_lost_id_gives_way_to_the_whole_view_and_not_to_someone_else():
    crops = film(lambda time: {1: face(1400, width=200)} | ({2: face(500)} if time < 1 else {}), 12, follow=2)
    assert not holds(crops[0], face(1400))
    assert not steps(crops[:100]).any()
    assert np.diff(crops[:, 2] - crops[:, 0]).min() >= 0
    assert steps(crops).max() < 0.04
    assert crops[-1].tolist() == WHOLE


def test_a_cut_in_the_source_is_a_cut_in_the_crop():
    crops = film(lambda time: {1: face(500), 2: face(700)} if time < 2 else {3: face(1400), 4: face(1600)}, 4, cut_at=2)
    assert np.flatnonzero(steps(crops)).tolist() == [59]
    assert (holds(crops[60], face(700)), holds(crops[60], face(1400))) == (False, True)


def test_bars_hold_a_group_that_is_too_wide_and_go_when_they_can():
    crops = film(lambda time: {1: face(400), 2: face(1380 if time < 1 else 1250)}, 14, aspect=1)
    assert holds(crops[0], face(400)) and holds(crops[0], face(1380))
    assert crops[0, 1] < 0
    assert crops[-1, 1] >= 0


def test_two_who_are_far_apart_are_stacked_with_the_left_one_above():
    crops = np.array(views(lambda time: {1: face(1500), 2: face(400 + 5 * math.sin(9 * time))}, 3, aspect=9 / 16))
    assert (crops == crops[0]).all()
    assert crops[0, :, ::2].mean(axis=1) == pytest.approx([400, 1500])
    assert all(holds(np.array(WHOLE), crop) for crop in crops[0])


def test_a_stack_outlasts_a_new_id_and_a_short_meeting_but_not_a_long_one():
    def script(time):
        return {1: face(500), 2 if time < 1 else 3: face(750 if 5 < time < 6 or time > 8 else 1400)}

    counts = [len(crops) for crops in views(script, 12, aspect=9 / 16, rate=10)]
    assert counts[:98] == [2] * 98 and counts[102:] == [1] * 18


def test_half_the_picture_is_not_left_empty_for_long():
    def script(time):
        return {1: face(500)} | ({} if 1 <= time < 1.7 or time >= 3 else {2: face(1400)})

    crops = views(script, 6, aspect=9 / 16, rate=10)
    assert {len(each) for each in crops[:39]} == {2}
    assert all(crop[::2].mean() == pytest.approx(500) for (crop,) in crops[41:])


@pytest.mark.parametrize(
    ("places", "aspect", "count"),
    [([300, 1600], 1, 1), ([300, 500, 1600], 9 / 16, 2), ([200, 600, 1000, 1300, 1700], 9 / 16, 1)],
)
def test_only_an_upright_picture_is_split_and_a_crowd_only_into_clear_groups(places, aspect, count):
    assert len(views(lambda _: dict(enumerate(map(face, places))), 1, aspect=aspect, rate=1)[0]) == count


def test_a_match_is_followed_alone_under_a_new_id_and_gives_way_when_gone():
    def script(time):
        return {1: face(1400, width=200)} | ({2: face(500)} if time < 1 else {3: face(510)} if time < 2 else {})

    crops = film(script, 12, matches=[2, 3])
    assert not steps(crops[:120]).any()
    assert (holds(crops[0], face(500)), holds(crops[0], face(1400))) == (True, False)
    assert (holds(crops[-1], face(500)), holds(crops[-1], face(1400))) == (False, True)


boxes = st.builds(face, st.integers(150, 1770), st.integers(200, 880), st.integers(20, 300))


@given(st.lists(st.lists(boxes, max_size=4), min_size=3, max_size=3), st.sampled_from([16 / 9, 1, 9 / 16]))
@settings(derandomize=True, deadline=None, max_examples=30)
def test_after_any_changes_the_crop_keeps_its_shape_and_comes_to_hold_everyone(casts, aspect):
    frames = views(lambda time: dict(enumerate(casts[min(int(time), 2)])), 10, aspect=aspect, rate=10)
    crops = np.concatenate(frames)
    sizes = crops[:, 2:] - crops[:, :2]
    assert sizes[:, 0] / sizes[:, 1] == pytest.approx([aspect * len(frame) for frame in frames for _ in frame])
    assert all(any(holds(crop, box) for crop in frames[-1]) for box in casts[2])
    # Bars are only ever on both sides.
    assert np.minimum(crops[:, :2], 0) == pytest.approx(np.minimum(SOURCE - crops[:, 2:], 0), abs=1e-6)
