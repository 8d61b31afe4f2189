"""The VMSE paper's 300-8-1 sigmoid network, trained one example at a time."""

from typing import Any, NamedTuple

import numba
import numpy as np

from ...detector.nn.matmul import aligned
from ...detector.simd import LANES, floats, inlined, ints, load, store
from ..training.vmse import vmse_gradient
from .windows import DEVIATION, MID_GREY, PIXELS, Windows

HIDDEN = 8
LEARNING_RATE, MOMENTUM = 0.01, 0.5
INPUT_UNIT = 1 / DEVIATION
_MOST_PATIENCES = 10  # on data that the network separates, the cost falls for ever
ROW = (PIXELS // LANES + 1) * LANES  # the pixels, the bias's input, and zeros up to whole vectors

# Not cached on disk, where an edit to the shared gradient would leave stale machine code.
_compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})
_gradient = inlined(vmse_gradient)


class Perceptron(NamedTuple):
    hidden: np.ndarray  # a ROW of weights for each unit
    output: np.ndarray  # a weight for each hidden unit, then the bias


class Fit(NamedTuple):
    network: Perceptron
    best_epoch: int


def as_inputs(windows: Windows) -> Windows:
    """Pad each window to a ROW. They stay bytes, so that a set fits in the processor's cache."""
    rows = np.full((len(windows.pixels), ROW), MID_GREY, np.uint8)
    rows[:, :PIXELS], rows[:, PIXELS] = windows.pixels, 255
    return Windows(rows, windows.is_face)


def random_perceptron(rng: np.random.Generator) -> Perceptron:
    return _copy(Perceptron(rng.uniform(-0.1, 0.1, HIDDEN * ROW), rng.uniform(-0.1, 0.1, HIDDEN + 1)))


def _copy(network: Perceptron, times: float = 1) -> Perceptron:
    parts = ((part * times).astype(np.float32) for part in network)
    return Perceptron(*(aligned(part.view(np.uint8)).view(np.float32) for part in parts))


def fit(learning: Windows, validation: Windows, eta: float, seed: int, patience: int) -> Fit:
    """The weights of least validation cost, once it has not fallen for `patience` epochs.

    A seed starts and shuffles alike at every eta, so that runs can be compared in pairs.
    """
    rng = np.random.default_rng(seed)
    network = random_perceptron(rng)
    velocity = _copy(network, times=0)
    outputs = predict(network, learning.pixels)
    best, least = Fit(_copy(network), 0), np.inf
    for epoch in range(1, _MOST_PATIENCES * patience + 1):
        means = class_moments(outputs, learning.is_face)[0]
        outputs = descend(network, velocity, learning, rng.permutation(len(outputs)), means, eta)
        means, variances = class_moments(predict(network, validation.pixels), validation.is_face)
        if (cost := np.mean(means + eta * variances)) < least:
            best, least = Fit(_copy(network), epoch), cost
        if epoch - best.best_epoch >= patience:
            break
    return best


def class_moments(outputs: np.ndarray, is_face: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of the squared error, each for non-faces and then faces."""
    errors = (is_face - outputs) ** 2
    classes = errors[~is_face], errors[is_face]
    return np.array([members.mean() for members in classes]), np.array([members.var() for members in classes])


@_compiled
def predict(network: Perceptron, rows: np.ndarray) -> np.ndarray:
    hidden, sums = np.ones(HIDDEN + 1, np.float32), np.empty((HIDDEN, LANES), np.float32)
    outputs = np.empty(len(rows), np.float32)
    for example in range(len(rows)):
        outputs[example] = _forward(network, rows, example, sums, hidden)
    return outputs


@_compiled
def descend(
    network: Perceptron, velocity: Perceptron, windows: Windows, order: np.ndarray, means: np.ndarray, eta: float
) -> np.ndarray:
    """One epoch, in place: v = momentum v - rate gradient, w += v. Returns each example's output as it was met."""
    hidden, sums = np.ones(HIDDEN + 1, np.float32), np.empty((HIDDEN, LANES), np.float32)
    outputs, unit_steps = np.empty(len(order), np.float32), np.empty(HIDDEN, np.float32)
    for example in order:
        target = int(windows.is_face[example])
        outputs[example] = _forward(network, windows.pixels, example, sums, hidden)
        step = -LEARNING_RATE * _gradient(outputs[example], target, means[target], eta)
        for unit in range(HIDDEN):
            unit_steps[unit] = step * network.output[unit] * hidden[unit] * (1 - hidden[unit])
        for at in range(0, ROW, LANES):
            inputs = _inputs(windows.pixels, example, at)
            for unit in range(HIDDEN):
                change = load(velocity.hidden, unit * ROW + at) * MOMENTUM + inputs * unit_steps[unit]
                store(velocity.hidden, unit * ROW + at, change)
                store(network.hidden, unit * ROW + at, load(network.hidden, unit * ROW + at) + change)
        for unit in range(HIDDEN + 1):
            velocity.output[unit] = velocity.output[unit] * MOMENTUM + step * hidden[unit]
            network.output[unit] += velocity.output[unit]
    return outputs


@inlined
def _forward(network: Perceptron, rows: np.ndarray, example: int, sums: np.ndarray, hidden: np.ndarray) -> float:
    """The output. The hidden layer is left in `hidden`, whose last element stays 1 for the bias."""
    for unit in range(HIDDEN):
        lanes = floats(ints(0))
        for at in range(0, ROW, LANES):
            lanes += load(network.hidden, unit * ROW + at) * _inputs(rows, example, at)
        store(sums, unit * LANES, lanes)
    logit = network.output[HIDDEN]
    for unit in range(HIDDEN):
        total = np.float32(0)
        for lane in range(LANES):
            total += sums[unit, lane]
        hidden[unit] = _sigmoid(total)
        logit += network.output[unit] * hidden[unit]
    return _sigmoid(logit)


@inlined
def _inputs(rows: np.ndarray, example: int, at: int) -> Any:
    return floats(load(rows, example * ROW + at) - MID_GREY) * INPUT_UNIT


@inlined
def _sigmoid(x: Any) -> Any:
    return np.float32(1) / (np.float32(1) + np.exp(-x))
