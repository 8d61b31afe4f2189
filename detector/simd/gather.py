"""Reads words from scattered places."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .lanes import I32, INT_LANES, INTS, LANES, WORD, Emitter, address, call, repeat, shuffle
from .target import PERMUTES_BYTES

_BYTE = ir.IntType(8)
_BYTES = ir.VectorType(_BYTE, LANES * WORD)
NEARBY = 2 * LANES * WORD  # the bytes that one permute chooses from


def _gather(builder: Any, start: Any, offsets: Any) -> Any:
    pointers = builder.gep(start, [offsets], source_etype=_BYTE)
    pointers.type = ir.VectorType(I32.as_pointer(), LANES)  # llvmlite does not know that this gives a vector
    every_lane = ir.VectorType(ir.IntType(1), LANES)([1] * LANES)
    name = "llvm.masked.gather.v16i32.v16p0"
    return call(builder, name, INT_LANES, pointers, I32(1), every_lane, INT_LANES(ir.Undefined))


def _permute(builder: Any, start: Any, offsets: Any, base: Any) -> Any:
    """Right for the lanes whose words lie within `NEARBY` bytes after `base`."""
    window = builder.bitcast(builder.gep(start, [base]), _BYTES.as_pointer())
    low, high = (builder.load(builder.gep(window, [I32(half)]), align=1) for half in (0, 1))
    firsts = builder.bitcast(builder.sub(offsets, repeat(builder, base)), _BYTES)
    firsts = shuffle(builder, firsts, firsts, (byte // WORD * WORD for byte in range(_BYTES.count)))
    choice = builder.add(firsts, _BYTES(list(range(WORD)) * LANES))
    return builder.bitcast(call(builder, "llvm.x86.avx512.vpermi2var.qi.512", _BYTES, low, choice, high), INT_LANES)


@intrinsic
def gather_words(_: Any, array: Any, index: Any, offsets: Any) -> Emitter:
    """In each lane, the word at `index` plus that lane's offset in bytes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _gather(builder, address(context, builder, signature, arguments, _BYTE), arguments[2])

    return INTS(array, index, INTS), emit


@intrinsic
def gather_rising_words(_: Any, array: Any, index: Any, offsets: Any) -> Emitter:
    """`gather_words` for offsets that never fall, in an array padded by `NEARBY`. Much faster if they lie close."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, lanes = address(context, builder, signature, arguments, _BYTE), arguments[2]
        if not PERMUTES_BYTES:
            return _gather(builder, start, lanes)
        ends = [builder.extract_element(lanes, I32(lane)) for lane in (0, 7, 8, 15)]
        spans = builder.or_(*(builder.sub(builder.add(ends[n + 1], I32(WORD - 1)), ends[n]) for n in (0, 2)))
        with builder.if_else(builder.icmp_unsigned("<", spans, I32(NEARBY))) as (close, apart):
            with close:
                low, high = (_permute(builder, start, lanes, base) for base in ends[::2])
                permuted = shuffle(builder, low, high, [*range(8), *range(24, 32)]), builder.block
            with apart:
                gathered = _gather(builder, start, lanes), builder.block
        words = builder.phi(INT_LANES)
        words.add_incoming(*permuted)
        words.add_incoming(*gathered)
        return words

    return INTS(array, index, INTS), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Emitter:
    """Start bringing a cache line in from memory. An index out of bounds does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        line = address(context, builder, signature, arguments, _BYTE)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(3), I32(1))

    return types.none(array, index), emit
