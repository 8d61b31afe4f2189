"""Stacks of convolutions in floating point, and their conversion to and from the integers that the detector runs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...detector.nn.matmul import LONGEST_RUN, MAX_ACTIVATION, RUN_WEIGHT_LIMIT, heaviest_runs, in_whole_words
from ...detector.nn.model_file import Layer

CROP_ZERO, CROP_UNIT = 64, 1 / 32  # a byte of a normalised crop stands for (byte - zero) * unit
# What one step of an activation stands for when integer weights are taken up again. Batch norm's gains are then near 1.
RESTORED_UNIT = 1 / 24
# Batch norm ignores the size of the weights before it, but the learning rate does not. Training leaves it here.
_TRAINED_RMS = 0.12


class Block(nn.Module):
    """Convolution, batch norm, ReLU. The weights are a matrix, which is what the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.shape, self.stride = (outputs, kernel, kernel, inputs), stride
        self.matrix = nn.Linear(kernel * kernel * inputs, outputs, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.03)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.sums(x)).relu_()

    def sums(self, x: Tensor) -> Tensor:
        if x.shape[2] == self.shape[1]:  # a matrix product is much faster than a convolution at one position
            return self.matrix(x.permute(0, 2, 3, 1).flatten(1))[:, None, None].permute(0, 3, 1, 2)
        return functional.conv2d(x, self.matrix.weight.view(self.shape).permute(0, 3, 1, 2), stride=self.stride)


class Stack(nn.Module):
    """Blocks of (channels, kernel, stride), then a linear layer with an output for each of `units`, scaled by it."""

    units: Tensor

    def __init__(self, inputs: int, layers: Sequence[tuple[int, int, int]], units: Tensor) -> None:
        super().__init__()
        depths = [inputs, *(layer[0] for layer in layers)]
        self.blocks = [Block(depth, *layer) for depth, layer in zip(depths, layers, strict=False)]
        self.body = nn.Sequential(*self.blocks)
        self.head = nn.Linear(depths[-1], len(units))
        self.register_buffer("units", units)

    def forward(self, x: Tensor) -> Tensor:
        features = self.body(x).flatten(1)
        with torch.autocast("cpu", enabled=False):
            return self.head(features.float()) * self.units

    def quantised(self, x: Tensor, unit: Tensor, zero: float) -> tuple[Layer, ...]:
        """Layers for an input byte that means (byte - `zero`) * `unit`. Typical inputs `x` set the ranges."""
        layers = []
        for block in self.blocks:
            x = block(x)
            next_unit = activation_unit(x)
            kernel, bias = fold(block.matrix.weight.view(block.shape), block.norm)
            layers.append(quantise(kernel, bias, unit, zero, next_unit, block.stride))
            unit, zero = next_unit, 0
        head = self.head.weight[:, None, None], self.head.bias
        return (*layers, quantise(*head, unit, zero, 1 / self.units))

    def fits(self, layers: Sequence[Layer]) -> bool:
        shapes = [(block.shape, block.stride) for block in self.blocks]
        shapes.append(((self.head.out_features, 1, 1, self.head.in_features), 1))
        return shapes == [(layer.kernel.shape, layer.stride) for layer in layers]

    def restore(self, layers: Sequence[Layer], x: Tensor, unit: float, zero: float) -> None:
        """The reverse of `quantised`, for a stack in `eval` mode."""
        for block, layer in zip(self.blocks, layers, strict=False):
            kernel, bias = dequantise(layer, unit, zero, RESTORED_UNIT)
            gains = set_direction(block.matrix, kernel)
            unfold(block.sums(x), gains, bias, block.norm)
            x, unit, zero = block(x), RESTORED_UNIT, 0
        self.head.weight[:], self.head.bias[:] = dequantise(layers[-1], unit, zero, 1 / self.units)


def crop_inputs(crops: np.ndarray) -> Tensor:
    """Normalised crops as a stack takes them."""
    dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32  # exact in either
    return torch.from_numpy(crops).to(dtype).sub_(CROP_ZERO).mul_(CROP_UNIT).permute(0, 3, 1, 2)


def fold(kernel: Tensor, norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    """The kernel and bias that do the work of `kernel` and then `norm`."""
    assert norm.running_mean is not None and norm.running_var is not None
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return kernel * gain[:, None, None, None], norm.bias - norm.running_mean * gain


def unfold(sums: Tensor, gains: Tensor, bias: Tensor, norm: nn.BatchNorm2d) -> None:
    """Make `norm` give `gains` * sums + `bias`, for sums like these."""
    assert norm.running_mean is not None and norm.running_var is not None
    norm.running_var[:], norm.running_mean[:] = torch.var_mean(sums, (0, 2, 3))
    norm.weight[:] = gains * (norm.running_var + norm.eps).sqrt()
    norm.bias[:] = bias + gains * norm.running_mean


def set_direction(matrix: nn.Linear, kernel: Tensor) -> Tensor:
    """Set each row of `matrix` along that of `kernel`. Returns what they must be multiplied by to equal it."""
    gains = kernel.square().mean(1).sqrt().clamp(min=1e-9) / _TRAINED_RMS
    matrix.weight[:] = kernel / gains[:, None]
    return gains


def activation_unit(x: Tensor) -> Tensor:
    """For each channel, what one step of seven bits stands for."""
    peaks = x.amax((0, 2, 3))
    return peaks.clamp(min=float(peaks.max()) / 30 + 1e-6) / MAX_ACTIVATION


def dequantise(layer: Layer, unit: float, zero: float, next_unit: Tensor | float) -> tuple[Tensor, Tensor]:
    """The reverse of `quantise`, with the kernel as a matrix."""
    kernel = torch.tensor(layer.kernel).flatten(1) * (torch.tensor(layer.scale) * next_unit)[:, None]
    return kernel / unit, torch.tensor(layer.bias) * next_unit + zero * kernel.sum(1)


def quantise(
    kernel: Tensor, bias: Tensor, unit: Tensor, zero: float, next_unit: Tensor, stride: int = 1, zero_sum: bool = False
) -> Layer:
    kernel = kernel * unit
    steps = kernel.abs().amax((1, 2, 3)).clamp(min=1e-12) / (126 if zero_sum else 127)
    # Coarse enough for AVX2's longest runs, even if every weight of a run is rounded up.
    heaviest = torch.from_numpy(heaviest_runs(in_whole_words(kernel.numpy()), LONGEST_RUN))
    steps = steps.maximum(heaviest / (RUN_WEIGHT_LIMIT - LONGEST_RUN))
    exact = (kernel / steps[:, None, None, None]).flatten(1).double()
    # Rounding the running total carries each weight's error on to the next, so the sum survives.
    whole = exact.cumsum(1).round().diff(prepend=torch.zeros(len(exact), 1)) if zero_sum else exact.round()
    bias = bias - zero * steps * whole.sum(1).float()
    return Layer(
        whole.view(kernel.shape).to(torch.int8).numpy(), (steps / next_unit).numpy(), (bias / next_unit).numpy(), stride
    )
