"""Operations on each of a vector's sixty-four bytes."""

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from .lanes import INT_LANES, INTS, VECTOR, Emitter, shuffle

EVEN_PIXELS = VECTOR // 3
_BYTES, _SHORTS = (ir.VectorType(ir.IntType(bits), VECTOR) for bits in (8, 16))


@intrinsic
def mean_bytes(_: Any, first: Any, second: Any) -> Emitter:
    """Rounded up, which LLVM knows to be one instruction."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = _SHORTS([1] * VECTOR)
        sums = builder.add(*(builder.zext(builder.bitcast(side, _BYTES), _SHORTS) for side in arguments))
        return builder.bitcast(builder.trunc(builder.lshr(builder.add(sums, one), one), _BYTES), INT_LANES)

    return INTS(INTS, INTS), emit


@intrinsic
def even_pixels(_: Any, low: Any, high: Any) -> Emitter:
    """Every second three-byte pixel of two vectors, from the first: `EVEN_PIXELS` of them, and a byte to spare."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second = (builder.bitcast(side, _BYTES) for side in arguments)
        return builder.bitcast(shuffle(builder, first, second, (i + i // 3 * 3 for i in range(VECTOR))), INT_LANES)

    return INTS(INTS, INTS), emit
