"""Runs the real cascade over pages: to find what it gets wrong, and to set its thresholds."""

import dataclasses
from collections.abc import Iterator

import cv2
import numpy as np

from ...configs.schema import Config, Prenetwork, Stage
from ...detector.cascade.candidates import COLUMNS, HEIGHT, LOGIT, WIDTH, X, Y, one_for_each_face, overlap
from ...detector.cascade.cascade import Cascade
from ...detector.cascade.modules import Scene, build_module
from ...detector.cascade.modules.experts import count_experts
from ...detector.frames import as_frame
from ...detector.nn.model_file import Model, Weights
from ...detector.simd import kernel
from .examples import BACKGROUND, EXAMPLE, priority, random_boxes
from .pages import SIDE, Pages
from .recipe import Recipe

UNDECIDED = -2
FRAMES_PER_PAGE = SIDE * SIDE / (640 * 480)
_MIN_FACE = 20
_MATCH, _TOUCH = 0.35, 0.2  # overlaps from which a box is a face's, and below which it is not
_BACKGROUND_PER_PAGE = 300
_GREY_SHARE = 0.3
_FALSE_AT_A_TENTH = 25  # how many times more false boxes a score of 0.1 lets through than one of 0.5
_PASSES = np.geomspace(0.001, 30_000, 76)


def identify(pages: Pages, page: int, candidates: np.ndarray) -> np.ndarray:
    """For each candidate, the index of its face, or BACKGROUND, or UNDECIDED."""
    faces = pages.faces_on(page)
    found = identify_among(candidates, pages.boxes[faces], pages.ignored_on(page))
    return np.where(found >= 0, found + faces.start, found)


