"""The variance-penalised squared error (VMSE) of Lemaire, Bernier, Collobert and Clérot."""

from typing import Any


def vmse_gradient(output: Any, target: Any, class_error: Any, eta: float) -> Any:
    """The slope of e² + eta (e² - m)² by the input of a sigmoid unit, where e = target - output.

    m is `class_error`, the mean e² of the example's class, held fixed. Plain arithmetic, so that it serves
    PyTorch tensors and Numba scalars alike.
    """
    error = target - output
    return -2 * error * output * (1 - output) * (1 + 2 * eta * (error * error - class_error))
