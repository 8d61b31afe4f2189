"""The report's two ways to learn the exponents W as well as the weights."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize, special

from ...detector.cascade.modules.polyvote import LARGEST_POWER, safe_log
from ..training.polynomial import Classifier, fit_svm, monomials

# A penalty gives g(u) and g'(u), where u = c (w · z) is positive for a right answer.
Penalty = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
_BATCH, _LEARNING_RATE = 32, 0.03


def hinge(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(1 - u, 0), -(u < 1).astype(u.dtype)


def exponential(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """tanh(exp(θ - u)). With θ = 0 it is concave where training starts, and every answer drifts to one class."""
    growth = np.exp(np.minimum(-1 - u, 5))  # the tanh is flat long before
    cost = np.tanh(growth)
    return cost, (cost**2 - 1) * growth


def sign(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A step has no slope, so this takes that of a ramp from u = -1 to 1."""
    return -(u > 0).astype(u.dtype), (abs(u) < 1).astype(u.dtype) / -2


def logistic(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cost = special.expit(-u)
    return cost, cost * (cost - 1)


PENALTIES: tuple[Penalty, ...] = (hinge, exponential, sign, logistic)


def gradient(
    classifier: Classifier, inputs: np.ndarray, is_face: np.ndarray, penalty: Penalty
) -> tuple[float, Classifier]:
    """The mean penalty, and its slope by each field of the classifier: equations 2 and 3, with dz/dW = z ln x."""
    terms, signs = monomials(inputs, classifier.exponents), 2 * is_face.astype(inputs.dtype) - 1
    costs, slopes = penalty(signs * (terms @ classifier.weights + classifier.bias))
    slopes = slopes * signs / len(inputs)
    unclipped = abs(np.log(terms)) < LARGEST_POWER - 1e-4
    by_power = slopes[:, None] * classifier.weights * terms * unclipped
    return float(costs.mean()), Classifier(by_power.T @ safe_log(inputs), slopes @ terms, float(slopes.sum()))


def fit_by_gradient(
    inputs: np.ndarray,
    is_face: np.ndarray,
    exponents: np.ndarray,
    penalty: Penalty,
    epochs: int,
    rng: np.random.Generator,
) -> list[Classifier]:
    """The classifier after each epoch of stochastic descent on exponents and weights together."""
    classifier, history = Classifier(exponents, np.zeros(len(exponents), inputs.dtype), 0.0), []
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(len(inputs)), len(inputs) // _BATCH + 1):
            slopes = gradient(classifier, inputs[rows], is_face[rows], penalty)[1]
            # One huge monomial would otherwise throw every weight far off.
            length = np.hypot(np.linalg.norm(slopes.exponents), np.linalg.norm(slopes.weights))
            step = _LEARNING_RATE / max(float(length), 1)
            classifier = Classifier(
                classifier.exponents - step * slopes.exponents,
                classifier.weights - step * slopes.weights,
                classifier.bias - step * slopes.bias,
            )
        history.append(classifier)
    return history


def fit_alternately(inputs: np.ndarray, is_face: np.ndarray, exponents: np.ndarray, rounds: int) -> list[Classifier]:
    """Algorithm 1. The classifier after each SVM fit, the first being on the exponents as given."""
    history = [fit_svm(inputs, is_face, exponents)]
    while len(history) < rounds and (moved := wolfe_step(history[-1], inputs, is_face)) is not None:
        history.append(fit_svm(inputs, is_face, moved))
    return history


def wolfe_step(classifier: Classifier, inputs: np.ndarray, is_face: np.ndarray) -> np.ndarray | None:
    """Exponents further down the logistic penalty's slope, or None if no step meets Wolfe's conditions."""
    cost_at = partial(_cost_and_slope, classifier, inputs, is_face)
    start = classifier.exponents.ravel()
    cost, slope = cost_at(start)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # says what None does
        step = optimize.line_search(lambda w: cost_at(w)[0], lambda w: cost_at(w)[1], start, -slope, slope, cost)[0]
    return None if step is None else (start - float(step) * slope).reshape(classifier.exponents.shape)


def _cost_and_slope(
    classifier: Classifier, inputs: np.ndarray, is_face: np.ndarray, flat_exponents: np.ndarray
) -> tuple[float, np.ndarray]:
    exponents = flat_exponents.reshape(classifier.exponents.shape).astype(inputs.dtype)
    cost, slopes = gradient(classifier._replace(exponents=exponents), inputs, is_face, logistic)
    return cost, slopes.exponents.ravel()
