"""Sets each stage's thresholds, and the meaning of its scores, on the held-out pages."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from ...configs.schema import Stage
from ...detector.cascade.candidates import COLUMNS, LOGIT
from ...detector.cascade.modules import Scene, build_module
from ...detector.cascade.modules.experts import count_experts
from ...detector.cascade.suppression import final_nms
from ...detector.cascade.thresholds import PASS_ALL
from ...detector.frames import as_frame
from ...detector.nn.model_file import Model, Weights
from .examples import BACKGROUND
from .matching import identify
from .mining import cascade_before
from .pages import SIDE, Pages
from .recipe import Recipe

_FRAMES_PER_PAGE = SIDE * SIDE / (640 * 480)
_MIN_FACE = 20
_FALSE_AT_A_TENTH = 25  # how many times more false boxes a score of 0.1 lets through than one of 0.5
_PASSES = np.geomspace(0.001, 30_000, 76)


def calibrate_prenetwork(pages: Pages, model: Model, recipe: Recipe) -> Weights:
    weights = dataclasses.replace(model["prenetwork"], calibration=np.array([[0, -np.inf]]))
    arrivals = _arrivals(pages, {"prenetwork": weights}, recipe, "context", one_in=len(pages) // 40 + 1)
    logits = [windows[identify(pages, page, windows) == BACKGROUND, LOGIT] for page, _, windows in arrivals]
    return dataclasses.replace(weights, calibration=_thresholds(logits, _PASSES))


def calibrate(pages: Pages, model: Model, recipe: Recipe, name: str) -> tuple[Weights, float]:
    """Give a module its thresholds, and move its logits so that 0 lets the recipe's false boxes through.

    Also returns the share of the faces that it finds there, if it is the last module.
    """
    module = build_module(model[name], Stage(passes=1))
    passed, false, best = [], [], np.full(len(pages.boxes), -np.inf)
    for page, scene, candidates in _arrivals(pages, model, recipe, name):
        judged = module.judge(scene, candidates, PASS_ALL)
        passed.append(judged[identify(pages, page, judged) == BACKGROUND, LOGIT])
        final = final_nms(judged)
        faces = identify(pages, page, final)
        false.append(final[faces == BACKGROUND, LOGIT])
        np.maximum.at(best, faces[faces >= 0], final[faces >= 0, LOGIT])
    zero, tenth = _thresholds(false, recipe.false_boxes * np.array([1, _FALSE_AT_A_TENTH]))[:, 1]
    # A cheap module's false boxes are too many for this to mean anything, and its logits only rank.
    is_mixture = count_experts(model[name]) > 1
    stretch = np.log(9) / max(zero - tenth, np.log(9)) if is_mixture else 1

    calibration = _thresholds([(logits - zero) * stretch for logits in passed], _PASSES)
    weights = dataclasses.replace(_with_logits_moved(model[name], zero, stretch), calibration=calibration)
    sought = (pages.boxes[:, 2] - pages.boxes[:, 0] >= _MIN_FACE) & (pages.certainties == 1)
    return weights, (best[sought] > zero).sum() / max(sought.sum(), 1)


def _with_logits_moved(weights: Weights, zero: float, stretch: float) -> Weights:
    *layers, last = weights.layers
    scale, bias = last.scale.copy(), last.bias.copy()
    scale[LOGIT::COLUMNS] *= stretch
    bias[LOGIT::COLUMNS] = (bias[LOGIT::COLUMNS] - zero) * stretch
    return dataclasses.replace(weights, layers=(*layers, dataclasses.replace(last, scale=scale, bias=bias)))


def _thresholds(logits_by_page: list[np.ndarray], passes: np.ndarray) -> np.ndarray:
    logits = np.sort(np.concatenate(logits_by_page))[::-1]
    ranks = passes * len(logits_by_page) * _FRAMES_PER_PAGE
    thresholds = np.interp(ranks, np.arange(len(logits)), logits) if len(logits) else np.zeros_like(passes)
    return np.column_stack([passes, thresholds]).astype(np.float32)


def _arrivals(
    pages: Pages, model: Model, recipe: Recipe, name: str, one_in: int = 1
) -> Iterator[tuple[int, Scene, np.ndarray]]:
    """The candidates that reach module `name` on each page."""
    cascade = cascade_before(name, model, recipe, _MIN_FACE)
    for page in range(0, len(pages), one_in):
        scene = cascade.scene(as_frame(pages.pixels[page]))
        yield page, scene, cascade.search(scene)
