"""Sixteen int32 or float32 lanes as one Numba value, which LLVM spreads over the registers that exist.

The arithmetic operators work lane by lane, and a scalar on either side is repeated. A *word* is four
neighbouring bytes in one lane. Nothing checks bounds, so buffers are padded for their last vector.
Each function below returns a Numba signature and the code that emits its instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
WORD = 4
VECTOR = LANES * WORD  # in bytes
Emitter = tuple[Any, Callable[..., Any]]
I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, scalar: types.Type) -> None:
        self.scalar = scalar
        super().__init__(f"Vector({scalar})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.scalar).get_value_type(), LANES))


INTS, FLOATS = Vector(types.int32), Vector(types.float32)
INT_LANES, _FLOAT_LANES = ir.VectorType(I32, LANES), ir.VectorType(ir.FloatType(), LANES)


def call(builder: Any, name: str, result: ir.Type, *arguments: Any) -> Any:
    """Call an LLVM intrinsic. llvmlite's own `declare_intrinsic` does not take vectors."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(lanes))


def repeat(builder: Any, scalar: Any) -> Any:
    one = builder.insert_element(ir.VectorType(scalar.type, LANES)(ir.Undefined), scalar, I32(0))
    return shuffle(builder, one, one, [0] * LANES)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    return value if given == wanted else repeat(builder, context.cast(builder, value, given, wanted.scalar))


def address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: ir.Type) -> Any:
    """Where element `arguments[1]` of the flattened array `arguments[0]` lies."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Emitter:
    """Sixteen elements of a float32, int32 or uint8 array. Bytes are widened to int32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        lanes = builder.load(address(context, builder, signature, arguments, stored), align=1)
        return builder.zext(lanes, INT_LANES) if array.dtype == types.uint8 else lanes

    return (FLOATS if array.dtype == types.float32 else INTS)(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Emitter:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        lanes = builder.trunc(arguments[2], stored) if array.dtype == types.uint8 else arguments[2]
        builder.store(lanes, address(context, builder, signature, arguments, stored), align=1)

    return types.none(array, index, vector), emit


@intrinsic
def load_words(_: Any, array: Any, index: Any) -> Emitter:
    """Sixty-four bytes, four to a lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, signature, arguments, INT_LANES), align=1)

    return INTS(array, index), emit


@intrinsic
def store_words(_: Any, array: Any, index: Any, vector: Any) -> Emitter:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], address(context, builder, signature, arguments, INT_LANES), align=1)

    return types.none(array, index, INTS), emit


@intrinsic
def repeat_word(_: Any, array: Any, index: Any) -> Emitter:
    """The word at `index`, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeat(builder, builder.load(address(context, builder, signature, arguments, I32), align=1))

    return INTS(array, index), emit


@intrinsic(prefer_literal=True)
def registers(_: Any, count: Any) -> Emitter:
    """Room for a constant `count` of int vectors. LLVM keeps them in registers once the loops over them unroll."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(INT_LANES, count.literal_value))
        return builder.bitcast(room, INT_LANES.as_pointer())

    return types.CPointer(INTS)(count), emit


@intrinsic
def lane_numbers(_: Any) -> Emitter:
    """0, 1, ... 15."""
    return INTS(), lambda *_: INT_LANES(list(range(LANES)))


@intrinsic
def ints(_: Any, value: Any) -> Emitter:
    """Float lanes rounded towards zero, or a scalar repeated."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value == FLOATS:
            return builder.fptosi(arguments[0], INT_LANES)
        return _as_lanes(context, builder, arguments[0], value, INTS)

    return INTS(value), emit


@intrinsic
def floats(_: Any, vector: Any) -> Emitter:
    return FLOATS(INTS), lambda context, builder, signature, arguments: builder.sitofp(arguments[0], _FLOAT_LANES)


@intrinsic
def total(_: Any, vector: Any) -> Emitter:
    """The sum of the int lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, "llvm.vector.reduce.add.v16i32", I32, *arguments)

    return types.int32(INTS), emit


@intrinsic
def clip(_: Any, vector: Any, low: Any, high: Any) -> Emitter:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compare = builder.icmp_signed if vector == INTS else builder.fcmp_ordered
        lanes = arguments[0]
        for value, given, within in ((arguments[1], low, ">"), (arguments[2], high, "<")):
            bound = _as_lanes(context, builder, value, given, vector)
            lanes = builder.select(compare(within, lanes, bound), lanes, bound)
        return lanes

    return vector(vector, low, high), emit


def _float_function(name: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.{name}.v16f32", _FLOAT_LANES, *arguments)

    return intrinsic(lambda _, vector: (FLOATS(FLOATS), emit))


sqrt, floor = _float_function("sqrt"), _float_function("floor")


def _define_operator(functions: tuple[Any, ...], on_ints: str | None, on_floats: str | None) -> None:
    def result_type(left: Any, right: Any) -> Vector | None:
        return next((side for side in (left, right) if isinstance(side, Vector)), None)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, pairs = signature.return_type, zip(arguments, signature.args, strict=True)
        instruction = getattr(builder, str(on_ints if vector == INTS else on_floats))
        return instruction(*(_as_lanes(context, builder, value, given, vector) for value, given in pairs))

    for function in functions:
        type_callable(function)(lambda _: result_type)
        for sides in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(function, *sides)(emit)


_define_operator((operator.add, operator.iadd), "add", "fadd")
_define_operator((operator.sub, operator.isub), "sub", "fsub")
_define_operator((operator.mul,), "mul", "fmul")
_define_operator((operator.truediv,), None, "fdiv")
_define_operator((operator.and_,), "and_", None)
_define_operator((operator.or_,), "or_", None)
_define_operator((operator.lshift,), "shl", None)
_define_operator((operator.rshift,), "lshr", None)
