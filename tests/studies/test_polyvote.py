import dataclasses
from importlib import resources

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve import Detector, Tracker
from facesieve.configs.schema import Stage
from facesieve.detector.cascade.candidates import COLUMNS, HEIGHT, LOGIT, X, Y
from facesieve.detector.cascade.crops import cut_crops, make_cropper
from facesieve.detector.cascade.mipmap import Mipmap
from facesieve.detector.cascade.modules import Scene, build_module
from facesieve.detector.cascade.modules.polyvote import INPUT_UNIT, Voters, safe_log, vote
from facesieve.detector.cascade.thresholds import PASS_ALL
from facesieve.detector.frames import as_frame
from facesieve.detector.simd import LANES, WORD
from facesieve.errors import ConfigError, ModelError
from facesieve.models import load_model, save_model
from facesieve.models.datasets.coco import read_coco
from facesieve.models.training.calibration import calibrate
from facesieve.models.training.pages import build_pages
from facesieve.models.training.polynomial import Classifier
from facesieve.models.training.polyvote import fit_polyvote
from facesieve.models.training.recipe import load_recipe

from ..portraits import iou, scene

CONFIG = resources.files("facesieve.configs") / "polyvote.yaml"
RECIPE = load_recipe({"steps": {"polyvote": {"voters": 9, "monomials": 24, "examples": 1000}}})


@pytest.fixture(scope="module")
def pages(folder, tmp_path_factory):
    return build_pages(read_coco(folder), tmp_path_factory.mktemp("work") / "training", np.random.default_rng(0))


def fit(pages):
    return fit_polyvote(pages, load_model(), RECIPE, "polyvote", RECIPE.steps["polyvote"])


@pytest.fixture(scope="module")
def weights(pages):
    return calibrate(pages, {**load_model(), "polyvote": fit(pages)}, RECIPE, "polyvote")[0]


def decisions(voters, inputs):
    return np.array([Classifier(*rule)(inputs[:, part]) for part, *rule in zip(*voters, strict=True)]).T


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 9), st.sampled_from([0.1, 1, 100]))
def test_the_kernel_votes_as_numpy_does(seed, count, size, spread):
    rng = np.random.default_rng(seed)
    shapes = (count, 5, size), (count, 5), count
    exponents, weights, biases = (rng.standard_normal(shape, np.float32) for shape in shapes)
    voters = Voters(rng.integers(20, size=(count, size), dtype=np.uint32), exponents * spread, weights, biases)
    inputs, votes = rng.integers(-9, 128, (LANES, 20)).clip(0) * INPUT_UNIT, np.empty((LANES, count), np.uint8)
    vote(voters, safe_log(inputs).T.astype(np.float32, "C"), votes)
    expected = decisions(voters, inputs)
    rounding = 1e-3 * decisions(voters._replace(weights=abs(weights), biases=abs(biases)), inputs)
    assert ((votes == (expected > 0)) | (abs(expected) < rounding)).all()


@pytest.mark.parametrize("count", [0, 1, 37])
def test_the_logit_counts_the_votes_and_the_box_stays(weights, count):
    frame = as_frame(scene(("collins", 240, 160, 120))[0])
    candidates = np.zeros((count, COLUMNS), np.float32)
    candidates[:, X : HEIGHT + 1] = np.random.default_rng(0).uniform((0, 0, 36, 36), (480, 320, 150, 150), (count, 4))
    cropper = make_cropper(weights.settings, mirror=False)
    crops = np.empty((count + 1, cropper.side**2 * WORD), np.uint8)
    cut_crops(Mipmap(frame), cropper, candidates, crops.ravel())
    ayes = (decisions(Voters(**weights.arrays), crops[:count] * INPUT_UNIT) > 0).sum(axis=1)

    judged = build_module(weights, Stage(passes=1)).judge(Scene(Mipmap(frame), None), candidates, PASS_ALL)

    (tally,) = weights.layers
    assert tally.scale[LOGIT] > 0
    np.testing.assert_allclose(judged[:, LOGIT], tally.scale[LOGIT] * ayes + tally.bias[LOGIT], atol=1e-4)
    np.testing.assert_array_equal(judged[:, X : Y + 1], candidates[:, X : Y + 1])


def test_fitting_is_seeded(pages, weights):
    for name, array in fit(pages).arrays.items():
        np.testing.assert_array_equal(array, weights.arrays[name])


def test_the_overlay_finds_faces_with_a_freshly_fitted_vote(weights, tmp_path):
    save_model({**load_model(), "polyvote": weights}, tmp_path / "model.npz")
    image, boxes = scene(("collins", 120, 150, 60), ("hopper", 340, 160, 80))
    arguments = {"config": CONFIG, "model": tmp_path / "model.npz"}
    assert "polyvote" in dict(Detector(**arguments).cascade.modules)
    for faces in (Detector(**arguments).detect(image), Tracker(**arguments).update(image, 0)):
        assert len(faces) == 2 and iou(boxes, faces.boxes).max(axis=1).min() > 0.5


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("parts", lambda parts: parts + 10_000),
        ("parts", lambda parts: -1 - parts),
        ("weights", lambda weights: weights[:, 1:]),
        ("exponents", lambda exponents: exponents[0]),
        ("biases", lambda biases: biases[1:]),
    ],
)
def test_damaged_voters_are_refused(weights, name, damage):
    arrays = {**weights.arrays, name: damage(weights.arrays[name])}
    with pytest.raises(ModelError, match="damaged"):
        build_module(dataclasses.replace(weights, arrays=arrays), Stage(passes=1))


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ({"polyvote": {"voters": 4}}, "steps.polyvote: voters must be odd"),
        ({"polyvote": {"patch": 99}}, "patch must fit"),
        ({"polyvote": {"layers": []}}, "unknown key 'layers'; choose from kind, after, crop, voters"),
        ({"screen": {"voters": 3}}, "steps.screen: unknown key 'voters'; choose from layers, examples"),
        ({"screen": 3}, "a step holds"),
    ],
)
def test_a_bad_step_is_explained_in_terms_of_its_kind(steps, complaint):
    with pytest.raises(ConfigError, match=complaint):
        load_recipe({"steps": steps})
