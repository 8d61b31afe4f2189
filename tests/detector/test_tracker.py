"""Scripted lives of tracks, on real portraits."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from facesieve import ConfigError, Detector, TimestampError, Tracker

from ..portraits import iou, scene

TRACKER = Tracker()
GRAVEL = cv2.cvtColor(cv2.resize(data.gravel(), (1600, 320), interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2BGR)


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


def test_a_light_switched_on_changes_no_id():
    image, boxes = scene(("collins", 240, 150, 60))
    assert ids_on(film(lambda t: (image // 3 if t < 0.5 else image, boxes), seconds(1)), 0) == {1}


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