def identify_among(candidates: np.ndarray, boxes: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """The same for the labels of any one picture."""
    return _identify(candidates, _as_candidates(boxes), _as_candidates(ignored))


def random_background(pages: Pages, per_page: int, rng: np.random.Generator) -> np.ndarray:
    candidates, found = np.ones((per_page, COLUMNS), np.float32), []
    for page in range(len(pages)):
        candidates[:, X : HEIGHT + 1] = random_boxes(per_page, rng)
        examples = _examples(pages, page, candidates)
        found.append(examples[examples["face"] == BACKGROUND])
    return np.concatenate(found)


def mine(
    pages: Pages, numbers: np.ndarray, model: Model, recipe: Recipe, name: str, rng: np.random.Generator
) -> np.ndarray:
    """Examples from among the boxes that reach module `name`: mostly those that it gets wrong, if it exists yet."""
    module = build_module(model[name], Stage(passes=1)) if name in model else None
    found = []
    # Each size gives the pyramid another phase, and the small ones give background as soft as a small face.
    # Other things pass for faces when there is no colour to go by.
    for group, grey in zip(np.array_split(numbers, 8), rng.random(8) < _GREY_SHARE, strict=True):
        for page, scene, candidates in _arrivals(pages, group, model, recipe, name, rng.uniform(14, 26), grey):
            examples = _examples(pages, page, candidates)
            if module:
                scores = 1 / (1 + np.exp(-module.judge(scene, candidates, -np.inf)[:, LOGIT].clip(-30, 30)))
                examples["error"] = abs(scores - (examples["face"] >= 0))
            examples = examples[rng.permutation(len(examples))]
            faces, background = examples[examples["face"] >= 0], examples[examples["face"] == BACKGROUND]
            lottery = rng.exponential(size=len(background)) / priority(background)
            found += [background[lottery.argsort()[:_BACKGROUND_PER_PAGE]]]
            if name != "context":  # most windows that touch a face are not the one meant for it
                found += [faces[np.unique(faces["face"], return_index=True)[1]]]
    return np.concatenate(found)


def calibrate_prenetwork(pages: Pages, model: Model, recipe: Recipe) -> Weights:
    weights = dataclasses.replace(model["prenetwork"], calibration=np.array([[0, -np.inf]]))
    numbers = np.arange(len(pages))[:: len(pages) // 40 + 1]
    arrivals = _arrivals(pages, numbers, {"prenetwork": weights}, recipe, "context", _MIN_FACE)
    logits = [windows[identify(pages, page, windows) == BACKGROUND, LOGIT] for page, _, windows in arrivals]
    return dataclasses.replace(weights, calibration=_thresholds(logits, _PASSES))


def calibrate(pages: Pages, model: Model, recipe: Recipe, name: str) -> tuple[Weights, float]:
    """Give a module its thresholds, and move its logits so that 0 lets the recipe's false boxes through.

    Also returns the share of the faces that it finds there, if it is the last module.
    """
    module = build_module(model[name], Stage(passes=1))
    passed, false, best = [], [], np.full(len(pages.boxes), -np.inf)
    for page, scene, candidates in _arrivals(pages, np.arange(len(pages)), model, recipe, name, _MIN_FACE):
        judged = module.judge(scene, candidates, -np.inf)
        passed.append(judged[identify(pages, page, judged) == BACKGROUND, LOGIT])
        final = one_for_each_face(judged)
        faces = identify(pages, page, final)
        false.append(final[faces == BACKGROUND, LOGIT])
        np.maximum.at(best, faces[faces >= 0], final[faces >= 0, LOGIT])
    zero, tenth = _thresholds(false, recipe.false_boxes * np.array([1, _FALSE_AT_A_TENTH]))[:, 1]
    # A cheap module's false boxes are too many for this to mean anything, and its logits only rank.
    is_mixture = count_experts(model[name]) > 1
    stretch = np.log(9) / max(zero - tenth, np.log(9)) if is_mixture else 1

    *layers, last = model[name].layers
    scale, bias = last.scale.copy(), last.bias.copy()
    scale[LOGIT::COLUMNS] *= stretch
    bias[LOGIT::COLUMNS] = (bias[LOGIT::COLUMNS] - zero) * stretch
    calibration = _thresholds([(logits - zero) * stretch for logits in passed], _PASSES)
    weights = dataclasses.replace(
        model[name], layers=(*layers, dataclasses.replace(last, scale=scale, bias=bias)), calibration=calibration
    )
    sought = pages.boxes[:, 2] - pages.boxes[:, 0] >= _MIN_FACE
    return weights, (best[sought] > zero).sum() / max(sought.sum(), 1)


def _thresholds(logits_by_page: list[np.ndarray], passes: np.ndarray) -> np.ndarray:
    logits = np.sort(np.concatenate(logits_by_page))[::-1]
    ranks = passes * len(logits_by_page) * FRAMES_PER_PAGE
    thresholds = np.interp(ranks, np.arange(len(logits)), logits) if len(logits) else np.zeros_like(passes)
    return np.column_stack([passes, thresholds]).astype(np.float32)


def _arrivals(
    pages: Pages, numbers: np.ndarray, model: Model, recipe: Recipe, name: str, min_face: float, grey: bool = False
) -> Iterator[tuple[int, Scene, np.ndarray]]:
    """The candidates that reach module `name` on each page, under the recipe's lenient thresholds."""
    earlier = recipe.before(name)
    config = Config.model_construct(  # unchecked, since no module comes before the first
        min_face=min_face,
        min_score=0,
        prenetwork=Prenetwork(passes=recipe.windows_passed),
        modules=earlier,
        stages={module: Stage(passes=recipe.steps[module].passes) for module in earlier},
    )
    cascade = Cascade(config, model)
    for page in numbers:
        pixels = pages.pixels[page]
        scene = cascade.scene(as_frame(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if grey else pixels))
        yield page, scene, cascade.search(scene)


def _examples(pages: Pages, page: int, candidates: np.ndarray) -> np.ndarray:
    examples = np.zeros(len(candidates), EXAMPLE)
    examples["page"], examples["face"], examples["error"] = page, identify(pages, page, candidates), 0.1
    examples["x"], examples["y"] = candidates[:, X], candidates[:, Y]
    examples["size"] = np.sqrt(candidates[:, WIDTH] * candidates[:, HEIGHT])
    return examples


def _as_candidates(boxes: np.ndarray) -> np.ndarray:
    candidates = np.zeros((len(boxes), COLUMNS), np.float32)
    candidates[:, X : HEIGHT + 1] = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
    return candidates


@kernel
def _identify(candidates: np.ndarray, faces: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    found = np.full(len(candidates), BACKGROUND)
    for row in range(len(candidates)):
        area = candidates[row, WIDTH] * candidates[row, HEIGHT]
        for region in range(len(ignored)):
            union, nested = overlap(candidates, row, ignored, region)
            if union >= _TOUCH or (nested >= 0.5 and area < ignored[region, WIDTH] * ignored[region, HEIGHT]):
                found[row] = UNDECIDED
        best = _TOUCH
        for face in range(len(faces)):
            union = overlap(candidates, row, faces, face)[0]
            if union >= best:
                best, found[row] = union, face if union >= _MATCH else UNDECIDED
    return found
