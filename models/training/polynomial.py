"""The polynomial classifiers of Karbasi and Salavati: a linear rule on monomials of the inputs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from ...detector.cascade.modules.polyvote import LARGEST_POWER, safe_log

_SPREAD = 0.5  # the standard deviation of a random monomial's logarithm
_BOX = 0.05  # the SVM's C, for monomials of unit variance


class Classifier(NamedTuple):
    """Says "face" when weights · exp(exponents ln x) + bias is positive."""

    exponents: np.ndarray
    weights: np.ndarray
    bias: float

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return monomials(inputs, self.exponents) @ self.weights + self.bias


def monomials(inputs: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    """z = exp(W ln x) for each row x, whose values are typically near 1. Finite for zeros and for any W."""
    return np.exp((safe_log(inputs) @ exponents.T).clip(-LARGEST_POWER, LARGEST_POWER))


def random_exponents(inputs: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each row sums to zero, so that a monomial is a ratio and ignores the gain of its inputs."""
    exponents = rng.standard_normal((count, inputs.shape[1]), np.float32)
    exponents -= exponents.mean(axis=1, keepdims=True)
    return exponents * _SPREAD / (safe_log(inputs) @ exponents.T).std(axis=0).clip(min=1e-2)[:, None]


def fit_svm(inputs: np.ndarray, is_face: np.ndarray, exponents: np.ndarray) -> Classifier:
    """The linear SVM on these monomials."""
    scaler = StandardScaler()
    values = scaler.fit_transform(monomials(inputs, exponents))
    svm = LinearSVC(C=_BOX, dual=False, tol=1e-2, class_weight="balanced").fit(values, is_face)
    weights = svm.coef_[0] / scaler.scale_
    return Classifier(exponents, weights.astype(np.float32), float(svm.intercept_[0] - weights @ scaler.mean_))


def fit_voters(
    inputs: np.ndarray, is_face: np.ndarray, parts: Iterable[np.ndarray], terms: int, rng: np.random.Generator
) -> list[Classifier]:
    """For each part, which lists columns of `inputs`, an SVM on `terms` random monomials of them."""
    return [fit_svm(seen, is_face, random_exponents(seen, terms, rng)) for seen in (inputs[:, part] for part in parts)]


def votes(voters: Iterable[Classifier], parts: Iterable[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """Whether each voter takes each row of `inputs` for a face."""
    return np.array([voter(inputs[:, part]) > 0 for voter, part in zip(voters, parts, strict=True)])


def random_parts(layout: np.ndarray, count: int, side: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """`count` rows of `size` input numbers, each drawn from its own square of `layout`, a picture of those numbers."""
    corners = rng.integers(np.subtract(layout.shape[:2], side - 1), size=(count, 2))
    return np.array([rng.choice(layout[y : y + side, x : x + side].ravel(), size, replace=False) for y, x in corners])
