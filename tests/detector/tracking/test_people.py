"""Who is who, on made-up embeddings, so that no result depends on the weights."""

import itertools

import numpy as np
import pytest
from scipy.stats import norm

from facesieve.detector.tracking import people as people_module
from facesieve.detector.tracking.cuts import Transition
from facesieve.detector.tracking.grouping import Grouping
from facesieve.detector.tracking.people import People, Verdict

SIZE = 128
FACES = np.random.default_rng(0).normal(size=(400, SIZE))


def threshold(rate):
    assert 1e-5 <= rate <= 0.1
    return norm.isf(rate) / np.sqrt(SIZE)


def view(face, rng, noise=0.5):
    vector = face + noise * rng.normal(size=SIZE)
    return np.float32(vector / np.linalg.norm(vector))


def play(frames, quality=1.0, keep_history=False, transitions=None):
    """Each frame maps track IDs to faces. Returns the `People`, and the person numbers in each frame."""
    rng, people, numbers = np.random.default_rng(1), People(SIZE, threshold), []
    for number, frame in enumerate(frames):
        people.advance(1 / 30, (transitions or {}).get(number, Transition.NONE), 0.3)
        people.show(list(frame), keep_history)
        for track_id, face in frame.items():
            people.add_sample(track_id, view(face, rng), quality)
        numbers.append(people.numbers().tolist())
    return people, numbers


def regroup(people):
    return Grouping(people.history.values(), threshold)


def test_someone_who_returns_gets_their_number_back():
    people, numbers = play([{1: FACES[0]}, {2: FACES[1]}, {3: FACES[2], 4: FACES[0]}])
    assert numbers == [[1], [2], [3, 1]]
    assert regroup(people).people == {1: 1, 2: 2, 3: 3, 4: 1}
    assert [people.find(view(FACES[face], np.random.default_rng(2))) for face in (1, 9)] == [2, 0]


def test_a_twin_who_came_while_the_other_was_hidden_is_parted_from_them():
    people, numbers = play([{1: FACES[0]}, {2: FACES[0]}, {1: FACES[0], 2: FACES[0]}, {1: FACES[0]}])
    assert numbers[:3] == [[1], [1], [2, 1]] and numbers[3] == [2]
    assert regroup(people).people == {1: 1, 2: 2}


@pytest.mark.parametrize("seed", range(10))
def test_two_faces_in_one_frame_are_never_one_person(seed):
    rng = np.random.default_rng(seed)
    faces = rng.integers(3, size=12)
    frames = [{int(n) + 1: FACES[faces[n]] for n in np.flatnonzero(rng.random(12) < 0.15)} for _ in range(25)]
    people, numbers = play(frames)
    final = regroup(people).people
    assert all(len(set(row)) == len(row) for row in numbers)
    assert all(len({final[track_id] for track_id in frame}) == len(frame) for frame in frames)
    assert all(faces[a - 1] == faces[b - 1] for a, b in itertools.combinations(final, 2) if final[a] == final[b])


def test_a_poorly_seen_face_has_no_number_yet_and_is_never_sure_to_be_someone():
    people, numbers = play([{1: FACES[0]}] * 5 + [{}] * 30 + [{2: FACES[0]}] * 5, quality=0.05)
    grouping = regroup(people)
    assert numbers[4] == numbers[-1] == [0] and set(grouping.people) == {1, 2}
    assert grouping.is_sure(1, 2) != grouping.is_sure(2, 37)
    assert not grouping.surely_not(view(FACES[1], np.random.default_rng(0)))


def test_it_takes_two_samples_of_one_stranger_to_end_a_track():
    people, rng, verdicts = play([{1: FACES[0]}] * 3)[0], np.random.default_rng(3), []
    for face in (1, 0, 1, 2, 2):
        for _ in range(6):
            people.advance(1 / 30, Transition.NONE, 0)
        verdicts.append(people.judge(1, view(FACES[face], rng), 1.0).name)
    assert verdicts == ["SUSPECT", "SAME", "SUSPECT", "SUSPECT", "SOMEONE_ELSE"]
    assert people.judge(1, view(FACES[3], rng), 0.1) is Verdict.SAME


def test_a_track_that_drifts_slowly_to_someone_else_is_not_sure_there():
    shares = np.clip(np.arange(-10, 200) / 100, 0, 1)
    grouping = regroup(play([{1: FACES[0] * (1 - share) + FACES[1] * share} for share in shares])[0])
    assert grouping.is_sure(1, 5) and not any(grouping.is_sure(1, frame) for frame in range(110, 210))


@pytest.mark.parametrize("transition", [Transition.CUT, Transition.DISSOLVE, Transition.NONE])
def test_only_a_cut_leaves_the_frames_beside_a_change_of_person_sure(transition):
    grouping = regroup(play([{1: FACES[0]}] * 40 + [{2: FACES[1]}] * 40, transitions={40: transition})[0])
    sure = [grouping.is_sure(1 + frame // 40, frame) for frame in (0, 30, 39, 40, 50, 79)]
    assert sure == [True, *[transition is Transition.CUT] * 4, True]


def test_a_photograph_matches_one_person_and_rules_out_the_others():
    grouping = regroup(play([{1: FACES[0], 2: FACES[1]}, {3: FACES[2]}])[0])
    photo, stranger = (view(FACES[face], np.random.default_rng(4)) for face in (1, 7))
    assert (grouping.matching(photo, sure=True), grouping.surely_not(photo)) == ([2], [1, 3])
    assert grouping.matching(stranger) == []


@pytest.mark.parametrize("keep_history", [False, True])
def test_memory_is_bounded_unless_the_history_is_asked_for(keep_history, monkeypatch):
    monkeypatch.setattr(people_module, "_MOST_TRACKS", 20)
    frames = [{1: FACES[0], n + 1: FACES[n]} for n in range(1, 300)]
    people, numbers = play(frames, keep_history=keep_history)
    assert numbers[-1][0] == 1 and numbers[-1][1] > 290
    assert len(people._embeddings) < 50 and len(people._members) <= 22
    assert len(regroup(people).people) == (300 if keep_history else 22)


def test_a_video_with_nobody_has_no_people():
    grouping, photo = regroup(play([{}])[0]), view(FACES[0], np.random.default_rng(0))
    assert (grouping.people, grouping.matching(photo), grouping.surely_not(photo)) == ({}, [], [])
