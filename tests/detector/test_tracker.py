"""Scripted lives of tracks, on real portraits."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from facesieve import ConfigError, Detector, TimestampError, Tracker
from facesieve.detector.descriptors import Embedder

from ..portraits import iou, scene

TRACKER = Tracker()
GRAVEL = cv2.cvtColor(cv2.resize(data.gravel(), (1600, 320), interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2BGR)
COFFEE = cv2.resize(data.coffee()[..., ::-1], (480, 320))


def film(script, times, tracker=TRACKER):
    """For each time, the faces reported and the true boxes of `script(time)`, which returns a scene."""
    tracker.reset()
    return [(tracker.update(image, time), boxes) for time in times for image, boxes in [script(time)]]


def seconds(length, rate=30):
    return [frame / rate for frame in range(round(length * rate))]


def ids_on(frames, person):
    """The IDs that were ever reported on one person."""
    return {face.id for faces, boxes in frames for face in faces if iou(face.box, boxes[person]) > 0.6}


def test_the_first_frame_is_searched_in_full():
    image = scene(("hopper", 130, 140, 80), ("collins", 350, 160, 24))[0]
    faces, expected = Tracker().update(image, 0), Detector().detect(image)
    assert faces.ids.tolist() == [1, 2]
    assert np.array_equal(faces.boxes, expected.boxes) and np.array_equal(faces.scores, expected.scores)


@pytest.mark.parametrize(
    "times",
    [seconds(3, 5), seconds(3), seconds(3, 60), np.cumsum(np.random.default_rng(0).choice([0.01, 0.04, 0.25], 28))],
    ids=["5 fps", "30 fps", "60 fps", "dropped frames"],
)
def test_a_walker_keeps_one_id_at_any_rate(times):
    frames = film(lambda t: scene(("collins", 60 + 110 * t, 150 + 20 * np.sin(3 * t), 50 + 8 * t)), times)
    assert all(faces.ids.tolist() == [1] and iou(faces.boxes, boxes) > 0.65 for faces, boxes in frames)


@settings(deadline=None, derandomize=True, max_examples=30)
@given(
    x=st.floats(50, 430),
    y=st.floats(60, 260),
    width=st.floats(22, 110),
    frame=st.integers(8, 14),
    rate=st.sampled_from([15, 30]),
    pan=st.sampled_from([0, 300]),
)
def test_a_new_face_is_reported_within_a_fifth_of_a_second(x, y, width, frame, rate, pan):
    def script(time):
        people = [("collins", x, y, width)] * (round(time * rate) >= frame)
        return scene(*people, wall=GRAVEL[:, round(pan * time) :][:, :480])

    frames = film(script, np.arange(frame + rate // 5 + 1) / rate)
    assert not any(len(faces) for faces, _ in frames[:frame])
    assert frames[-1][0].ids.tolist() == [1]


def test_a_face_that_the_change_test_misses_is_found_by_the_sweep():
    def script(time):
        """Only every sixteenth row is watched for change, and those rows show the person from the start."""
        image, boxes = scene(("collins", 240, 160, 60))
        if time < 0.5:
            image[np.arange(320) % 16 != 8] = 90
        return image, boxes

    assert film(script, seconds(0.5 + TRACKER.config.tracking.sweep_every + 0.3))[-1][0].ids.tolist() == [1]


def test_a_face_that_has_gone_is_not_reported():
    frames = film(lambda t: scene(*[("hopper", 240, 150, 70)] * (t < 0.5)), seconds(1))
    assert [len(faces) for faces, _ in frames] == [1] * 15 + [0] * 15


def test_people_who_walk_in_and_out_are_numbered_in_turn():
    def script(time):
        return scene(("hopper", -80 + 320 * time, 100, 50), ("collins", 560 - 320 * (time - 2), 200, 50))

    frames = film(script, seconds(4.2))
    assert (ids_on(frames[15:45], 0), ids_on(frames[75:105], 1)) == ({1}, {2})
    assert {face.id for faces, _ in frames for face in faces} == {1, 2}
    assert len(frames[-1][0]) == 0


@pytest.mark.parametrize(("hidden_for", "last_id"), [(0.1, 1), (2.0, 1), (3.5, 2)])
@pytest.mark.parametrize("rate", [5, 30])
def test_a_hidden_face_keeps_its_id_for_two_seconds(hidden_for, last_id, rate):
    def script(time):
        image, boxes = scene(("collins", 200 + 12 * time, 150, 60))
        if 0.6 <= time < 0.6 + hidden_for:
            image[70:240, 140:320] = (60, 90, 70)
        return image, boxes

    frames = film(script, seconds(hidden_for + 1.2, rate))
    assert len(frames[round(0.6 * rate)][0]) == 0
    assert frames[-1][0].ids.tolist() == [last_id]


@pytest.mark.parametrize(("speed", "rate"), [(60, 30), (200, 30), (100, 8)])
@pytest.mark.parametrize("names", [("hopper", "collins"), ("collins", "hopper")])
def test_two_faces_that_cross_keep_their_ids(speed, rate, names):
    def script(time):
        return scene((names[0], 120 + speed * time, 150, 54), (names[1], 360 - speed * time, 156, 60))

    frames = film(script, seconds(240 / speed, rate))
    apart = [(faces, boxes) for faces, boxes in frames if iou(*boxes) == 0]
    assert len(frames[-1][0]) == 2
    assert sorted([*ids_on(apart, 0), *ids_on(apart, 1)]) == [1, 2]


@pytest.mark.parametrize("new_wall", [GRAVEL[:, :480] // 4, None], ids=["whole frame", "one tile of a call"])
def test_a_cut_does_not_hand_an_id_to_whoever_takes_the_place(new_wall):
    def script(time):
        return scene(("hopper", 240, 150, 70)) if time < 0.5 else scene(("collins", 240, 150, 70), wall=new_wall)

    frames = film(script, seconds(1))
    assert (ids_on(frames[:15], 0), ids_on(frames[15:], 0)) == ({1}, {2})


def test_a_cut_is_searched_in_full_and_a_pan_is_not_a_cut():
    TRACKER.reset()
    for time in seconds(1):
        TRACKER.update(GRAVEL[:, round(900 * time) :][:, :480], time)
        assert not TRACKER.cut
    assert len(TRACKER.update(scene(("collins", 60, 60, 24), wall=GRAVEL[:, :480] // 4)[0], 1.0)) == 1
    assert TRACKER.cut


def all_ids(frames):
    return {face.id for faces, _ in frames for face in faces}


def lit(image, gain, offset):
    return cv2.convertScaleAbs(image, alpha=gain, beta=offset)


@pytest.mark.parametrize(("gain", "offset"), [(0, 0), (0, 255), (2.2, 30), (1, 120), (0.25, 0)])
@pytest.mark.parametrize("length", [1, 4, 30])
def test_a_flash_a_black_frame_or_a_new_exposure_changes_no_id(gain, offset, length):
    def script(time):
        image, boxes = scene(("hopper", 130 + 20 * time, 140, 60), ("collins", 350, 160, 50))
        return lit(image, gain, offset) if 10 <= round(time * 30) < 10 + length else image, boxes

    frames = film(script, np.arange(length + 18) / 30)
    assert all_ids(frames) == {1, 2} and len(frames[-1][0]) == 2


def test_a_call_that_lays_out_its_tiles_anew_keeps_its_ids():
    def script(time):
        if time < 0.3:
            return scene(("hopper", 120, 140, 80), ("collins", 360, 140, 80), wall=np.full((320, 480, 3), 30, np.uint8))
        people = ("hopper", 360, 80, 50), ("collins", 120, 220, 50), ("cameraman", 120, 60, 30)
        return scene(*people, wall=np.full((320, 480, 3), 30, np.uint8))

    frames = film(script, seconds(0.7))
    assert sorted([*ids_on(frames, 0), *ids_on(frames, 1)]) == [1, 2]
    assert ids_on(frames[-1:], 0) and ids_on(frames[-1:], 1)


def dissolve(time, walls):
    first, boxes = scene(("hopper", 240, 150, 80), wall=walls[0])
    share = np.clip((time - 1) / 0.6, 0, 1)
    return cv2.addWeighted(first, 1 - share, scene(("collins", 240, 150, 80), wall=walls[1])[0], share, 0), boxes


def test_no_track_runs_through_a_dissolve():
    frames = film(lambda time: dissolve(time, (None, COFFEE)), seconds(2))
    assert all_ids(frames[:30]) == {1} and len(frames[-1][0]) == 1 and 1 not in all_ids(frames[50:])


@pytest.mark.parametrize(("gain", "offset"), [(0.3, 150), (0.15, 0)], ids=["hazy", "dark"])
def test_a_newcomer_is_found_as_soon_in_poor_contrast(gain, offset):
    frames = film(
        lambda t: (lit(scene(*[("collins", 240, 150, 60)] * (t > 0.5))[0], gain, offset), None), seconds(0.75)
    )
    assert frames[-1][0].ids.tolist() == [1]


@pytest.mark.parametrize("start", [0, 255])
@pytest.mark.parametrize("length", [0.5, 3])
def test_after_a_fade_in_all_that_the_detector_finds_is_found(start, length):
    image = scene(*[(("hopper", "collins")[n % 2], 40 + 65 * n, 60 + 30 * n, 14 + 2 * n) for n in range(7)])[0]

    def script(time):
        share = min(time / length, 1)
        return lit(image, share, start * (1 - share)), None

    found, expected = film(script, seconds(length + 1))[-1][0], Detector(min_score=0.7).detect(image)
    assert len(expected) >= 4 and iou(expected.boxes, found.boxes).max(axis=1).min() > 0.4


def test_where_faces_keep_turning_up_they_are_found_sooner():
    def script(time):
        turn = round(time * 30) // 4
        return scene((("hopper", "collins")[turn % 2], 60 + 120 * (turn % 4), 150, 40))

    assert np.mean([len(faces) > 0 for faces, _ in film(script, seconds(3))[45:]]) > 0.9


def test_an_unchanged_frame_need_not_be_searched_again():
    tracker = Tracker(config={"tracking": {"find_within": 0, "skip_unchanged": True}})
    film(lambda _: scene(), seconds(0.2), tracker)
    assert len(tracker.survivors) == 0
    assert len(tracker.update(scene(("collins", 240, 150, 40))[0], 0.2)) == 1


@pytest.mark.parametrize("unit", [1e3, 1e9])
def test_times_in_smaller_units_change_no_id(unit):
    def script(time):
        return scene(*[("collins", 100 + 150 * time / unit, 150, 60)] * (not 0.4 < time / unit < 0.8))

    frames = film(script, np.multiply(seconds(1.2), unit))
    assert all_ids(frames) == {1} and len(frames[-1][0]) == 1


def test_people_keep_their_numbers_through_cuts():
    def script(time):
        name, x, wall = [("hopper", 150, None), ("collins", 240, COFFEE), ("hopper", 330, GRAVEL[:, :480])][int(time)]
        return scene((name, x, 150, 70), wall=wall)

    tracker = Tracker(people=True)
    last = [faces[0] for faces, _ in film(script, seconds(3, 10), tracker)[9::10]]
    assert [face.person for face in last] == [1, 2, 1]
    assert [tracker.regroup().people[face.id] for face in last] == [1, 2, 1]
    assert tracker.find_person(Detector(embed=True).detect(scene(("collins", 200, 160, 90))[0]).embeddings[0]) == 2


@pytest.mark.parametrize("identify_every", [0, 3])
def test_a_dissolve_in_one_part_of_the_frame_ends_the_track_and_is_never_sure(identify_every):
    tracker = Tracker(people=True, config={"tracking": {"identify_every": identify_every}})
    frames = film(lambda time: dissolve(time, (None, None)), seconds(3.2), tracker)
    first, last, grouping = frames[0][0][0], frames[-1][0][0], tracker.regroup()
    assert first.person != last.person and grouping.people[first.id] != grouping.people[last.id]
    assert not any(grouping.is_sure(face.id, number) for number in range(35, 44) for face in frames[number][0])
    assert grouping.is_sure(first.id, 0)


def test_few_frames_are_embedded(monkeypatch):
    tracker, counts = Tracker(people=True), []
    embed = Embedder.__call__
    monkeypatch.setattr(Embedder, "__call__", lambda *given: counts.append(len(given[-1])) or embed(*given))
    film(lambda t: scene(("collins", 200 + 10 * t, 150, 60)), seconds(5), tracker)
    assert 2 <= sum(counts) <= 6


def test_people_are_told_apart_only_when_asked():
    assert film(lambda _: scene(("collins", 240, 150, 60)), [0])[0][0].people is None
    with pytest.raises(ConfigError, match="people=True"):
        TRACKER.regroup()


def test_a_change_of_frame_size_changes_no_id():
    def script(time):
        image, boxes = scene(("hopper", 130, 140, 60), ("collins", 350, 160, 50))
        scale = (1, 2, 0.75)[int(time * 3)]
        return cv2.resize(image, None, fx=scale, fy=scale), boxes * scale

    frames = film(script, seconds(1))
    assert all(len(faces) == 2 and iou(faces.boxes, boxes).max(axis=1).min() > 0.65 for faces, boxes in frames)
    assert sorted([*ids_on(frames, 0), *ids_on(frames, 1)]) == [1, 2]


def test_a_still_box_shakes_far_less_than_the_detections():
    image = scene(("collins", 240, 150, 60))[0]
    noisy = np.clip(image + np.random.default_rng(0).normal(0, 6, (40, *image.shape)), 0, 255).astype(np.uint8)
    detector = Detector()
    tracked = [faces.boxes for faces, _ in film(lambda t: (noisy[round(t * 30)], None), seconds(40 / 30))]
    shakes = [
        np.abs(np.diff(boxes[10:], axis=0)).mean() for boxes in (tracked, [detector.detect(i).boxes for i in noisy])
    ]
    assert shakes[0] < shakes[1] / 3


@pytest.mark.parametrize("speed", [60, 300])
def test_a_moving_box_trails_by_under_a_frame(speed):
    def offset(speed):
        frames = film(lambda t: scene(("collins", 80 + speed * t, 150, 60)), seconds(1))[10:]
        return np.mean([(boxes - faces.boxes)[0, ::2].mean() for faces, boxes in frames])

    assert abs(offset(speed) - offset(0)) < speed / 30


def test_trackers_share_nothing_and_reset_starts_afresh():
    def script(time):
        return scene(("hopper", 130 + 50 * time, 140, 60), *[("collins", 350, 160, 40)] * (time > 0.2))

    for runs in zip(*(film(script, seconds(0.7), tracker) for tracker in (TRACKER, TRACKER, Tracker())), strict=True):
        assert len({(faces.ids.tobytes(), faces.boxes.tobytes()) for faces, _ in runs}) == 1


def test_faces_long_gone_leave_nothing_behind():
    film(lambda t: scene(*[("collins", 60 + 90 * (t // 4), 150, 40)] * (t % 4 < 0.5)), seconds(15.9, 10))
    assert (TRACKER._last_id, len(TRACKER._tracks)) == (4, 0)


@pytest.mark.parametrize("times", [[0, 0, 0, 0], [5, 5.1, 0, 0.1], [1.7e9, 1.7e9 + 0.03, 1e15]])
def test_an_odd_clock_loses_no_face(times):
    assert all(len(faces) == 1 for faces, _ in film(lambda _: scene(("collins", 240, 150, 60)), times))


@pytest.mark.parametrize("time", [float("nan"), float("inf"), None, "1"])
def test_a_time_that_is_no_number_is_refused(time):
    with pytest.raises(TimestampError, match="seconds"):
        TRACKER.update(scene()[0], time)


def test_a_module_that_cannot_follow_is_refused_at_once():
    with pytest.raises(ConfigError, match="cannot follow"):
        Tracker(config={"tracking": {"modules": ["context"]}})


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (2, 700), (700, 2), (33, 35)])
def test_tiny_frames_are_empty(shape):
    noise = np.random.default_rng(0).integers(0, 256, (5, *shape), dtype=np.uint8)
    assert not any(len(faces) for faces, _ in film(lambda t: (noise[round(t * 30)], None), seconds(5 / 30)))
