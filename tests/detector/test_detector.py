import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from facesieve import ConfigError, Detector, ImageError
from facesieve.configs import PRESETS

from ..portraits import iou, portrait, scene

PAIR, PAIR_BOXES = scene(("hopper", 130, 140, 80), ("collins", 350, 160, 50))


def assert_finds(faces, boxes, overlap=0.6):
    assert len(faces) == len(boxes)
    assert (iou(boxes, faces.boxes).max(axis=1) > overlap).all()


def assert_same(first, second):
    for name in ("boxes", "scores", "landmarks"):
        assert np.array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_finds_both_people(preset):
    assert_finds(Detector(preset).detect(PAIR), PAIR_BOXES, 0.7)


@pytest.mark.parametrize("name", ["hopper", "collins"])
def test_landmarks_lie_on_the_features(detector, name):
    pixels, box, landmarks = portrait(name)
    (face,) = detector.detect(pixels)
    assert np.linalg.norm(face.landmarks - landmarks, axis=1).mean() < 0.06 * (box[2] - box[0])


@settings(deadline=None, derandomize=True, max_examples=40)
@given(x=st.floats(120, 360), y=st.floats(130, 190), width=st.floats(20, 200), tilt=st.floats(-30, 30))
def test_a_face_is_found_at_any_place_size_and_tilt(detector, x, y, width, tilt):
    image, boxes = scene(("collins", x, y, width, tilt))
    assert_finds(detector.detect(image), boxes)


@pytest.mark.parametrize(("x", "y"), [(16, 160), (464, 160), (240, 20), (240, 298)])
def test_a_face_cut_by_the_edge_is_found_and_clipped(detector, x, y):
    image, boxes = scene(("collins", x, y, 80))
    faces = detector.detect(image)
    assert_finds(faces, boxes)
    assert (faces.boxes >= 0).all() and (faces.boxes <= (480, 320, 480, 320)).all()


def test_a_face_that_fills_the_frame_is_found(detector):
    image, boxes = scene(("collins", 200, 240, 400), size=(400, 480))
    assert_finds(detector.detect(image), boxes)


def test_dark_noisy_and_grey_pictures_keep_their_faces(detector):
    dark = np.clip(PAIR / 4 + np.random.default_rng(0).normal(0, 2, PAIR.shape), 0, 255).astype(np.uint8)
    for image in (dark, cv2.cvtColor(PAIR, cv2.COLOR_BGR2GRAY)):
        assert_finds(detector.detect(image), PAIR_BOXES)


def test_a_crowd_is_not_capped(detector):
    cell = scene(("collins", 24, 30, 26), size=(48, 60))[0]
    assert len(detector.detect(np.tile(cell, (20, 30, 1)))) == 600


@pytest.mark.parametrize("name", ["brick", "coffee", "page", "rocket", "checkerboard"])
def test_pictures_of_things_have_no_faces(detector, name):
    image = getattr(data, name)()
    assert len(detector.detect(image[..., ::-1] if image.ndim == 3 else image)) == 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2), (17, 17), (21, 400)])
def test_tiny_images_give_empty_arrays(detector, shape):
    faces = detector.detect(np.zeros(shape, np.uint8))
    assert (faces.boxes.shape, faces.scores.shape, faces.landmarks.shape, faces.ids) == ((0, 4), (0,), (0, 5, 2), None)


