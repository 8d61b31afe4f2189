"""Sparse filtering (Ngiam, Koh, Chen, Bhaskar and Ng): features learnt without labels."""

import numpy as np
from scipy import optimize

_SOFTNESS = 1e-8  # of the absolute value, so that it has a slope at zero


def learn_filters(inputs: np.ndarray, count: int, iterations: int, rng: np.random.Generator) -> np.ndarray:
    """An (inputs, `count`) matrix, for rows of `inputs` whose mean is zero."""
    start = rng.standard_normal(inputs.shape[1] * count)
    found = optimize.minimize(sparsity, start, (inputs,), "L-BFGS-B", jac=True, options={"maxiter": iterations})
    return found.x.reshape(-1, count).astype(inputs.dtype)


def features(inputs: np.ndarray, filters: np.ndarray, learning: np.ndarray) -> np.ndarray:
    """Positive, with a root mean square of 1 in each row. Only the `learning` inputs set each feature's scale."""
    sizes = _soft_abs(inputs @ filters) / np.linalg.norm(_soft_abs(learning @ filters), axis=0)
    return sizes / np.sqrt((sizes**2).mean(axis=1, keepdims=True))


def sparsity(flat_filters: np.ndarray, inputs: np.ndarray) -> tuple[float, np.ndarray]:
    """The sum of the features once each feature, and then each example, has unit length; and its gradient."""
    responses = inputs @ flat_filters.reshape(inputs.shape[1], -1).astype(inputs.dtype)
    sizes = _soft_abs(responses)
    feature_lengths = np.linalg.norm(sizes, axis=0)
    evened = sizes / feature_lengths
    example_lengths = np.linalg.norm(evened, axis=1, keepdims=True)
    units = evened / example_lengths

    slopes = (1 - units * units.sum(axis=1, keepdims=True)) / example_lengths
    slopes = (slopes - evened * (slopes * evened).sum(axis=0)) / feature_lengths
    return float(units.sum(dtype=float)), (inputs.T @ (slopes * responses / sizes)).ravel().astype(float)


def _soft_abs(values: np.ndarray) -> np.ndarray:
    return np.sqrt(values**2 + _SOFTNESS)
