"""The accuracy gate: floors under the shipped weights and presets, on scenes made from three portraits.

Three people are no benchmark. The floors lie a little under what is measured, to catch a change that is clearly for
the worse. `pytest -s` prints the figures.
"""

import functools
import itertools

import cv2
import numpy as np
import pytest
from skimage import data

from facesieve import Detector
from facesieve.models import SHIPPED

from ..portraits import iou, scene

SIZE = 256, 224
PEOPLE = "hopper", "collins", "cameraman"
WIDTHS = 21, 26, 32, 40, 56, 80, 120
TURNS = -30, -15, 0, 15, 30
THINGS = "brick", "coffee", "coins", "grass", "gravel", "hubble_deep_field", "immunohistochemistry", "moon"
THINGS += "page", "retina", "rocket", "text"
SHADE = np.linspace(0.2, 1.3, SIZE[0])[:, None]
LIGHTS = {
    "plain": lambda image, noise: image,
    "dark": lambda image, noise: image / 5 + 2 * noise,
    "glaring": lambda image, noise: image * 1.6 + 20,
    "hazy": lambda image, noise: image / 4 + 130,
    "from the side": lambda image, noise: image * SHADE,
    "tungsten": lambda image, noise: image * (0.55, 0.9, 1.15),
    "blue": lambda image, noise: image * (1.2, 0.95, 0.65),
    "grey": lambda image, noise: image.mean(axis=2, keepdims=True).repeat(3, axis=2),
    "noisy": lambda image, noise: image + 14 * noise,
    "blurred": lambda image, noise: cv2.blur(image, (5, 3)),
}

FLOORS = {
    "fast": {"frontal": 0.93, "hardest condition": 0.7, "profile": 0.9, "partly covered": 0.65, "fit": 0.78},
    "balanced": {"frontal": 0.98, "hardest condition": 0.9, "profile": 0.95, "partly covered": 0.88, "fit": 0.8},
    "accurate": {"frontal": 0.98, "hardest condition": 0.9, "profile": 0.95, "partly covered": 0.92, "fit": 0.8},
}
MOST_FALSE_BOXES = 3


@functools.cache
def things():
    pictures = [np.atleast_3d(getattr(data, name)()) * np.ones(3, np.uint8) for name in THINGS]
    return [cv2.resize(picture[..., ::-1], (640, 480), interpolation=cv2.INTER_AREA) for picture in pictures]


@functools.cache
def scenes():
    """(person, width, turn, light, image, box). Each pose gets five of the lights, and half are mirrored."""
    random, lights, made = np.random.default_rng(0), itertools.cycle(LIGHTS), []
    noise = random.normal(size=(*SIZE[::-1], 3))
    for person, width, turn, _ in itertools.product(PEOPLE, WIDTHS, TURNS, range(5)):
        x, y = np.divide(SIZE, 2) + random.uniform(-24, 24, 2)
        wall = things()[random.integers(len(THINGS))][: SIZE[1], : SIZE[0]]
        image, (box,) = scene((person, x, y, width, turn), wall=wall)
        if random.random() < 0.5:
            image, box = image[:, ::-1], np.array([SIZE[0] - box[2], box[1], SIZE[0] - box[0], box[3]])
        lit = LIGHTS[light := next(lights)](image.astype(float), noise).clip(0, 255).astype(np.uint8)
        made.append((person, width, turn, light, lit, box))
    return made


def covered(image, box, number):
    """The scene with a patch of its own corner over the mouth, the eyes or a cheek, in turn."""
    part = [(0, 0.6, 1, 1), (0, 0.25, 1, 0.45), (0, 0, 0.35, 1), (0.65, 0, 1, 1)][number % 4]
    x1, y1, x2, y2 = (np.tile(box[:2], 2) + np.tile(box[2:] - box[:2], 2) * part).round().astype(int)
    image = image.copy()
    image[y1:y2, x1:x2] = image[: y2 - y1, : x2 - x1]
    return image


def measure(detector):
    """Shares of the faces found, the mean IoU of their boxes, and the count of boxes on no face."""
    rows, found_covered, false_boxes = [], [], 0
    for number, (person, width, turn, light, image, box) in enumerate(scenes()):
        if width >= detector.config.min_face:
            found_covered.append((iou(box, detector.detect(covered(image, box, number)).boxes) >= 0.35).any())
            overlaps = iou(box, detector.detect(image).boxes)[0]
            rows.append((person, width, turn, light, overlaps.max(initial=0)))
            false_boxes += len(overlaps) - (rows[-1][-1] >= 0.35)
    for picture, quarters in itertools.product(things(), range(4)):
        false_boxes += len(detector.detect(np.rot90(picture, quarters)))

    people, widths, turns, lights, overlaps = map(np.array, zip(*rows, strict=True))
    found, frontal = overlaps >= 0.35, people != "cameraman"
    hardest = min(
        found[frontal & (values == value)].mean() for values in (widths, turns, lights) for value in np.unique(values)
    )
    return {
        "frontal": found[frontal].mean(),
        "hardest condition": hardest,
        "profile": found[~frontal].mean(),
        "partly covered": np.mean(found_covered),
        "fit": overlaps[found].sum() / max(found.sum(), 1),
        "false boxes": false_boxes,
    }


def failures(detector, preset="balanced"):
    measured = measure(detector)
    print(preset, {name: round(float(value), 3) for name, value in measured.items()})
    too_low = [name for name, floor in FLOORS[preset].items() if measured[name] < floor]
    return too_low + ["false boxes"] * bool(measured["false boxes"] > MOST_FALSE_BOXES)


@pytest.mark.parametrize("preset", FLOORS)
def test_the_shipped_weights_and_presets_pass(preset):
    assert not failures(Detector(preset), preset)


@pytest.mark.parametrize(("factor", "min_score", "failure"), [(0.1, 0.5, "frontal"), (2, 0.02, "false boxes")])
def test_thresholds_that_are_far_too_strict_or_lenient_fail(detector, factor, min_score, failure):
    stages = {name: {"passes": stage.passes * factor} for name, stage in detector.config.stages.items()}
    config = {"prenetwork": {"passes": detector.config.prenetwork.passes * factor}, "stages": stages}
    assert failure in failures(Detector(min_score=min_score, config=config))


@pytest.mark.parametrize("network", ["prenetwork", "screen", "verifier"])
def test_noise_in_the_weights_of_one_network_fails(network, tmp_path):
    random = np.random.default_rng(0)
    with np.load(SHIPPED) as model:
        arrays = dict(model)
    for name, kernel in arrays.items():
        if name.startswith(f"{network}/") and name.endswith("/kernel"):
            noisy = kernel + random.normal(0, 0.5 * kernel.std(), kernel.shape)
            arrays[name] = noisy.round().clip(kernel.min(), kernel.max()).astype(np.int8)
    np.savez(tmp_path / "worse.npz", **arrays)
    assert failures(Detector(model=tmp_path / "worse.npz"))
