import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from facesieve import ConfigError, Detector
from facesieve.app.cli import main
from facesieve.configs.schema import Stage
from facesieve.detector.cascade.candidates import COLUMNS, HEIGHT, LANDMARKS, LOGIT, X
from facesieve.detector.cascade.crops import crop_pattern
from facesieve.detector.cascade.modules import build_module
from facesieve.detector.cascade.thresholds import PASS_ALL
from facesieve.detector.frames import as_frame
from facesieve.detector.nn.network import forward, pack_network
from facesieve.models import load_model
from facesieve.models.datasets.coco import read_coco
from facesieve.models.training import augment
from facesieve.models.training.examples import BACKGROUND, labelled_faces
from facesieve.models.training.matching import UNDECIDED, identify
from facesieve.models.training.mining import cascade_before
from facesieve.models.training.pages import Pages, build_pages
from facesieve.models.training.recipe import load_recipe

from ..portraits import iou, scene, write_coco

torch = pytest.importorskip("torch", reason="training needs the train extra")

from facesieve.models.training.fitting import Fitting  # noqa: E402

ALL = np.float32([[0, -1e9]])
SHORT = {"rounds": 2, "batch": 64, "tuning": 0.5}
TINY = {
    "steps": {
        "context": SHORT | {"examples": 20_000},
        "screen": SHORT | {"examples": 10_000},
        "verifier": SHORT | {"examples": 8_000},
        "arbiter": SHORT | {"examples": 128, "tuning": 0},
        "polyvote": {"voters": 3, "examples": 300},
    }
}


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("data"), 64)


@pytest.fixture(scope="module")
def pages(folder, tmp_path_factory):
    return build_pages(read_coco(folder), tmp_path_factory.mktemp("work") / "pages", np.random.default_rng(0))


def one_face(box, landmarks=None, pixels=None, ignored=()):
    ones, ignored = np.ones(1, np.float32), np.float32(ignored).reshape(-1, 4)
    return Pages(pixels, np.float32([box]), landmarks, ones, ones, np.zeros(1, int), ignored, np.zeros(len(ignored)))


def train(*arguments):
    return CliRunner().invoke(main, ["train", *map(str, arguments)], catch_exceptions=False)


def test_labels_stay_on_their_faces_when_images_are_packed(pages):
    detector = Detector()
    near = pages.boxes[:, 2] - pages.boxes[:, 0] > 20
    assert near.sum() == 64 < len(near)  # some are shown from afar too
    for page, pixels in enumerate(pages.pixels):
        assert (
            iou(pages.boxes[near & (pages.face_page == page)], detector.detect(pixels).boxes).max(axis=1) > 0.6
        ).all()


def test_targets_follow_the_tilt_shift_and_mirroring_of_their_crops():
    pixels = np.zeros((1, 1024, 1024, 3), np.uint8)
    marks = np.float32([[[480, 480], [524, 480], [502, 505], [485, 530], [519, 530]]])
    cv2.circle(pixels[0], (480, 480), 5, (255, 255, 255), -1)
    pages = one_face([460, 445, 544, 555], marks, pixels)
    pattern = crop_pattern(48, 2.0, 0.0)
    crops, targets = augment.render(
        pages, labelled_faces(pages).repeat(200), pattern, 48, augment.Jitter(0.08, 0.09, 0.1), np.random.default_rng(0)
    )
    spots = pattern[:2, crops[..., 1].reshape(200, -1).argmax(axis=1)].T
    eyes = targets[:, LANDMARKS : LANDMARKS + 4].reshape(200, 2, 2)
    misses = np.linalg.norm(eyes - spots[:, None], axis=2)
    assert np.percentile(misses.min(axis=1), 80) < 0.06  # the rest are covered, or cut off by a pretended edge
    assert 60 < (misses[:, 1] < misses[:, 0]).sum() < 140
    assert (eyes[:, 0, 0] < eyes[:, 1, 0]).all()


def test_ignored_regions_give_neither_faces_nor_background():
    pages = one_face([0, 0, 40, 40], ignored=[[100, 0, 300, 200]])
    candidates = np.zeros((5, COLUMNS), np.float32)
    candidates[:, X : HEIGHT + 1] = [
        (22, 20, 40, 40),
        (44, 20, 40, 40),
        (20, 20, 10, 10),
        (200, 90, 20, 20),
        (400, 9, 20, 20),
    ]
    assert identify(pages, 0, candidates).tolist() == [0, UNDECIDED, BACKGROUND, UNDECIDED, BACKGROUND]


