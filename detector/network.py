"""Runs a stack of quantised layers: 7-bit activations, 8-bit weights, 32-bit sums."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from facesieve.errors import ModelError
from facesieve.models import Layer
from facesieve.vector import (
    LANES,
    PATH,
    WORD,
    clip,
    dot4,
    floats,
    inlined,
    ints,
    kernel,
    load,
    load_words,
    registers,
    repeat_word,
    store,
)

BRIGHTEST = 127  # the largest activation
VECTOR = LANES * WORD
_CHUNK = 64  # positions whose sums are held at once: few enough to stay in the first-level cache

MANY_REGISTERS = PATH == "avx512-vnni"
_TILE_POSITIONS, _TILE_BLOCKS = (8, 2) if MANY_REGISTERS else (4, 1)


class Network(NamedTuple):
    """Layers packed for `forward`, which takes `input_size` bytes and gives `output_size` floats."""

    layout: np.ndarray  # one row for each layer, unpacked in `forward`
    weights: np.ndarray
    starts: np.ndarray  # for each layer, where each position of a batch starts in its input
    scales: np.ndarray
    biases: np.ndarray
    batch: int
    input_size: int
    output_size: int
    largest_size: int


def pack_network(layers: Sequence[Layer], input_shape: tuple[int, int, int], batch: int) -> Network:
    """`batch` inputs, a multiple of eight, go through together, so that each weight loaded serves several."""
    height, width, depth = input_shape
    sizes = [height * width * depth]
    layout: list[list[int]] = []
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
        layout.append([y.size * x.size, rows, columns * depth, width * depth, outputs + extra, *offsets])
        weights.append(pack_kernel(np.pad(layer.kernel, ((0, extra), (0, 0), (0, 0), (0, depth - inputs)))))
        starts.append((((item * height + y) * width + x) * depth).ravel())
        scales.append(np.pad(layer.scale, (0, extra)))
        biases.append(np.pad(layer.bias, (0, extra)))
        height, width, depth = y.size, x.size, outputs + extra
        sizes.append(height * width * depth)
    if not layers or height * width > 1:
        raise ModelError("the model is damaged: a network does not end in a dense layer")
    return Network(
        np.array(layout, np.int64),
        aligned(np.concatenate(weights)),
        np.concatenate(starts, dtype=np.int32),
        np.concatenate(scales, dtype=np.float32),
        np.concatenate(biases, dtype=np.float32),
        batch=batch,
        input_size=sizes[0],
        output_size=sizes[-1],
        largest_size=max(sizes),
    )


def pack_kernel(weights: np.ndarray) -> np.ndarray:
    """Order (outputs, ...) weights as `multiply` reads them: by block of outputs, word of inputs, then output."""
    return weights.reshape(len(weights) // LANES, LANES, -1, WORD).swapaxes(1, 2).astype(np.int8).ravel()


def aligned(weights: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, since a vector that straddles two takes twice as long to load."""
    room = np.empty(len(weights) + VECTOR, weights.dtype)
    copy = room[-room.ctypes.data % VECTOR :][: len(weights)]
    copy[:] = weights
    return copy


def multiplier(positions: int, blocks: int, locate: Callable[[Any, int], int]) -> Callable[..., Any]:
    """Build `multiply`, whose inner loop holds the sums of `positions` by `blocks` of sixteen channels in registers."""
    tile_size = positions * blocks

    @inlined
    def multiply(
        source: np.ndarray,
        starts: Any,
        count: int,
        patch: tuple[int, int, int],
        weights: np.ndarray,
        channels: int,
        sums: np.ndarray,
    ) -> None:
        """sums[p, c] = weights[c] · the patch of `source` at locate(starts, p), for `count` rounded up to a tile.

        `patch` is its rows, the bytes in each, and the bytes between them.
        """
        rows, row_size, row_stride = patch
        block_size = rows * row_size * LANES
        tile = registers(tile_size)
        for block in range(0, channels // LANES, blocks):
            for position in range(0, count, positions):
                for slot in range(tile_size):
                    tile[slot] = ints(0)
                weight = block * block_size
                for row in range(rows):
                    for word in range(row_size // WORD):
                        for p in range(positions):
                            values = repeat_word(source, locate(starts, position + p) + row * row_stride + word * WORD)
                            for b in range(blocks):
                                slot = p * blocks + b
                                tile[slot] = dot4(tile[slot], values, load_words(weights, weight + b * block_size))
                        weight += VECTOR
                for p in range(positions):
                    for b in range(blocks):
                        store(sums, (position + p) * channels + (block + b) * LANES, tile[p * blocks + b])

    return multiply


@inlined
def _look_up(starts: np.ndarray, position: int) -> int:
    return starts[np.uintp(position)]  # unsigned, or Numba would test for a negative index


_multiply = multiplier(_TILE_POSITIONS, _TILE_BLOCKS, _look_up)


@inlined
def activate(values: Any) -> Any:
    """ReLU, rounded to seven bits."""
    return ints(clip(values + 0.5, 0, BRIGHTEST))


@kernel
def forward(network: Network, inputs: np.ndarray, count: int, outputs: np.ndarray) -> None:
    """Run the first `count` inputs of a batch, which lie end to end, into the rows of `outputs`."""
    layout = network.layout
    source = inputs
    target = np.empty(network.batch * network.largest_size, np.uint8)
    spare = np.empty(network.batch * network.largest_size, np.uint8)
    for layer in range(len(layout)):
        positions, rows, row_size, row_stride, channels, first_weight, first_start, first_channel = layout[layer]
        sums = np.empty(_CHUNK * channels, np.int32)
        for done in range(0, positions * count, _CHUNK):
            chunk = min(_CHUNK, positions * count - done)
            starts, weights = network.starts[first_start + done :], network.weights[first_weight:]
            _multiply(source, starts, chunk, (rows, row_size, row_stride), weights, channels, sums)
            for channel in range(0, channels, LANES):
                scale = load(network.scales, first_channel + channel)
                bias = load(network.biases, first_channel + channel)
                for position in range(chunk):
                    values = floats(load(sums, position * channels + channel)) * scale + bias
                    if layer == len(layout) - 1:
                        store(outputs, (done + position) * channels + channel, values)
                    else:
                        store(target, (done + position) * channels + channel, activate(values))
        source, target, spare = target, spare, target
