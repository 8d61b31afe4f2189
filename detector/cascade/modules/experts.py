"""Reads a network's output: a gated mixture of experts, each with a score, a box and five landmarks.

An expert is sixteen outputs in the order of a candidate's columns, with its gate first. Positions are
offsets from the old centre and lengths are logarithms, both in face sizes. Cheap modules have one expert.
"""

from typing import NamedTuple

import numpy as np

from ....configs.schema import Stage
from ....errors import ModelError
from ...nn.model_file import Weights
from ...simd import inlined, kernel, load, store
from ..candidates import ANGLE, COLUMNS, HEIGHT, LANDMARKS, LOGIT, WIDTH, X, Y, face_size, landmark_roll
from ..crops import crop_angle
from ..thresholds import threshold_for

GATE = ANGLE  # no expert gives an angle: it follows from the landmarks
MIRRORED_LANDMARKS = (1, 0, 2, 4, 3)


class Decoding(NamedTuple):
    """How to read a network's outputs.

    Attributes:
        carry: the old logit's share in the new.
        steers: the landmarks are good enough to set the angle, which else stays that of the crop.
    """

    experts: int
    carry: float
    mirrored: bool
    steers: bool


def decoding_for(weights: Weights, stage: Stage, mirrored: bool) -> Decoding:
    return Decoding(count_experts(weights), float(stage.carry), mirrored, bool(weights.settings.get("steers")))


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
def decode(
    outputs: np.ndarray,
    batch: np.ndarray,
    decoding: Decoding,
    thresholds: np.ndarray,
    survivors: np.ndarray,
    count: int,
) -> int:
    """Append the candidates of `batch` that `outputs` pass, refitted, and return the new count."""
    for item in range(len(batch)):
        if decoding.experts > 1:
            _mix(outputs, item, decoding.experts)
        logit = outputs[item, LOGIT] * (1 - decoding.carry) + batch[item, LOGIT] * decoding.carry
        if logit >= threshold_for(thresholds, face_size(batch, item)):
            survivors[count, LOGIT] = logit
            _refit(outputs, batch, item, decoding, survivors[count])
            count += 1
    return count


@inlined
def _refit(outputs: np.ndarray, batch: np.ndarray, item: int, decoding: Decoding, face: np.ndarray) -> None:
    """Bring a box, landmarks and angle from the crop's axes into the frame's."""
    size, angle, across = face_size(batch, item), crop_angle(batch[item, ANGLE]), -1 if decoding.mirrored else 1
    cos, sin = (np.cos(angle) * size, np.sin(angle) * size) if angle else (np.float64(size), 0.0)
    x, y, u, v = batch[item, X], batch[item, Y], _within_one(outputs[item, X]) * across, _within_one(outputs[item, Y])
    face[X], face[Y] = x + u * cos - v * sin, y + u * sin + v * cos
    # A face is nearer an ellipse than a rectangle, so its box hardly grows when it tilts.
    width, height = np.exp(_within_one(outputs[item, WIDTH])), np.exp(_within_one(outputs[item, HEIGHT]))
    face[WIDTH] = np.sqrt((width * cos) ** 2 + (height * sin) ** 2)
    face[HEIGHT] = np.sqrt((width * sin) ** 2 + (height * cos) ** 2)
    for point in range(5):
        seen = LANDMARKS + 2 * (MIRRORED_LANDMARKS[point] if decoding.mirrored else point)
        u, v = outputs[item, seen] * across, outputs[item, seen + 1]
        face[LANDMARKS + 2 * point], face[LANDMARKS + 2 * point + 1] = x + u * cos - v * sin, y + u * sin + v * cos
    face[ANGLE] = angle + across * landmark_roll(outputs, item) if decoding.steers else angle


@inlined
def _within_one(value: float) -> float:
    return np.minimum(np.maximum(value, np.float32(-1)), np.float32(1))