def test_every_layout_of_one_picture_gives_the_same_faces(detector):
    frozen = PAIR.copy()
    frozen.setflags(write=False)
    inset = np.pad(PAIR, ((3, 3), (5, 5), (0, 0)))[3:-3, 5:-5]
    upside_down, from_rgb = PAIR[::-1].copy()[::-1], PAIR[..., ::-1].copy()[..., ::-1]
    with_alpha = cv2.cvtColor(PAIR, cv2.COLOR_BGR2BGRA)
    for image in (frozen, inset, upside_down, from_rgb, np.asfortranarray(PAIR), with_alpha):
        assert_same(detector.detect(image), detector.detect(PAIR))
    assert PAIR.flags.writeable


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "NumPy array"),
        (PAIR / 255, "uint8"),
        (PAIR[:0], "shape"),
        (PAIR[..., :2], "shape"),
        (PAIR[None], "shape"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "256 megapixels"),
    ],
)
def test_a_wrong_array_is_refused_with_its_cause(detector, image, cause):
    with pytest.raises(ImageError, match=cause):
        detector.detect(image)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threads": 0}, "threads"),
        ({"min_face": 2}, "min_face"),
        ({"config": {"stages": {"screen": {"network": "absent"}}}}, "no network called 'absent'"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(ConfigError, match=cause):
        Detector(**options)


def test_min_score_only_filters():
    image = cv2.blur(scene(*(("collins", 40 + 66 * n, 160, 20 + 2 * n) for n in range(7)))[0], (7, 7))
    loose = Detector(min_score=0).detect(image)
    middle = float(loose.scores[1:3].mean())
    assert np.array_equal(Detector(min_score=middle).detect(image).boxes, loose.boxes[:2])


@pytest.mark.parametrize("degrees", [90, 180, -90, 50, -140])
def test_any_angle_finds_a_turned_face_and_its_roll(degrees):
    (upright,) = Detector().detect(scene(("collins", 240, 160, 70))[0])
    (face,) = Detector(any_angle=True).detect(scene(("collins", 240, 160, 70, -degrees))[0])
    assert abs((face.angle - upright.angle - degrees + 180) % 360 - 180) < 12
    before, after = ((each.landmarks - (240, 160)) @ (1, 1j) for each in (upright, face))
    assert abs(before * np.exp(1j * np.radians(degrees)) - after).mean() < 7


def test_a_module_of_ones_own_keeps_or_rescores_the_candidates(detector):
    def on_the_left(image, faces):
        return faces.boxes[:, 2] < image.shape[1] / 2

    stages = list(detector.config.modules)
    assert_same(Detector(modules=[*stages[:2], on_the_left, *stages[2:]]).detect(PAIR), left_of(detector.detect(PAIR)))
    halved = Detector(modules=[*stages, lambda _, faces: faces.scores / 2], min_score=0.3).detect(PAIR)
    assert halved.scores == pytest.approx(detector.detect(PAIR).scores / 2, abs=1e-4)


def left_of(faces):
    return faces[faces.boxes[:, 2] < 240]


@pytest.mark.parametrize(
    ("modules", "cause"),
    [
        (["context", lambda *_: None], "for each of the faces"),
        (["context", lambda _, faces: faces.scores + 1], "from 0 to 1"),
        (["context", "absent"], "unknown module 'absent'"),
        (["context", 3], "names of stages and of functions"),
        ("context", "names of stages and of functions"),
    ],
)
def test_a_wrong_module_is_named(modules, cause):
    with pytest.raises(ConfigError, match=cause):
        Detector(modules=modules).detect(PAIR)


def test_a_small_face_alone_in_a_large_frame_scores_less_than_in_a_crowd():
    def first_logit(count, penalty):
        image = scene(*(("collins", 60 + 70 * n, 80, 22) for n in range(count)), size=(2400, 1600))[0]
        faces = Detector(min_score=0.01, config={"lone_penalty": penalty}).detect(image)
        score = float(faces.scores[iou(faces.boxes, (49, 66, 71, 94)).argmax()])
        return np.log(score / (1 - score))

    assert first_logit(1, 1) < first_logit(1, 0) - 0.8
    assert first_logit(8, 1) == first_logit(8, 0)


def test_a_model_is_packed_once():
    first, second = (dict(Detector(preset).cascade.modules)["verifier"] for preset in ("fast", "accurate"))
    assert first._network is second._network


def test_min_face_sets_the_smallest_face():
    image, boxes = scene(("hopper", 130, 140, 100), ("collins", 350, 160, 13))
    assert_finds(Detector(min_face=12).detect(image), boxes, 0.5)
    assert_finds(Detector(min_face=60).detect(image), boxes[:1])


def test_results_cannot_be_changed(detector):
    faces = detector.detect(PAIR)
    with pytest.raises(ValueError, match="read-only"):
        faces.boxes[0, 0] = 0
    with pytest.raises(AttributeError):
        faces.scores = None


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_any_number_of_threads_gives_the_same_faces(detector, threads):
    image = np.tile(PAIR, (2, 2, 1))
    assert_same(Detector(threads=threads).detect(image), detector.detect(image))


def test_one_detector_serves_many_threads():
    detector, images = Detector(threads=2), [np.roll(PAIR, 7 * n, axis=1) for n in range(24)]
    with ThreadPoolExecutor(4) as pool:
        for faces, image in zip(pool.map(detector.detect, images), images, strict=True):
            assert_same(faces, detector.detect(image))


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_detector_works_after_a_fork():
    detector, context = Detector(threads=2), multiprocessing.get_context("fork")
    expected, results = detector.detect(PAIR), context.Queue()
    context.Process(target=lambda: results.put(detector.detect(PAIR).boxes), daemon=True).start()
    assert np.array_equal(results.get(timeout=60), expected.boxes)


def test_detecting_imports_nothing_for_training_or_media():
    program = (
        "import sys, numpy, facesieve; facesieve.Detector().detect(numpy.zeros((40, 40), 'u1'));"
        "print(sorted({'torch', 'av', 'sklearn', 'matplotlib'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
