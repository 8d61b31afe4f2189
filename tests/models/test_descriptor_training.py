import json
from dataclasses import replace

import numpy as np
import pytest

from facesieve import ConfigError
from facesieve.detector.alignment import as_points, fit_template
from facesieve.detector.descriptors import MIRRORED_POSE, Embedder, PoseEstimator, unit_vectors
from facesieve.detector.frames import as_frame
from facesieve.errors import DataError
from facesieve.models.datasets.coco import read_coco

from ..portraits import write_coco

torch = pytest.importorskip("torch", reason="training needs the train extra")

from facesieve.models.training.descriptors import fitting  # noqa: E402
from facesieve.models.training.descriptors.chips import NOBODY, collect_labels  # noqa: E402
from facesieve.models.training.descriptors.embedding import (  # noqa: E402
    levelled_directions,
    pair_similarities,
    within_person_whitener,
)
from facesieve.models.training.descriptors.pipeline import fittings, train_descriptors  # noqa: E402
from facesieve.models.training.descriptors.recipe import load_descriptor_recipe  # noqa: E402

SMALL = {"crop": {"side": 16}, "layers": [[32, 4, 2], [32, 7, 1]], "examples": 6400, "batch": 32, "learning_rate": 0.02}
RECIPE = load_descriptor_recipe({"pose": SMALL, "embedding": SMALL})
EMBEDDINGS, POSES = np.eye(2, 8), np.array([[0, 15, 0], [0, -15, 0]])


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """The two portraits, as 48 people of two pictures each."""
    file = write_coco(tmp_path_factory.mktemp("data"), 96) / "labels.json"
    labels = json.loads(file.read_text())
    for n, face in enumerate(labels["annotations"]):
        face |= {"embedding": EMBEDDINGS[n % 2].tolist(), "pose": POSES[n % 2].tolist(), "person": n % 48}
    file.write_text(json.dumps(labels))
    return read_coco(file)


@pytest.fixture(scope="module")
def trained(images, tmp_path_factory):
    return train_descriptors(images, tmp_path_factory.mktemp("work"), 0, 1, RECIPE)


def describe(network, images):
    return np.vstack([network(as_frame(image.read()), image.landmarks) for image in images])


def without(images, **keys):
    return [replace(image, descriptions=(image.descriptions[0]._replace(**keys),)) for image in images]


def test_the_integer_networks_give_the_labels(images, trained):
    assert describe(PoseEstimator(trained), images[:2]) == pytest.approx(POSES, abs=4)
    embeddings = describe(Embedder(trained), images[:4])
    assert np.array_equal(embeddings @ embeddings.T > 0.5, np.tile(np.eye(2), (2, 2)))


def test_a_resumed_run_ends_as_an_unbroken_one_and_the_seed_counts(images, tmp_path, monkeypatch):
    def kernels(work, seed=0):
        stages = train_descriptors(images, tmp_path / work, seed, 0.03, RECIPE)
        return [layer.kernel.tobytes() for weights in stages.values() for layer in weights.layers]

    def save_and_stop(self, checkpoint):
        save(self, checkpoint)
        raise KeyboardInterrupt

    save = fitting.Fitting._save
    monkeypatch.setattr(fitting, "_BATCHES_PER_ROUND", 4)
    with monkeypatch.context() as patch:
        patch.setattr(fitting.Fitting, "_save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            kernels("broken")
    assert kernels("broken") == kernels("unbroken") != kernels("unbroken", seed=1)


def test_a_network_without_labels_is_left_out(images, tmp_path):
    assert list(train_descriptors(without(images, embedding=None), tmp_path, 0, 0.001, RECIPE)) == ["pose"]
    assert train_descriptors([replace(image, descriptions=()) for image in images], tmp_path, 0, 1) == {}


def test_pose_targets_follow_the_tilt_and_mirroring_of_their_crops(images, tmp_path):
    recipe = load_descriptor_recipe({"pose": SMALL | {"jitter": 0.05, "damaged": 0}})
    pose, _ = next(fittings(images, tmp_path, 0, 1, recipe))
    pose.chips = np.zeros_like(pose.chips)
    pose.chips[:, 11:13, 12:] = 255  # a line from the centre to the right
    pose.labels.targets[:] = 10, 5, 0
    rows = np.arange(64)
    batch = fitting.render(pose.chips, rows, pose.step, np.random.default_rng(0))
    lines = np.array([np.polyfit(*np.nonzero(crop[..., 3].T > 40), 1)[0] for crop in batch.crops])
    seen = np.tile(np.float32([10, 5, 0]), (64, 1)) * np.where(batch.mirrored[:, None], MIRRORED_POSE, 1)
    seen[:, 2] = np.degrees(np.arctan(lines))
    assert np.array_equal(batch.crops[:, :, 0, 3].max(axis=1) > 40, batch.mirrored)
    assert pose.cost(torch.from_numpy(seen), rows, batch) < 0.7


def test_roll_is_counted_from_the_landmarks_and_a_person_is_held_out_whole(images):
    labels = collect_labels(images, "pose")
    assert labels.targets[0, 2] == pytest.approx(-np.angle(fit_template(as_points(images[0].landmarks)[0])[1], True))
    assert labels.held_out.any()
    assert not set(labels.people[labels.held_out]) & set(labels.people[~labels.held_out])


def test_the_projection_discounts_what_varies_within_a_person():
    rng, people = np.random.default_rng(0), np.arange(400) // 4
    outputs = rng.normal(size=(100, 16))[people] + rng.normal(size=(400, 16)) * np.repeat([3, 0.1], [4, 12]) + 5
    outputs -= outputs.mean(axis=0)
    plain, whitened = (unit_vectors(each) for each in (outputs, outputs @ within_person_whitener(outputs, people, 0.9)))
    assert pair_similarities(plain, people)[0].mean() < 0.5 < 0.7 < pair_similarities(whitened, people)[0].mean()


def test_levelling_keeps_the_members_of_a_group_apart():
    strangers = np.random.default_rng(0).normal(size=(2000, 32))
    strangers[:200, 0] += 7
    strangers -= strangers.mean(axis=0)
    plain, levelled = (unit_vectors(strangers[:200] @ levelled_directions(strangers, 24, count)) for count in (0, 4))
    assert levelled.shape == (200, 24)
    assert np.mean(levelled @ levelled.T) < 0.15 < 0.5 < np.mean(plain @ plain.T)


def test_faces_without_a_person_are_strangers():
    same, strangers = pair_similarities(np.eye(4), np.array([0, 0, NOBODY, NOBODY]))
    assert (len(same), len(strangers)) == (1, 5)


def test_bad_labels_and_recipes_are_explained(images):
    with pytest.raises(DataError, match="too few faces have the label `pose`"):
        collect_labels(images[:2], "pose")
    with pytest.raises(DataError, match="different lengths: 3 and 8"):
        collect_labels([*images, *without(images[:1], embedding=np.ones(3))], "embedding")
    with pytest.raises(ConfigError, match="exactly one position"):
        load_descriptor_recipe({"pose": {"crop": {"side": 64}}})
