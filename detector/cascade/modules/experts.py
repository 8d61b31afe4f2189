"""Reads a network's output: a gated mixture of experts, each with a score, a box and five landmarks.

An expert is sixteen outputs in the order of a candidate's columns, with its gate first. Positions are
offsets from the old centre and lengths are logarithms, both in face sizes. Cheap modules have one expert.
"""

import numpy as np

from ....errors import ModelError
from ...nn.model_file import Weights
from ...simd import inlined, kernel, load, store
from ..candidates import COLUMNS, HEIGHT, LANDMARKS, LEVEL, LOGIT, WIDTH, X, Y, face_size

GATE = LEVEL
MIRRORED_LANDMARKS = (1, 0, 2, 4, 3)


def count_experts(weights: Weights) -> int:
    experts, left_over = divmod(len(weights.layers[-1].bias), COLUMNS)
    if left_over:
        raise ModelError(f"the model is damaged: a {weights.kind} module does not end in whole experts")
    return experts


@inlined
def _mix(outputs: np.ndarray, item: int, experts: int) -> None:
    """Overwrite the first expert with the mean of all, weighted by the softmax of their gates."""
    at, strongest = item * outputs.shape[1], outputs[item, GATE]
    for expert in range(1, experts):
        strongest = max(strongest, outputs[item, expert * COLUMNS + GATE])
    mixed, weights = load(outputs, at) * 0, 0.0
    for expert in range(experts):
        weight = np.exp(outputs[item, expert * COLUMNS + GATE] - strongest)
        mixed, weights = mixed + load(outputs, at + expert * COLUMNS) * weight, weights + weight
    store(outputs, at, mixed / weights)


@kernel
def refit(
    outputs: np.ndarray,
    batch: np.ndarray,
    reading: tuple[int, float, bool],
    threshold: float,
    survivors: np.ndarray,
    count: int,
) -> int:
    """Append the candidates of `batch` that `outputs` pass, refitted, and return the new count.

    `reading` is the number of experts, the old logit's share in the new, and whether the input was mirrored.
    """
    experts, carry, mirrored = reading
    for item in range(len(batch)):
        if experts > 1:
            _mix(outputs, item, experts)
        logit = outputs[item, LOGIT] * (1 - carry) + batch[item, LOGIT] * carry
        if not logit >= threshold:
            continue
        x, y, down = batch[item, X], batch[item, Y], face_size(batch, item)
        across = -down if mirrored else down
        survivors[count, LEVEL], survivors[count, LOGIT] = batch[item, LEVEL], logit
        survivors[count, X] = x + across * min(max(outputs[item, X], -1.0), 1.0)
        survivors[count, Y] = y + down * min(max(outputs[item, Y], -1.0), 1.0)
        for length in (WIDTH, HEIGHT):
            survivors[count, length] = down * np.exp(min(max(outputs[item, length], np.float32(-1)), np.float32(1)))
        for point in range(5):
            seen = LANDMARKS + 2 * (MIRRORED_LANDMARKS[point] if mirrored else point)
            survivors[count, LANDMARKS + 2 * point] = x + across * outputs[item, seen]
            survivors[count, LANDMARKS + 2 * point + 1] = y + down * outputs[item, seen + 1]
        count += 1
    return count
