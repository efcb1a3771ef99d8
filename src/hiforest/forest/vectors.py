"""A vector type for Numba, emitted as generic LLVM IR.

LLVM splits a vector of any length over the registers that the processor has, so one kernel serves AVX-512, AVX2
and NEON. Positions count elements from the start of an array's data, whatever its shape.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT32 = ir.IntType(32)
_operation = intrinsic(prefer_literal=True)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), vector.lanes))


def _shuffle(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(order)), order))


def _splat(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, _INT32(0))
    return _shuffle(builder, single, single, [0] * lanes)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    return _splat(builder, context.cast(builder, value, given, wanted.dtype), wanted.lanes)


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any, lanes: int) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Vector(array_type.dtype, lanes))
    return builder.bitcast(builder.gep(data, [position]), vector.as_pointer())


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    vector = arguments[0].type
    element = "f32" if vector.element == ir.FloatType() else "f64"
    signature = ir.FunctionType(vector, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{vector.count}{element}")
    return builder.call(function, arguments)


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffle(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return parts[0]


@_operation
def splat(_: Any, scalar: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _splat(builder, values[0], lanes.literal_value)

    return Vector(scalar, lanes.literal_value)(scalar, lanes), emit


@_operation
def repeat(_: Any, vector: Any, times: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], values[0], [*range(vector.lanes)] * times.literal_value)

    return Vector(vector.dtype, vector.lanes * times.literal_value)(vector, times), emit


@_operation
def load(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values[:2], lanes.literal_value), align=1)

    return Vector(array.dtype, lanes.literal_value)(array, types.intp, lanes), emit


@_operation
def load_like(_: Any, array: Any, position: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values[:2], like.lanes), align=1)

    return Vector(array.dtype, like.lanes)(array, types.intp, like), emit


@_operation
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2], vector.lanes), align=1)

    return types.none(array, types.intp, Vector(array.dtype, vector.lanes)), emit


@_operation
def gather(_: Any, array: Any, position: Any, offsets: Any, first: Any, count: Any, lanes: Any) -> Any:
    """Join `count` runs of `lanes` elements, which start at `position + offsets[first:first + count]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table = context.make_array(offsets)(context, builder, values[2]).data
        runs = []
        for run in range(count.literal_value):
            offset = builder.load(builder.gep(table, [builder.add(values[3], values[3].type(run))]))
            start = builder.add(values[1], context.cast(builder, offset, offsets.dtype, types.intp))
            runs.append(builder.load(_address(context, builder, array, values[0], start, lanes.literal_value), align=1))
        return _join(builder, runs)

    result = Vector(array.dtype, count.literal_value * lanes.literal_value)
    return result(array, types.intp, offsets, types.intp, count, lanes), emit


@_operation
def load_runs(_: Any, array: Any, position: Any, stride: Any, count: Any, lanes: Any) -> Any:
    """Join `count` runs of `lanes` elements, `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        runs, start = [], values[1]
        for _ in range(count.literal_value):
            runs.append(builder.load(_address(context, builder, array, values[0], start, lanes.literal_value), align=1))
            start = builder.add(start, values[2])
        return _join(builder, runs)

    result = Vector(array.dtype, count.literal_value * lanes.literal_value)
    return result(array, types.intp, types.intp, count, lanes), emit


@_operation
def store_runs(_: Any, array: Any, position: Any, stride: Any, vector: Any, lanes: Any) -> Any:
    """Store a vector as runs of `lanes` elements, `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        length, start = lanes.literal_value, values[1]
        for first in range(0, vector.lanes, length):
            run = _shuffle(builder, values[3], values[3], range(first, first + length))
            builder.store(run, _address(context, builder, array, values[0], start, length), align=1)
            start = builder.add(start, values[2])

    return types.none(array, types.intp, types.intp, Vector(array.dtype, vector.lanes), lanes), emit


@_operation
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Floats are cut toward zero, and integers are widened without a sign."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, target = vector.dtype, dtype.dtype
        wider = target.bitwidth > source.bitwidth
        if source == target:
            return values[0]
        if isinstance(source, types.Float):
            cast = (builder.fpext if wider else builder.fptrunc) if isinstance(target, types.Float) else builder.fptosi
        else:
            cast = builder.zext if wider else builder.trunc
        return cast(values[0], context.get_value_type(signature.return_type))

    return Vector(dtype.dtype, vector.lanes)(vector, dtype), emit


@_operation
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    return Vector(dtype.dtype, vector.lanes * vector.dtype.bitwidth // dtype.dtype.bitwidth)(vector, dtype), emit


@_operation
def lane_count(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


@_operation
def select(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen(mask, chosen, chosen), lambda context, builder, signature, values: builder.select(*values)


@_operation
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "fmuladd", _as_vector(context, builder, values[0], left, addend), *values[1:])

    return addend(left, addend, addend), emit


@_operation
def every_other(_: Any, vector: Any, first: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], values[0], range(first.literal_value, vector.lanes, 2))

    return Vector(vector.dtype, vector.lanes // 2)(vector, first), emit


@_operation
def interleave(_: Any, vector: Any) -> Any:
    """Riffle the two halves. Doing so k times transposes a matrix of 2^k rows."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = (lane // 2 + lane % 2 * vector.lanes // 2 for lane in range(vector.lanes))
        return _shuffle(builder, values[0], values[0], order)

    return vector(vector), emit


def _define(function: Any, emit: Callable[..., Any], *, unary: bool = False, compares: bool = False) -> None:
    """Make an operator or a NumPy function work on vectors. A second operand may be a scalar."""

    def result(vector: Any, other: Any) -> Vector | None:
        if isinstance(vector, Vector) and (other == vector or isinstance(other, types.Number)):
            return Vector(types.boolean, vector.lanes) if compares else vector
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *operand, signature.args[0]) for operand in operands))

    type_callable(function)(lambda _: (lambda vector: result(vector, vector)) if unary else result)
    for others in [()] if unary else [(Vector,), (types.Number,)]:
        lower_builtin(function, Vector, *others)(lower)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        compare = builder.icmp_signed if isinstance(left.type.element, ir.IntType) else builder.fcmp_ordered
        return compare(symbol, left, right)

    return emit


def _clamp(symbol: str) -> Callable[..., Any]:
    """NaN in the first operand passes through, as in NumPy."""
    return lambda builder, value, limit: builder.select(builder.fcmp_ordered(symbol, limit, value), limit, value)


def _llvm_function(name: str) -> Callable[..., Any]:
    return lambda builder, *operands: _call(builder, name, *operands)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.eq, _comparison("=="), compares=True)
_define(operator.gt, _comparison(">"), compares=True)
_define(np.maximum, _clamp(">"))
_define(np.minimum, _clamp("<"))
_define(np.sqrt, _llvm_function("sqrt"), unary=True)
_define(np.floor, _llvm_function("floor"), unary=True)
_define(np.rint, _llvm_function("rint"), unary=True)
_define(np.abs, _llvm_function("fabs"), unary=True)
