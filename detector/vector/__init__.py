"""The vector layer: sixteen-lane values for Numba kernels, with the same results on every processor."""

from facesieve.vector.compiling import inlined, kernel
from facesieve.vector.dot import dot4
from facesieve.vector.gather import NEARBY, gather_rising_words, gather_words, prefetch
from facesieve.vector.lanes import (
    LANES,
    WORD,
    clip,
    floats,
    floor,
    ints,
    lane_numbers,
    load,
    load_words,
    registers,
    repeat_word,
    sqrt,
    store,
    store_words,
    total,
)
from facesieve.vector.target import PATH

__all__ = [
    "LANES",
    "NEARBY",
    "PATH",
    "WORD",
    "clip",
    "dot4",
    "floats",
    "floor",
    "gather_rising_words",
    "gather_words",
    "inlined",
    "ints",
    "kernel",
    "lane_numbers",
    "load",
    "load_words",
    "prefetch",
    "registers",
    "repeat_word",
    "sqrt",
    "store",
    "store_words",
    "total",
]
