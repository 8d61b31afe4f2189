import json
import pickle
from dataclasses import fields, replace

import numpy as np
import pytest

from facesieve import Face, Faces

SHAPES = {"boxes": (4,), "scores": (), "landmarks": (5, 2), "angles": (), "poses": (3,), "embeddings": (8,)}
NAMES = [field.name for field in fields(Faces)]


def some_faces(count, seed=0):
    random = np.random.default_rng(seed)
    arrays = {name: random.random((count, *shape), np.float32) for name, shape in SHAPES.items()}
    return Faces(**arrays, ids=np.arange(count) + 1, people=random.integers(0, 3, count))


def one_face(**more):
    boxes, landmarks = np.float32([[1.04, 2, 30.26, 40]]), np.full((1, 5, 2), 7.77, np.float32)
    return Faces(boxes, np.float32([0.98765]), landmarks, **{name: np.array([value]) for name, value in more.items()})


@pytest.mark.parametrize("seed", range(8))
def test_choosing_faces_chooses_from_every_array(seed):
    random, faces = np.random.default_rng(seed), some_faces(seed, seed)
    mask, order = faces.scores > 0.5, random.permutation(seed)
    for index in (slice(1), slice(None, None, -2), mask, mask.tolist(), order, order[:1], order.tolist(), []):
        chosen = faces[index]
        for name in NAMES:
            np.testing.assert_array_equal(getattr(chosen, name), getattr(faces, name)[index])
            assert not getattr(chosen, name).flags.writeable


def test_a_face_has_its_row_of_every_array():
    faces = some_faces(3)
    singulars = ["box", "score", "landmarks", "id", "angle", "pose", "embedding", "person"]
    for singular, plural in zip(singulars, NAMES, strict=True):
        np.testing.assert_array_equal(getattr(faces[faces.ids.argmax()], singular), getattr(faces, plural)[2])
    assert list(faces) == [faces[0], faces[1], faces[-1]] != [faces[0]] * 3


def test_a_face_unpacks_into_four_plain_values():
    box, score, landmarks, face_id = some_faces(1)[0]
    assert (box.shape, type(score), landmarks.shape, type(face_id)) == ((4,), float, (5, 2), int)


def test_absent_arrays_stay_absent():
    assert one_face()[:1].ids is None and one_face()[0].embedding is None and isinstance(one_face()[0], Face)


@pytest.mark.parametrize("name", NAMES)
def test_faces_are_equal_only_if_every_array_is(name):
    faces = some_faces(3)
    assert faces == some_faces(3) != faces[:2]
    assert faces != replace(faces, **{name: getattr(faces, name) + 1})
    assert faces != replace(faces, **{name: None})
    assert faces != "faces"


def test_a_pickled_copy_is_equal_and_read_only():
    copy = pickle.loads(pickle.dumps(some_faces(2)))
    assert copy == some_faces(2) and not copy.boxes.flags.writeable


def test_dicts_hold_what_a_track_file_does():
    plain = {"box": [1.0, 2.0, 30.3, 40.0], "score": 0.988, "landmarks": [[7.8, 7.8]] * 5}
    assert one_face().to_dicts() == [plain]
    full = one_face(ids=4, angles=3.0, poses=[1.26, 0, -3], embeddings=[1.0], people=0)
    assert json.dumps(full.to_dicts()) == json.dumps([{"id": 4, **plain, "person": 0, "pose": [1.3, 0.0, -3.0]}])


def test_printing():
    assert str(one_face(ids=4)) == "Faces([\n    Face(id=4, box=[1.0, 2.0, 30.3, 40.0], score=0.988),\n])"
    assert str(some_faces(0)) == "Faces([])"
    assert str(some_faces(25)).endswith("... and 5 more\n])")


@pytest.mark.parametrize(
    ("index", "error", "message"),
    [
        (2, IndexError, "no face 2 among 2"),
        (-3, IndexError, "no face -3 among 2"),
        ([True], IndexError, "1 values for 2 faces"),
        *((wrong, TypeError, "boolean mask") for wrong in ("box", 0.5, None, (0, 1), [[0]], [0.5])),
    ],
)
def test_a_wrong_index_is_explained(index, error, message):
    with pytest.raises(error, match=message):
        some_faces(2)[index]
