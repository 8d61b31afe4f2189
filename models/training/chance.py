"""Random draws that the augmentations share."""

import numpy as np


def sometimes(chance: float | np.ndarray, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each of `values` with that chance, and else 0."""
    return values * (rng.random(len(values)) < chance)


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
