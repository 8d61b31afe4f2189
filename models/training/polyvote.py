"""Fits the polyvote module: one SVM for each voter, on the boxes that reach it."""

import math

import numpy as np
from sklearn.linear_model import LogisticRegression

from ...detector.cascade.candidates import COLUMNS, LOGIT, WIDTH
from ...detector.cascade.crops import crop_pattern
from ...detector.cascade.modules.polyvote import INPUT_UNIT, Voters
from ...detector.nn.model_file import Layer, Model, Weights
from ...detector.simd import WORD
from ...errors import DataError
from .augment import COLOURS, Jitter, normalise_all, render
from .examples import BACKGROUND, labelled_faces
from .mining import mine, random_background
from .pages import Pages
from .polynomial import fit_voters, random_parts, votes
from .recipe import Recipe, VoteStep

_FEWEST_EXAMPLES = 200  # of each class, however small the effort


def fit_polyvote(pages: Pages, model: Model, recipe: Recipe, name: str, step: VoteStep) -> Weights:
    rng = np.random.default_rng(recipe.seed)
    count = max(round(step.examples * recipe.effort / 2), _FEWEST_EXAMPLES)
    numbers = rng.permutation(len(pages))[: math.ceil(step.pages * recipe.effort)]
    examples = _balanced(pages, mine(pages, numbers, model, recipe, name, rng), count, rng)
    is_face = examples["face"] != BACKGROUND

    side = step.crop.side
    pattern = crop_pattern(side, step.crop.span, step.crop.fovea)
    crops, targets = render(pages, examples, pattern, side, Jitter(step.jitter, step.jitter, 0.1), rng)
    normalise_all(pattern, crops, **COLOURS)
    inputs = crops.reshape(len(crops), -1) * np.float32(INPUT_UNIT)

    layout = np.arange(inputs.shape[1]).reshape(side, side, WORD)
    parts = random_parts(layout, step.voters, step.patch, step.inputs, rng)
    classifiers = fit_voters(inputs, is_face, parts, step.monomials, rng)
    tally = _tally(votes(classifiers, parts, inputs).sum(axis=0), is_face, targets, step.voters)
    voters = Voters(parts.astype(np.int32), *(np.array(field, np.float32) for field in zip(*classifiers, strict=True)))
    return Weights("polyvote", (tally,), step.crop.model_dump() | COLOURS, voters._asdict())


def _balanced(pages: Pages, mined: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` faces and as much background. Labels and random boxes stand in for a class that mining did not find."""
    faces, background = mined[mined["face"] != BACKGROUND], mined[mined["face"] == BACKGROUND]
    faces = faces if len(faces) else labelled_faces(pages)
    background = background if len(background) else random_background(pages, 50, rng)
    if not len(background):
        raise DataError("polyvote needs some background, and labelled or ignored boxes cover everything")
    return np.concatenate([np.resize(rng.permutation(members), count) for members in (faces, background)])


def _tally(counts: np.ndarray, is_face: np.ndarray, targets: np.ndarray, voters: int) -> Layer:
    """Every vote counts alike towards the logit. The box keeps its place and takes the mean face's shape."""
    kernel, (scale, bias) = np.zeros((COLUMNS, 1, 1, voters), np.int8), np.zeros((2, COLUMNS), np.float32)
    bias[WIDTH:] = np.ma.masked_invalid(targets[is_face, WIDTH:]).mean(axis=0).filled(0)
    odds = LogisticRegression().fit(counts[:, None], is_face)
    kernel[LOGIT], scale[LOGIT], bias[LOGIT] = 1, odds.coef_.item(), odds.intercept_.item()
    return Layer(kernel, scale, bias)
