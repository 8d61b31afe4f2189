import cv2
import numpy as np
import pytest

from facesieve import ConfigError, Detector, ModelError, Tracker
from facesieve.detector.descriptors import Embedder, PoseEstimator, wrapped
from facesieve.detector.frames import as_frame
from facesieve.detector.nn.model_file import load_model, save_model

from ..portraits import portrait, scene

PAIR = ("hopper", 130, 160, 80), ("collins", 350, 160, 70)


@pytest.fixture(scope="module")
def describing():
    return Detector(embed=True, pose=True)


@pytest.fixture(scope="module")
def embedder():
    return Embedder(load_model())


@pytest.fixture(scope="module")
def estimator():
    return PoseEstimator(load_model())


def turned(name, clockwise):
    pixels, _, landmarks = portrait(name)
    matrix = cv2.getRotationMatrix2D(landmarks[2], -clockwise, 1)
    matrix[:, 2] += np.subtract(300, landmarks[2])
    return as_frame(cv2.warpAffine(pixels, matrix, (600, 600))), cv2.transform(np.float32([landmarks]), matrix)


def seen_from(name, yaw, pitch):
    """The portrait, draped over a rounded head with a nose, which turns to the picture's right and then down."""
    pixels, (x1, y1, x2, y2), landmarks = portrait(name)
    width, centre = x2 - x1, np.array([x1 + x2, y1 + y2]) / 2
    y, x = np.mgrid[: pixels.shape[0], : pixels.shape[1]].astype(np.float32)
    head = 0.5 * np.exp(-((x - centre[0]) ** 2 / 0.3 + (y - centre[1]) ** 2 / 0.6) / width**2)
    nose = 0.15 * np.exp(-((x - landmarks[2][0]) ** 2 + (y - landmarks[2][1]) ** 2) / (0.14 * width) ** 2)
    shifts = np.float32((head + nose)[..., None] * width * np.sin(np.radians([yaw, pitch])))
    source = places = np.dstack([x, y])
    for _ in range(20):
        source = places - cv2.remap(shifts, source, None, cv2.INTER_LINEAR)
    moved = [[np.add((x, y), shifts[y, x]) for x, y in landmarks]]
    return as_frame(cv2.remap(pixels, source, None, cv2.INTER_LINEAR)), np.array(moved)


def test_nothing_is_described_unless_asked_for(detector):
    image, _ = scene(*PAIR)
    assert (detector.detect(image).embeddings, detector.detect(image).poses) == (None, None)
    assert Detector(pose=True).detect(image).embeddings is None
    assert Detector(embed=True).detect(image).poses is None


def test_a_person_matches_only_themselves(describing, embedder):
    small = ("hopper", 130, 160, 36, 15), ("collins", 350, 160, 140, -15)
    grey = cv2.cvtColor(scene(*small)[0], cv2.COLOR_BGR2GRAY)
    first, second = (faces[faces.boxes[:, 0].argsort()] for faces in map(describing.detect, (scene(*PAIR)[0], grey)))
    assert np.linalg.norm(first.embeddings, axis=1) == pytest.approx([1, 1], abs=1e-5)
    assert np.array_equal(first.embeddings @ second.embeddings.T > embedder.threshold(1e-3), np.eye(2))


def test_thresholds_rise_as_false_matches_get_rarer(embedder):
    thresholds = [embedder.threshold(rate) for rate in (0.1, 0.03, 1e-2, 1e-4, 1e-5)]
    assert (np.diff([0, *thresholds, 1]) > 0).all()
    with pytest.raises(ConfigError, match="should be from 1e-05"):
        embedder.threshold(1e-9)


def test_no_faces_give_empty_arrays(describing, embedder):
    faces = describing.detect(scene()[0])
    assert (faces.embeddings.shape, faces.poses.shape) == ((0, embedder.size), (0, 3))


def test_a_face_is_described_alike_alone_and_in_a_crowd(embedder, estimator):
    frame, landmarks = turned("hopper", 0)
    crowd = landmarks + np.random.default_rng(0).normal(0, 6, (19, 5, 2))
    for network in embedder, estimator:
        assert np.array_equal(network(frame, crowd), np.vstack([network(frame, face[None]) for face in crowd]))


@pytest.mark.parametrize("name", ["hopper", "collins"])
@pytest.mark.parametrize("clockwise", [25, -40, 90, 180, -135])
def test_turning_the_picture_changes_only_the_roll(embedder, estimator, name, clockwise):
    upright, other = turned(name, 0), turned(name, clockwise)
    assert wrapped(estimator(*other) - estimator(*upright) - (0, 0, clockwise))[0] == pytest.approx([0, 0, 0], abs=3)
    assert abs(estimator(*other)).max() <= 180
    assert embedder(*other)[0] @ embedder(*upright)[0] > 0.9


@pytest.mark.parametrize("name", ["hopper", "collins"])
def test_yaw_is_positive_to_the_right_and_pitch_downwards(estimator, name):
    ahead, right, left, down, up = (
        estimator(*seen_from(name, *angles))[0] for angles in ((0, 0), (25, 0), (-25, 0), (0, 25), (0, -25))
    )
    assert abs(ahead).max() < 15
    assert left[0] + 8 < ahead[0] < right[0] - 8
    assert up[1] + 5 < ahead[1] < down[1] - 5


def test_a_tracker_describes_its_faces_too(describing):
    image, _ = scene(PAIR[0])
    (tracked,), (detected,) = Tracker(embed=True, pose=True).update(image, 0), describing.detect(image)
    assert tracked.embedding @ detected.embedding > 0.9
    assert tracked.pose == pytest.approx(detected.pose, abs=4)


@pytest.mark.parametrize(("option", "stage"), [("embed", "embedding"), ("pose", "pose")])
def test_a_model_without_the_network_says_so(tmp_path, option, stage):
    save_model({name: weights for name, weights in load_model().items() if name != stage}, tmp_path / "old.npz")
    assert len(Detector(model=tmp_path / "old.npz").detect(scene(*PAIR)[0])) == 2
    for finder in Detector, Tracker:
        with pytest.raises(ModelError, match=f"no {stage} network"):
            finder(model=tmp_path / "old.npz", **{option: True})
