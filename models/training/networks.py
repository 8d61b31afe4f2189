"""The networks in floating point, and their conversion to the integers that the detector runs."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...detector.cascade.candidates import COLUMNS, LOGIT, X
from ...detector.cascade.crops import crop_pattern, grid_pattern
from ...detector.cascade.modules.context import SIDE
from ...detector.cascade.prenetwork import HIDDEN_UNITS
from ...detector.cascade.pyramid import FACE_SIZE, REACH, STRIDE, WINDOW_HEIGHT, WINDOW_WIDTH
from ...detector.nn.model_file import Model, Weights
from ...detector.simd import WORD
from .augment import COLOURS, Jitter, normalise_all
from .layers import (
    CROP_UNIT,
    CROP_ZERO,
    RESTORED_UNIT,
    Stack,
    activation_unit,
    crop_inputs,
    dequantise,
    fold,
    quantise,
    set_direction,
    unfold,
)
from .losses import expert_loss
from .recipe import Crop, Step
from .vmse import vmse_gradient

_RIM = 2 * REACH * STRIDE
_FLOORS = {"floor": 0.25, "floor_share": 1 / 32}
_VMSE_WEIGHT = 3  # against the context module's cost, which shapes the same hidden layer


class Learner(nn.Module, ABC):
    """What the training loop needs to know about a network: its crop, its cost and its integer form."""

    pattern: np.ndarray
    columns: int
    jitter: Jitter
    stack: Stack

    @abstractmethod
    def cost(self, crops: np.ndarray, targets: Tensor, unmined: int) -> tuple[Tensor, Tensor]:
        """The cost of a batch whose last `unmined` rows are random background, and each example's error."""

    @abstractmethod
    def export(self, name: str, crops: np.ndarray) -> dict[str, Weights]:
        """Stages for the model file, with ranges set from typical `crops`."""

    @abstractmethod
    def restore(self, model: Model, name: str, crops: np.ndarray) -> None:
        """The reverse of `export`."""


class CropLearner(Learner):
    def __init__(self, step: Step, crop: Crop, steers: bool) -> None:
        super().__init__()
        self.settings = crop.model_dump() | COLOURS | {"steers": int(steers)}
        self.jitter = Jitter(step.jitter, 1.15 * step.jitter, step.tilted)
        self.pattern, self.columns = crop_pattern(crop.side, crop.span, crop.fovea), crop.side
        self.stack = _expert_stack(WORD, step)

    def cost(self, crops: np.ndarray, targets: Tensor, unmined: int) -> tuple[Tensor, Tensor]:
        return expert_loss(self.stack(self._inputs(crops)), targets)

    def export(self, name: str, crops: np.ndarray) -> dict[str, Weights]:
        layers = self.stack.quantised(self._inputs(crops), torch.tensor(CROP_UNIT), CROP_ZERO)
        return {name: Weights("convolutional", layers, self.settings)}

    def restore(self, model: Model, name: str, crops: np.ndarray) -> None:
        self.stack.restore(model[name].layers, self._inputs(crops), CROP_UNIT, CROP_ZERO)

    def _inputs(self, crops: np.ndarray) -> Tensor:
        normalise_all(self.pattern, crops, **COLOURS)
        return crop_inputs(crops)


