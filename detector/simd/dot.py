"""The four-way byte dot product: the one operation that needs its own instructions on each processor."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from .lanes import INTS, LANES, Emitter, call, shuffle
from .target import PATH


def _lanes(bits: int, count: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), count)


def _vnni(builder: Any, sums: Any, values: Any, weights: Any) -> Any:
    return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, values, weights)


def _avx2(builder: Any, sums: Any, values: Any, weights: Any) -> Any:
    return builder.add(sums, _avx2_widen(builder, _avx2_narrow(builder, sums.type(None), values, weights)))


def _avx2_narrow(builder: Any, sums: Any, values: Any, weights: Any) -> Any:
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", _lanes(16, 16), values, weights)
    return builder.bitcast(builder.add(builder.bitcast(sums, pairs.type), pairs), sums.type)


def _avx2_widen(builder: Any, sums: Any) -> Any:
    halves = builder.bitcast(sums, _lanes(16, 16))
    return call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, halves, halves.type([1] * 16))


def _neon_dot(builder: Any, sums: Any, values: Any, weights: Any) -> Any:
    return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, values, weights)


def _neon(builder: Any, sums: Any, values: Any, weights: Any) -> Any:
    halves = [[shuffle(builder, side, side, range(at, at + 8)) for side in (values, weights)] for at in (0, 8)]
    products = [call(builder, "llvm.aarch64.neon.smull.v8i16", _lanes(16, 8), *half) for half in halves]
    pairs = call(builder, "llvm.aarch64.neon.addp.v8i16", _lanes(16, 8), *products)
    return builder.add(sums, call(builder, "llvm.aarch64.neon.saddlp.v4i32.v8i16", sums.type, pairs))


def _portable(builder: Any, sums: Any, values: Any, weights: Any) -> Any:
    """Shifts within words and no shuffles, which every vector unit does well."""
    values, weights = (builder.bitcast(side, sums.type) for side in (values, weights))
    for shift in (0, 8, 16, 24):
        up, down = (sums.type([bits] * sums.type.count) for bits in (shift, 24))
        sums = builder.add(
            sums, builder.mul(*(builder.ashr(builder.shl(side, up), down) for side in (values, weights)))
        )
    return sums


# For each path, the lanes in one register and the instructions for one register.
_PATHS: dict[str, tuple[int, Callable[..., Any]]] = {
    "avx512-vnni": (16, _vnni),
    "avx-vnni": (8, _vnni),
    "avx2": (8, _avx2),
    "neon-dot": (4, _neon_dot),
    "neon": (4, _neon),
    "portable": (16, _portable),
}
_WIDTH, _DOT = _PATHS[PATH]
NARROW_SUMS = PATH == "avx2"


def _register_by_register(instructions: Callable[..., Any]) -> Callable[..., Any]:
    """Emit `instructions`, which take lanes of sums and then any vectors of bytes, for each register's lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = []
        for first in range(0, LANES, _WIDTH):
            part, *factors = (shuffle(builder, whole, whole, range(first, first + _WIDTH)) for whole in arguments)
            parts.append(instructions(builder, part, *(builder.bitcast(f, _lanes(8, 4 * _WIDTH)) for f in factors)))
        while len(parts) > 1:
            joined = range(2 * parts[0].type.count)
            parts = [shuffle(builder, low, high, joined) for low, high in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]

    return emit


@intrinsic
def dot4(_: Any, sums: Any, values: Any, weights: Any) -> Emitter:
    """sums + values · weights, over the four bytes of each lane.

    Weights are signed. Values must be 0 to 127: then AVX2's 16-bit pairs cannot saturate, Arm's signed
    product applies, and every path gives the same integers.
    """
    return INTS(INTS, INTS, INTS), _register_by_register(_DOT)


@intrinsic
def dot4_narrow(_: Any, sums: Any, values: Any, weights: Any) -> Emitter:
    """`dot4`, to be finished by `widen`. With `NARROW_SUMS`, each half of a word has its own sum of 16 bits."""
    return INTS(INTS, INTS, INTS), _register_by_register(_avx2_narrow if NARROW_SUMS else _DOT)


@intrinsic
def widen(_: Any, sums: Any) -> Emitter:
    return INTS(INTS), _register_by_register(_avx2_widen if NARROW_SUMS else lambda builder, part: part)
