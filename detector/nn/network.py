"""Runs a stack of quantised layers: 7-bit activations, 8-bit weights, 32-bit sums."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import ModelError
from ..simd import LANES, clip, floats, inlined, ints, kernel, load, store
from .matmul import MANY_REGISTERS, MAX_ACTIVATION, Patch, aligned, longest_run, multiplier, pack_kernel
from .model_file import Layer, Weights

_CHUNK = 64  # positions whose sums are held at once: few enough to stay in the first-level cache
_TILE_POSITIONS, _TILE_BLOCKS = (8, 2) if MANY_REGISTERS else (4, 1)


_LAYOUT = np.dtype(
    [
        ("positions", "i8"),  # for each input
        *((field, "i8") for field in Patch._fields),
        ("run", "i8"),
        ("channels", "i8"),
        ("first_weight", "i8"),
        ("first_start", "i8"),
        ("first_channel", "i8"),
    ]
)


class Network(NamedTuple):
    """Layers packed for `forward`, which takes `input_size` bytes and gives `output_size` floats."""

    layout: np.ndarray  # a record for each layer
    weights: np.ndarray
    starts: np.ndarray  # for each layer, where each position of a batch starts in its input
    scales: np.ndarray
    biases: np.ndarray
    batch: int
    input_size: int
    output_size: int
    largest_size: int


@functools.lru_cache(maxsize=32)
def packed(weights: Weights, input_shape: tuple[int, int, int], batch: int) -> Network:
    """`pack_network`, once for all the detectors and trackers that share a model."""
    return pack_network(weights.layers, input_shape, batch)


def pack_network(layers: Sequence[Layer], input_shape: tuple[int, int, int], batch: int) -> Network:
    """`batch` inputs, a multiple of eight, go through together, so that each weight loaded serves several."""
    height, width, depth = input_shape
    sizes = [height * width * depth]
    layout: list[tuple[int, ...]] = []
    weights: list[np.ndarray] = []
    starts: list[np.ndarray] = []
    scales: list[np.ndarray] = []
    biases: list[np.ndarray] = []
    for layer in layers:
        outputs, rows, columns, inputs = layer.kernel.shape
        if not (0 < rows <= height and 0 < columns <= width and 0 < inputs <= depth and outputs and layer.stride > 0):
            raise ModelError("the model is damaged: a layer does not fit its input")
        extra = -outputs % (LANES * _TILE_BLOCKS)
        item, y, x = np.ogrid[:batch, : height - rows + 1 : layer.stride, : width - columns + 1 : layer.stride]
        offsets = [sum(map(len, parts)) for parts in (weights, starts, scales)]
        padded = np.pad(layer.kernel, ((0, extra), (0, 0), (0, 0), (0, depth - inputs)))
        patch = Patch(rows, columns * depth, width * depth)
        layout.append((y.size * x.size, *patch, longest_run(padded), outputs + extra, *offsets))
        weights.append(pack_kernel(padded))
        starts.append((((item * height + y) * width + x) * depth).ravel())
        scales.append(np.pad(layer.scale, (0, extra)))
        biases.append(np.pad(layer.bias, (0, extra)))
        height, width, depth = y.size, x.size, outputs + extra
        sizes.append(height * width * depth)
    if not layers or height * width > 1:
        raise ModelError("the model is damaged: a network does not end in a dense layer")
    return Network(
        np.array(layout, _LAYOUT),
        aligned(np.concatenate(weights)),
        np.concatenate(starts, dtype=np.int32),
        np.concatenate(scales, dtype=np.float32),
        np.concatenate(biases, dtype=np.float32),
        batch=batch,
        input_size=sizes[0],
        output_size=sizes[-1],
        largest_size=max(sizes),
    )


@inlined
def _look_up(starts: np.ndarray, position: int) -> int:
    return starts[np.uintp(position)]  # unsigned, or Numba would test for a negative index


_multiply = multiplier(_TILE_POSITIONS, _TILE_BLOCKS, _look_up)


@inlined
def activate(values: Any) -> Any:
    """ReLU, rounded to seven bits."""
    return ints(clip(values + 0.5, 0, MAX_ACTIVATION))


@kernel
def forward(network: Network, inputs: np.ndarray, count: int, outputs: np.ndarray) -> None:
    """Run the first `count` inputs of a batch, which lie end to end, into the rows of `outputs`."""
    layout = network.layout
    source = inputs
    target = np.empty(network.batch * network.largest_size, np.uint8)
    spare = np.empty(network.batch * network.largest_size, np.uint8)
    for number in range(len(layout)):
        layer = layout[number]
        positions, channels, first_channel = layer.positions * count, layer.channels, layer.first_channel
        patch = Patch(layer.rows, layer.row_size, layer.row_stride)
        sums = np.empty(_CHUNK * channels, np.int32)
        for done in range(0, positions, _CHUNK):
            chunk = min(_CHUNK, positions - done)
            starts, weights = network.starts[layer.first_start + done :], network.weights[layer.first_weight :]
            _multiply(source, starts, chunk, patch, weights, layer.run, channels, sums)
            for channel in range(0, channels, LANES):
                scale = load(network.scales, first_channel + channel)
                bias = load(network.biases, first_channel + channel)
                for position in range(chunk):
                    values = floats(load(sums, position * channels + channel)) * scale + bias
                    if number == len(layout) - 1:
                        store(outputs, (done + position) * channels + channel, values)
                    else:
                        store(target, (done + position) * channels + channel, activate(values))
        source, target, spare = target, spare, target
