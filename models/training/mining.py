"""Runs the real cascade over pages, to find what it gets wrong."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ...configs.schema import Config, Stage, Threshold
from ...detector.cascade.candidates import ANGLE, COLUMNS, HEIGHT, LOGIT, WIDTH, X, Y
from ...detector.cascade.cascade import Cascade
from ...detector.cascade.crops import crop_angle
from ...detector.cascade.modules import Module, build_module
from ...detector.cascade.thresholds import PASS_ALL
from ...detector.frames import as_frame
from ...detector.nn.model_file import Model
from ...detector.simd import kernel
from .chance import log_uniform
from .examples import BACKGROUND, EXAMPLE, priority, random_boxes
from .matching import UNDECIDED, identify
from .pages import SIDE, Pages
from .recipe import Recipe

_BACKGROUND_PER_PAGE, _BACKGROUND_PER_CLOSE_UP = 240, 3
_PAGES_PER_SEARCH = 16  # that share one choice of settings
_CLOSE_UPS_PER_PAGE, _CLOSE_UP_SIDE = 4, 40
_GREY_SHARE, _ANY_ANGLE_SHARE = 0.25, 0.35
# A box that is turned further from its face than the first is no example of it, and than the second is background.
_ASKEW, _UPSIDE_DOWN = np.radians(60), np.radians(110)


class _View(NamedTuple):
    """The part of a page that is searched as a frame."""

    left: int
    top: int
    right: int
    bottom: int


_WHOLE_PAGE = _View(0, 0, SIDE, SIDE)


def cascade_before(
    name: str, model: Model, recipe: Recipe, min_face: float, leniency: float = 1, any_angle: bool = False
) -> Cascade:
    """The stages before module `name`, under the recipe's lenient thresholds."""
    earlier = recipe.before(name)
    config = Config.model_construct(  # unchecked, since no module comes before the first
        min_face=min_face,
        min_score=0,
        prenetwork=Threshold(passes=recipe.windows_passed, leniency=leniency),
        modules=earlier,
        stages={module: Stage(passes=recipe.steps[module].passes, leniency=leniency) for module in earlier},
    )
    return Cascade(config, model, any_angle=any_angle)


def random_background(pages: Pages, per_page: int, rng: np.random.Generator) -> np.ndarray:
    candidates, found = np.zeros((per_page, COLUMNS), np.float32), []
    for page in range(len(pages)):
        candidates[:, X : HEIGHT + 1] = random_boxes(per_page, rng)
        examples = _examples(pages, page, _WHOLE_PAGE, candidates)
        found.append(examples[examples["face"] == BACKGROUND])
    return np.concatenate(found)


def mine(
    pages: Pages, numbers: np.ndarray, model: Model, recipe: Recipe, name: str, rng: np.random.Generator
) -> np.ndarray:
    """Examples from among the boxes that reach module `name`: mostly those that it gets wrong, if it exists yet."""
    module = build_module(model[name], Stage(passes=1)) if name in model else None
    found = []
    for group in np.array_split(numbers, max(len(numbers) // _PAGES_PER_SEARCH, min(len(numbers), 8))):
        # Other things pass for faces when there is no colour to go by.
        grey = rng.random() < _GREY_SHARE
        for cascade, page, view, most in _searches(group, model, recipe, name, rng):
            examples = _search(pages, page, view, grey, cascade, module)
            examples = examples[rng.permutation(len(examples))]
            faces, background = examples[examples["face"] >= 0], examples[examples["face"] == BACKGROUND]
            lottery = rng.exponential(size=len(background)) / priority(background)
            found += [background[lottery.argsort()[:most]]]
            # Most windows that touch a face are not the one meant for it, and a random close-up shows little of one.
            if name != "context" and most == _BACKGROUND_PER_PAGE:
                found += [faces[np.unique(faces["face"], return_index=True)[1]]]
    return np.concatenate(found)


def _searches(
    group: np.ndarray, model: Model, recipe: Recipe, name: str, rng: np.random.Generator
) -> Iterator[tuple[Cascade, int, _View, int]]:
    """What to search on each page, and how much background to take from it."""
    # Each size gives the pyramid another phase, and the small ones give background as soft as a small face.
    min_face, any_angle = log_uniform(9, 26, rng), rng.random() < _ANY_ANGLE_SHARE
    cascade = cascade_before(name, model, recipe, min_face, 1.5, any_angle)
    rows = int(SIDE * min((min_face / 20) ** 2 / (3 if any_angle else 1), 1))  # so that every search costs alike
    for page in group:
        top = int(rng.integers(SIDE - rows + 1))
        yield cascade, page, _View(0, top, SIDE, top + rows), _BACKGROUND_PER_PAGE
    # Boxes that overfill the frame see mostly its repeated edge, which happens only in frames this small.
    cascade = cascade_before(name, model, recipe, 0.8 * _CLOSE_UP_SIDE, 3)
    for page in group.repeat(_CLOSE_UPS_PER_PAGE):
        (left, top), (width, height) = rng.integers(SIDE - 2 * _CLOSE_UP_SIDE, size=2), rng.uniform(0.8, 1.4, 2)
        view = _View(left, top, left + int(width * _CLOSE_UP_SIDE), top + int(height * _CLOSE_UP_SIDE))
        yield cascade, page, view, _BACKGROUND_PER_CLOSE_UP


def _search(pages: Pages, page: int, view: _View, grey: bool, cascade: Cascade, module: Module | None) -> np.ndarray:
    pixels = pages.pixels[page, view.top : view.bottom, view.left : view.right]
    scene = cascade.scene(as_frame(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if grey else pixels))
    candidates = cascade.search(scene)
    examples = _examples(pages, page, view, candidates)
    if module:
        scores = 1 / (1 + np.exp(-module.judge(scene, candidates, PASS_ALL)[:, LOGIT].clip(-30, 30)))
        examples["error"] = abs(scores - (examples["face"] >= 0))
    return examples


def _examples(pages: Pages, page: int, view: _View, candidates: np.ndarray) -> np.ndarray:
    on_page = candidates.copy()
    on_page[:, X : Y + 1] += view.left, view.top
    faces = identify(pages, page, on_page)
    downwards = (pages.landmarks[faces.clip(0), 3:] - pages.landmarks[faces.clip(0), :2]).sum(axis=1)
    roll = np.arctan2(-downwards[:, 0], downwards[:, 1])
    turn = np.arccos(np.cos(candidates[:, ANGLE] - np.nan_to_num(roll)))
    wrong_way = np.where((turn > _UPSIDE_DOWN) & ~np.isnan(roll), BACKGROUND, UNDECIDED)

    examples = np.zeros(len(candidates), EXAMPLE)
    examples["page"], examples["view"], examples["error"] = page, view, 0.1
    examples["face"] = np.where((faces >= 0) & (turn > _ASKEW), wrong_way, faces)
    examples["weight"] = np.where(examples["face"] >= 0, pages.weights[faces.clip(0)], 1)
    examples["x"], examples["y"] = on_page[:, X], on_page[:, Y]
    examples["size"] = np.sqrt(candidates[:, WIDTH] * candidates[:, HEIGHT])
    examples["angle"] = _crop_angles(candidates)
    return examples


@kernel
def _crop_angles(candidates: np.ndarray) -> np.ndarray:
    return np.array([crop_angle(angle) for angle in candidates[:, ANGLE]])