def test_the_integer_network_agrees_with_the_float_one(pages):
    fitting, rng = Fitting(pages, load_model(), load_recipe(TINY), "screen"), np.random.default_rng(0)
    fitting._mine(rng)
    fitting._descend(60, 60, rng)
    network = pack_network(fitting.export(rng)["screen"].layers, (20, 20, 4), batch=64)
    crops, outputs = fitting._render(rng.choice(fitting.examples, 64), rng)[0], np.zeros((64, 32), np.float32)
    expected = fitting.learner.eval().stack(fitting.learner._inputs(crops)).detach().numpy()
    forward(network, crops.ravel(), 64, outputs)
    assert np.abs(outputs[:, LOGIT] - expected[:, LOGIT]).mean() < 0.03 * expected[:, LOGIT].std()
    assert np.abs(outputs[:, X:COLUMNS] - expected[:, X:]).max() < 0.02


def test_a_resumed_run_ends_as_an_unbroken_one_does(pages, tmp_path):
    class Interrupted(Fitting):
        def _save(self, checkpoint):
            super()._save(checkpoint)
            raise KeyboardInterrupt

    def layers(kind, checkpoint, seed=0):
        recipe = load_recipe({"seed": seed, "steps": {"screen": SHORT | {"examples": 640}}})
        weights = kind(pages, load_model(), recipe, "screen").run(tmp_path / checkpoint)["screen"]
        return b"".join(layer.kernel.tobytes() + layer.bias.tobytes() for layer in weights.layers)

    with pytest.raises(KeyboardInterrupt):
        layers(Interrupted, "broken.pt")
    assert layers(Fitting, "broken.pt") == layers(Fitting, "whole.pt") != layers(Fitting, "other.pt", seed=1)


@pytest.mark.parametrize("name", ["context", "screen", "verifier"])
def test_a_tuning_starts_as_the_network_that_it_is_given(pages, name):
    model, rng = load_model(), np.random.default_rng(0)
    fitting = Fitting(pages, model, load_recipe(TINY), name, first_pass=model)
    again = model | fitting.export(rng)
    recipe, frame = load_recipe(), as_frame(scene(("collins", 200, 150, 60))[0])
    logits = []
    for each in (model, again):
        cascade = cascade_before(name, {**each, "prenetwork": replace(each["prenetwork"], calibration=ALL)}, recipe, 20)
        found = cascade.scene(frame)
        windows = cascade.propose(found)[::7]
        logits.append(build_module(each[name], Stage(passes=1)).judge(found, windows, PASS_ALL)[:, LOGIT])
    assert np.corrcoef(logits)[0, 1] > 0.9  # it is rounded again, to ranges from few examples


def test_a_model_with_other_layers_is_no_start(pages):
    recipe = load_recipe({"steps": {"screen": {"layers": [[32, 20, 1]]}}})
    with pytest.raises(ConfigError, match="no screen with the recipe's layers"):
        Fitting(pages, {}, recipe, "screen", first_pass=load_model())


def test_ignored_boxes_that_scored_well_become_doubtful_faces(folder, tmp_path):
    image = read_coco(folder)[0]
    ignored = np.float32([[0, 0, 40, 40], [50, 0, 90, 40], [100, 0, 140, 40]])
    image = replace(image, ignored=ignored, ignored_scores=np.float32([0.4, 0.25, np.nan]))
    pages = build_pages([image], tmp_path / "pages", np.random.default_rng(0))
    assert pages.certainties[:2] == pytest.approx([1, 0.65]) and len(pages.ignored) >= 2


def test_the_command_trains_a_model_that_finds_faces(folder, tmp_path):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY))
    model = tmp_path / "model.npz"
    assert train(folder, "--out", model, "--recipe", tmp_path / "tiny.yaml").exit_code == 0
    assert load_model(model).keys() == load_model().keys() - {"embedding", "pose"}
    image, boxes = scene(("collins", 200, 150, 60))
    faces = Detector(model=model, min_score=0, config={"modules": ["context", "screen", "verifier"]}).detect(image)
    assert iou(faces.boxes[0], boxes) > 0.5

    first = model.read_bytes()
    assert "--force" in train(folder, "--out", model).output
    again = train(folder, "--out", model, "--recipe", tmp_path / "tiny.yaml", "--force")
    assert "held-out faces" not in again.output and model.read_bytes() == first


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (None, "no COCO labels"),
        ({"images": [], "annotations": []}, "too few labelled faces"),
        ({"images": [{"id": 1}], "annotations": []}, "file_name"),
    ],
)
def test_unusable_data_is_named_in_one_line(tmp_path, labels, cause):
    if labels:
        (tmp_path / "labels.json").write_text(json.dumps(labels))
    result = train(tmp_path, "--out", tmp_path / "model.npz")
    assert result.exit_code == 1 and cause in result.output
    assert not (tmp_path / "model.npz").exists()


@pytest.mark.parametrize(
    ("step", "cause"),
    [({"layers": [[8, 3, 1]]}, "one position"), ({"after": "arbiter"}, "context"), ({"rate": 1}, "rate")],
)
def test_a_wrong_recipe_is_named(step, cause):
    with pytest.raises(ConfigError, match=cause):
        load_recipe({"steps": {"screen": step}})


def test_loading_a_model_imports_no_training_code():
    program = "import sys, facesieve.models; print('facesieve.models.training' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
