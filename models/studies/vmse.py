"""The experiments of "A new method to increase the margin of multilayer perceptrons"."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tqdm import tqdm

from .measures import MARGINS, Runs, correct_outside_margins, margin_at, stacked
from .perceptron import Fit, as_inputs, class_moments, fit, predict
from .report import band, estimate, plot, table
from .windows import NEARBY, Sets, Windows

ETAS = np.array([0, 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100])
MSE, VMSE = 0, ETAS.tolist().index(1)  # the two that figures 6 and 7 compare
FALSE_ALARMS = np.linspace(0.005, 0.5, 100)
# The paper's rate, and one that suits harder data.
CORRECT_RATES, DETECTION_RATES = (0.985, 0.95), (0.995, 0.95)


def measure(sets: Sets, other: Windows | None, seeds: range, patience: int, threads: int) -> Runs:
    """Train at each eta from each seed. `other` is a second test set, from `cut_scan`, and sets no threshold."""
    inputs, other_inputs = Sets(*map(as_inputs, sets)), other and as_inputs(other)

    def run(job: tuple[float, int]) -> dict:
        return _assess(fit(inputs.learning, inputs.validation, *job, patience), inputs, other_inputs)

    jobs = list(itertools.product(ETAS, seeds))
    with ThreadPoolExecutor(threads) as pool:
        runs = list(tqdm(pool.map(run, jobs), "training", len(jobs), unit="network", disable=None))
    return stacked(runs, len(ETAS))


def _assess(fitted: Fit, sets: Sets, other: Windows | None) -> dict:
    learnt, tested = (predict(fitted.network, windows.pixels) for windows in (sets.learning, sets.test))
    means, variances = class_moments(learnt, sets.learning.is_face)
    faces, background = tested[sets.test.is_face], tested[~sets.test.is_face]
    thresholds = np.quantile(faces, 1 - np.array(DETECTION_RATES), method="lower")[:, None]
    measures = {
        "best_epoch": fitted.best_epoch,
        "error": means.mean(),
        "background_variance": variances[0],
        "face_variance": variances[1],
        "correct": correct_outside_margins(learnt, sets.learning.is_face),
        "detection": (faces > np.quantile(background, 1 - FALSE_ALARMS)[:, None]).mean(axis=1),
        "false_alarms": (background >= thresholds).mean(axis=1),
    }
    if other:
        passed = predict(fitted.network, other.pixels) >= thresholds
        found = passed[:, other.is_face].reshape(len(thresholds), -1, len(NEARBY)).any(axis=2)
        measures["other_detection"] = found.mean(axis=1)
        measures["other_false_alarms"] = passed[:, ~other.is_face].mean(axis=1)
    return measures


def draw(runs: Runs, out: Path) -> None:
    """The paper's figures, under their own numbers."""
    for number, name, label in (
        (2, "error", "mean squared error"),
        (3, "face_variance", "variance on faces"),
        (4, "background_variance", "variance on non-faces"),
    ):
        with plot(out / f"vmse-figure-{number}.png", f"Figure {number}: learning set", "eta", label) as axes:
            axes.set_xscale("log")
            band(axes, ETAS[1:], runs[name][[MSE] * len(ETAS[1:])].T, "MSE")
            band(axes, ETAS[1:], runs[name][1:].T, "VMSE", "o-")
    for number, title, name, x, xlabel, ylabel in (
        (6, "learning set", "correct", MARGINS[MARGINS <= 0.6], "margin", "correctly classified, %"),
        (7, "test set", "detection", 100 * FALSE_ALARMS, "false alarms, %", "faces detected, %"),
    ):
        with plot(out / f"vmse-figure-{number}.png", f"Figure {number}: {title}", xlabel, ylabel) as axes:
            for eta, label in ((MSE, "MSE"), (VMSE, "VMSE, eta = 1")):
                band(axes, x, 100 * runs[name][eta, :, : len(x)], label)
            if name == "detection":
                axes.set_ylim(min(90, 100 * runs[name][MSE, :, -1].mean() - 5), 100)


def tabulate(runs: Runs) -> str:
    """Every measure at every eta, then eta = 1 beside the paper."""
    rows = [  # name, values, decimals, and what the paper reports
        ("Mean squared error", runs["error"], 4, "about the same"),
        ("Variance on faces", runs["face_variance"], 4, "up to 37% lower"),
        ("Variance on non-faces", runs["background_variance"], 4, "up to 37% lower"),
    ]
    for rate, paper in zip(CORRECT_RATES, ("0.12 to 0.17", ""), strict=True):
        rows.append((f"Margin at {100 * rate:g}% correct", margin_at(runs["correct"], rate), 3, paper))
    for name, label, papers in (
        ("false_alarms", "False alarms", ("8 to 5", "")),
        ("other_false_alarms", "Second set's false alarms", ("20% fewer on CMU set A", "")),
        ("other_detection", "Second set's faces found", ("the same", "")),
    ):
        for index, rate in enumerate(DETECTION_RATES if name in runs else ()):
            rows.append((f"{label} at {100 * rate:g}% detection, %", 100 * runs[name][..., index], 1, papers[index]))
    rows.append(("Best epoch", runs["best_epoch"], 0, ""))
    by_eta = [[name, *(estimate(seeds, digits) for seeds in values)] for name, values, digits, _ in rows]
    compared = [
        [name, *(estimate(seeds, digits) for seeds in (values[MSE], values[VMSE], values[VMSE] - values[MSE])), paper]
        for name, values, digits, paper in rows
    ]
    return "\n".join(
        [
            f"Means and 95% intervals over {runs['error'].shape[1]} seeds. A margin of 0 is a rate not reached.\n",
            table(["eta", *(f"{eta:g}" for eta in ETAS)], by_eta),
            table(["", "MSE", "VMSE, eta = 1", "Paired difference", "The paper"], compared),
        ]
    )
