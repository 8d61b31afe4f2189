"""The experiments of Karbasi and Salavati's report on polynomial classifiers, on face windows."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.svm import LinearSVC
from tqdm import tqdm

from ...detector.cascade.pyramid import WINDOW_HEIGHT, WINDOW_WIDTH
from ..training.polynomial import Classifier, fit_voters, random_exponents, random_parts, votes
from . import sparse_filtering
from .learnt_exponents import PENALTIES, fit_alternately, fit_by_gradient
from .measures import Runs, independent_vote, stacked
from .report import band, estimate, plot, table
from .windows import MID_GREY, PIXELS, Sets

VOTERS = np.arange(1, 102, 2)
INPUTS = {"raw": "Raw windows", "sparse": "Sparse-filtering features"}
_MONOMIALS = 64
_FEATURES_SIDE = 16  # features have no neighbours, so any square of them is a random subset
_PATCH, _PART = 8, 32
_ORDERS = 20  # in which the voters are counted, to smooth the curve


class Effort(NamedTuple):
    seeds: int
    passes: int  # epochs of descent, and rounds of Algorithm 1
    filter_iterations: int


FULL, QUICK = Effort(3, 20, 100), Effort(2, 10, 20)


class Split(NamedTuple):
    inputs: np.ndarray
    is_face: np.ndarray

    def accuracy(self, classifier: Classifier) -> float:
        return ((classifier(self.inputs) > 0) == self.is_face).mean()


def measure(sets: Sets, effort: Effort, rng: np.random.Generator) -> Runs:
    """Test accuracy of every method, by kind of input and then seed."""
    raw = [windows.pixels / np.float32(MID_GREY) for windows in sets]
    filters = sparse_filtering.learn_filters(raw[0] - 1, _FEATURES_SIDE**2, effort.filter_iterations, rng)
    sparse = [sparse_filtering.features(inputs - 1, filters, raw[0] - 1) for inputs in raw]
    layouts = (
        np.arange(PIXELS).reshape(WINDOW_HEIGHT, WINDOW_WIDTH),
        np.arange(_FEATURES_SIDE**2).reshape(_FEATURES_SIDE, -1),
    )
    runs = []
    for kind, inputs, layout in zip(INPUTS, (raw, sparse), layouts, strict=True):
        learning, validation, test = map(Split, inputs, (windows.is_face for windows in sets))
        linear = {"linear": LinearSVC(dual=False).fit(*learning).score(*test)}
        for _ in tqdm(range(effort.seeds), INPUTS[kind], unit="seed", disable=None):
            singles = _single_classifiers(learning, validation, test, effort.passes, rng)
            runs.append(linear | singles | _vote(learning, test, layout, rng))
    return stacked(runs, len(INPUTS))


def _single_classifiers(learning: Split, validation: Split, test: Split, passes: int, rng: np.random.Generator) -> dict:
    """Each sees the whole input and starts from the same exponents. The validation set says when to stop."""
    start = random_exponents(learning.inputs, _MONOMIALS, rng)
    histories = {penalty.__name__: fit_by_gradient(*learning, start, penalty, passes, rng) for penalty in PENALTIES}
    histories["alternating"] = fit_alternately(*learning, start, passes)
    histories["random"] = histories["alternating"][:1]
    return {name: test.accuracy(max(history, key=validation.accuracy)) for name, history in histories.items()}


def _vote(learning: Split, test: Split, layout: np.ndarray, rng: np.random.Generator) -> dict:
    parts = random_parts(layout, VOTERS[-1], _PATCH, _PART, rng)
    voters = fit_voters(*learning, parts, _MONOMIALS, rng)
    right = votes(voters, parts, test.inputs) == test.is_face
    curves = [majority_accuracy(rng.permutation(right)) for _ in range(_ORDERS)]
    return {"voter": right.mean(), "vote": np.mean(curves, axis=0), "bound": independent_vote(right.mean(), VOTERS)}


def majority_accuracy(right: np.ndarray) -> np.ndarray:
    """How often most of the first 1, 3, 5... voters are right, from whether each (voter, example) is."""
    counts = np.arange(1, len(right) + 1, 2)
    return (2 * right.cumsum(axis=0)[::2] > counts[:, None]).mean(axis=1)


def draw(runs: Runs, out: Path) -> None:
    for index, (kind, title) in enumerate(INPUTS.items()):
        with plot(out / f"polyvote-{kind}.png", title, "voters, L", "test accuracy, %") as axes:
            band(axes, VOTERS, 100 * runs["vote"][index], "majority vote")
            band(axes, VOTERS, 100 * runs["bound"][index], "independent voters (equation 4)", "--")
            band(axes, VOTERS, np.outer(100 * runs["voter"][index], np.ones(len(VOTERS))), "one voter", ":")


def tabulate(runs: Runs) -> str:
    rows = {
        "Linear SVM, for comparison": runs["linear"],
        **{f"Gradient variant, {penalty.__name__} penalty": runs[penalty.__name__] for penalty in PENALTIES},
        "SVM on random W": runs["random"],
        "Algorithm 1": runs["alternating"],
        "One voter": runs["voter"],
        **{f"Vote of {count}": runs["vote"][..., count // 2] for count in (11, 51, 101)},
        **{f"Equation 4 for {count}": runs["bound"][..., count // 2] for count in (11, 101)},
    }
    cells = [[name, *(estimate(100 * seeds, 1) for seeds in values)] for name, values in rows.items()]
    heading = f"Test accuracy in %: means and 95% intervals over {runs['voter'].shape[1]} seeds.\n\n"
    return heading + table(["", *INPUTS.values()], cells)
