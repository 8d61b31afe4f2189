"""The vector layer: sixteen-lane values for Numba kernels, with the same results on every processor."""

from .compiling import inlined, kernel
from .dot import NARROW_SUMS, dot4, dot4_narrow, widen
from .gather import NEARBY, gather_rising_words, gather_words, prefetch
from .lanes import (
    LANES,
    VECTOR,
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
from .pixels import EVEN_PIXELS, even_pixels, mean_bytes
from .target import PATH

__all__ = [
    "EVEN_PIXELS",
    "LANES",
    "NARROW_SUMS",
    "NEARBY",
    "PATH",
    "VECTOR",
    "WORD",
    "clip",
    "dot4",
    "dot4_narrow",
    "even_pixels",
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
    "mean_bytes",
    "prefetch",
    "registers",
    "repeat_word",
    "sqrt",
    "store",
    "store_words",
    "total",
    "widen",
]