class WindowLearner(Learner):
    """The pre-network, with the VMSE cost on the middle window, and the context module over its hidden layer."""

    class_errors: Tensor

    def __init__(self, step: Step, eta: float, steers: bool) -> None:
        super().__init__()
        self.settings = {"steers": int(steers)}
        self.jitter = Jitter(step.jitter, 1.6 * step.jitter, step.tilted)  # levels lie further apart than windows do
        self.eta, self.columns = eta, WINDOW_WIDTH + _RIM
        lengths = (WINDOW_WIDTH + _RIM, WINDOW_HEIGHT + _RIM)
        self.pattern = grid_pattern(*((np.arange(n) - (n - 1) / 2) / FACE_SIZE for n in lengths))
        self.hidden = nn.Linear(WINDOW_WIDTH * WINDOW_HEIGHT, HIDDEN_UNITS, bias=False)
        self.norm = nn.BatchNorm2d(HIDDEN_UNITS, momentum=0.03)
        self.output = nn.Linear(HIDDEN_UNITS, 1)
        self.stack = _expert_stack(HIDDEN_UNITS, step)
        self.register_buffer("class_errors", torch.full((2,), 0.25))
        self._averages = _at_every_window(torch.ones(1, WINDOW_HEIGHT, WINDOW_WIDTH) / self.hidden.in_features)

    def cost(self, crops: np.ndarray, targets: Tensor, unmined: int) -> tuple[Tensor, Tensor]:
        hidden = self._hidden_layer(crops)
        cost, errors = expert_loss(self.stack(hidden), targets)
        logits = self.output(hidden[:, :, REACH, REACH]).float()[:, 0]
        with torch.no_grad():
            is_face, outputs = (targets[:, LOGIT] > 0).float(), logits.sigmoid()
            # The pre-network meets ordinary background; the mined kind is the context module's problem.
            weights = torch.where(targets[:, LOGIT] == 0, 0.1, targets[:, LOGIT]).nan_to_num()
            weights[-unmined:] = 2
            for label in (0, 1):
                members = weights * (is_face == label)
                mean = (members * (is_face - outputs) ** 2).sum() / members.sum().clamp(min=1e-6)
                self.class_errors[label].lerp_(mean, 0.02)
            slopes = weights * vmse_gradient(outputs, is_face, self.class_errors[is_face.long()], self.eta)
        return cost + _VMSE_WEIGHT * (logits * slopes).mean(), errors

    def export(self, name: str, crops: np.ndarray) -> dict[str, Weights]:
        hidden = self._hidden_layer(crops)
        unit = activation_unit(hidden)
        first = quantise(*fold(self._kernels()[..., None], self.norm), torch.tensor(1.0), 0, unit, zero_sum=True)
        second = quantise(self.output.weight[:, None, None], self.output.bias, unit, 0, torch.tensor(1.0))
        context = self.stack.quantised(hidden, unit, 0)
        return {
            "prenetwork": Weights("prenetwork", (first, second), _FLOORS),
            name: Weights("context", context, self.settings),
        }

    def restore(self, model: Model, name: str, crops: np.ndarray) -> None:
        first, second = model["prenetwork"].layers
        kernel, bias = dequantise(first, 1, 0, RESTORED_UNIT)
        gains = set_direction(self.hidden, kernel)
        unfold(self._hidden_sums(crops), gains, bias, self.norm)
        self.output.weight[:], self.output.bias[:] = dequantise(second, RESTORED_UNIT, 0, 1)
        self.stack.restore(model[name].layers, self._hidden_layer(crops), RESTORED_UNIT, 0)

    def _kernels(self) -> Tensor:
        weights = self.hidden.weight
        return (weights - weights.mean(1, keepdim=True)).view(HIDDEN_UNITS, WINDOW_HEIGHT, WINDOW_WIDTH)

    def _hidden_layer(self, crops: np.ndarray) -> Tensor:
        return self.norm(self._hidden_sums(crops)).relu_()

    def _hidden_sums(self, crops: np.ndarray) -> Tensor:
        words = crops.view(np.uint32).reshape(len(crops), -1)
        grey = torch.from_numpy((((words & 255) + (words >> 7 & 510) + (words >> 16 & 255)) >> 3).astype(np.float32))
        level = grey.mean(1, keepdim=True).round()
        grey -= level  # small whole numbers are exact in bfloat16
        with torch.autocast("cpu", enabled=False):
            means = grey @ self._averages.T
            variances = grey.square() @ self._averages.T - means.square()
        sums = functional.linear(grey, _at_every_window(self._kernels())).view(len(grey), SIDE, SIDE, HIDDEN_UNITS)
        gains = 1 / (variances.clamp(min=0).sqrt() + _FLOORS["floor"] + _FLOORS["floor_share"] * (means + level))
        return (sums * gains.view(len(grey), SIDE, SIDE, 1)).permute(0, 3, 1, 2)


def _expert_stack(inputs: int, step: Step) -> Stack:
    # Offsets are a tenth the size of logits; this lets one learning rate suit both.
    return Stack(inputs, step.layers, torch.where(torch.arange(COLUMNS) < X, 1.0, 0.1).repeat(step.experts))


def _at_every_window(kernels: Tensor) -> Tensor:
    """One wide matrix that applies the kernels to each window of a patch: far faster than a 15x20 convolution."""
    shifts = range(0, _RIM + 1, STRIDE)
    return torch.cat([functional.pad(kernels, (x, _RIM - x, y, _RIM - y)) for y in shifts for x in shifts]).flatten(1)
