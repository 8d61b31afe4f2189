"""The quantities that the papers plot."""

import numpy as np
from scipy import stats

CONFIDENCE = 0.95
MARGINS = np.linspace(0, 1, 201)
Runs = dict[str, np.ndarray]  # each measure by condition, then seed


def stacked(runs: list[dict], conditions: int) -> Runs:
    """From the measures of each run, listed condition by condition."""
    return {name: np.array(np.split(np.array([run[name] for run in runs]), conditions)) for name in runs[0]}


def correct_outside_margins(outputs: np.ndarray, is_face: np.ndarray) -> np.ndarray:
    """For each of MARGINS, the best share of examples with non-faces <= θ and faces >= θ + margin."""
    faces, others = np.sort(outputs[is_face]), np.sort(outputs[~is_face])
    thresholds = np.append(-np.inf, others)  # between two non-faces, raising θ only loses faces
    rejected = others.searchsorted(thresholds, "right")
    best = [(rejected + len(faces) - faces.searchsorted(thresholds + margin)).max() for margin in MARGINS]
    return np.array(best) / len(outputs)


def margin_at(correct: np.ndarray, rate: float) -> np.ndarray:
    """The widest margin at which each curve from `correct_outside_margins` holds `rate`; 0 if it never does."""
    return (MARGINS * (correct >= rate)).max(axis=-1)


def independent_vote(rate: float, voters: np.ndarray) -> np.ndarray:
    """Equation 4: how often a majority is right, if each voter is right at `rate` whatever the others say."""
    return stats.binom.sf(voters // 2, voters, rate)


def mean_and_interval(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over the first axis, and the half-width of its confidence interval."""
    quantile = stats.t.ppf((1 + CONFIDENCE) / 2, len(samples) - 1)
    return samples.mean(axis=0), quantile * samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
