"""The integer matrix product under every network, and the layout of its weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..simd import (
    LANES,
    NARROW_SUMS,
    PATH,
    VECTOR,
    WORD,
    dot4_narrow,
    inlined,
    ints,
    load_words,
    registers,
    repeat_word,
    store,
    widen,
)

MAX_ACTIVATION = 127
MANY_REGISTERS = PATH == "avx512-vnni"
# AVX2 saves nearly half its multiplications if a *run* of words can be summed in 16 bits before it is widened.
LONGEST_RUN = 8
RUN_WEIGHT_LIMIT = np.iinfo(np.int16).max // MAX_ACTIVATION


class Patch(NamedTuple):
    """The part of an input that one output sees. Sizes are in bytes."""

    rows: int
    row_size: int
    row_stride: int


def in_whole_words(kernel: np.ndarray) -> np.ndarray:
    """(outputs, rows, bytes) weights, with each row of the patch padded to a whole word."""
    rows = kernel.reshape(*kernel.shape[:2], -1)
    return np.pad(rows, ((0, 0), (0, 0), (0, -rows.shape[2] % WORD)))


def heaviest_runs(weights: np.ndarray, run: int) -> np.ndarray:
    """For each output, the most weight of one sign that meets in a 16-bit sum: half of each word, over a run."""
    flat = weights.reshape(len(weights), -1).astype(np.float32)
    halves = np.pad(flat, ((0, 0), (0, -flat.shape[1] % (run * WORD)))).reshape(len(flat), -1, run, 2, 2)
    return np.max([np.einsum("orwhb->orh", (sign * halves).clip(0)) for sign in (1, -1)], axis=(0, 2, 3))


def longest_run(weights: np.ndarray) -> int:
    """Over how many words no input can overflow these weights' narrow sums."""
    run = LONGEST_RUN
    while NARROW_SUMS and heaviest_runs(weights, run).max() > RUN_WEIGHT_LIMIT:
        run //= 2
    return run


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
        patch: Patch,
        weights: np.ndarray,
        run: int,
        channels: int,
        sums: np.ndarray,
    ) -> None:
        """sums[p, c] = weights[c] · the patch of `source` at locate(starts, p), for `count` rounded up to a tile.

        `run` is from `longest_run`.
        """
        rows, row_size, row_stride = patch
        block_size = rows * row_size * LANES
        tile, wide = registers(tile_size), registers(tile_size)
        for block in range(0, channels // LANES, blocks):
            for position in range(0, count, positions):
                for slot in range(tile_size):
                    tile[slot] = wide[slot] = ints(0)
                weight, left = block * block_size, run
                for row in range(rows):
                    for word in range(row_size // WORD):
                        for p in range(positions):
                            values = repeat_word(source, locate(starts, position + p) + row * row_stride + word * WORD)
                            for b in range(blocks):
                                slot, factors = p * blocks + b, load_words(weights, weight + b * block_size)
                                tile[slot] = dot4_narrow(tile[slot], values, factors)
                        weight, left = weight + VECTOR, left - 1
                        if NARROW_SUMS and not left:
                            left = run
                            for slot in range(tile_size):
                                wide[slot], tile[slot] = wide[slot] + widen(tile[slot]), ints(0)
                for p in range(positions):
                    for b in range(blocks):
                        slot = p * blocks + b
                        store(sums, (position + p) * channels + (block + b) * LANES, wide[slot] + widen(tile[slot]))

    return multiply
