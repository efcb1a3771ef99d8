"""Vectors and pointers for Numba, emitted as generic LLVM IR.

LLVM splits a vector of any length over the registers that the processor has, so one kernel serves AVX-512, AVX2
and NEON. Memory is an array or a pointer; positions count elements from its start, whatever an array's shape.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Pointer = Any
_INT32 = ir.IntType(32)
_operation: Any = intrinsic(prefer_literal=True)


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


def _are_first(builder: Any, count: Any, lanes: int) -> Any:
    numbers = ir.Constant(ir.VectorType(_INT32, lanes), list(range(lanes)))
    return builder.icmp_signed("<", numbers, _splat(builder, count, lanes))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    return _splat(builder, context.cast(builder, value, given, wanted.dtype), wanted.lanes)


def _address(context: Any, builder: Any, memory_type: Any, memory: Any, position: Any) -> Any:
    if isinstance(memory_type, types.Array):
        memory = builder.extract_value(memory, context.data_model_manager[memory_type].get_field_position("data"))
    return builder.gep(memory, [position])


def _load(builder: Any, address: Any, lanes: int) -> Any:
    return builder.load(builder.bitcast(address, ir.VectorType(address.type.pointee, lanes).as_pointer()), align=1)


def _store(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    vector = arguments[0].type
    signature = ir.FunctionType(vector, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffle(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return parts[0]


@_operation
def keep_apart(_: Any) -> Any:
    """The step that calls this is not inlined, so its loops have the registers to themselves."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.attributes.add("noinline")

    return types.none(), emit


@_operation
def at(_: Any, memory: Any, position: Any) -> Any:
    """A pointer. Unlike a slice, it is one word, and indexing it has no case for negative numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _address(context, builder, memory, *values)

    return types.CPointer(memory.dtype)(memory, types.intp), emit


@_operation
def prefetch(_: Any, memory: Any, position: Any) -> Any:
    """Any position is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, memory, *values), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])

    return types.none(memory, types.intp), emit


@_operation
def splat(_: Any, scalar: Any, dtype: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], scalar, signature.return_type)

    return Vector(dtype.dtype, lanes.literal_value)(scalar, dtype, lanes), emit


@_operation
def repeat(_: Any, vector: Any, times: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], values[0], [*range(vector.lanes)] * times.literal_value)

    return Vector(vector.dtype, vector.lanes * times.literal_value)(vector, times), emit


@_operation
def stretch(_: Any, vector: Any, times: Any) -> Any:
    """Repeat each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = (builder.extract_element(values[0], _INT32(lane)) for lane in range(vector.lanes))
        return _join(builder, [_splat(builder, lane, times.literal_value) for lane in lanes])

    return Vector(vector.dtype, vector.lanes * times.literal_value)(vector, times), emit


@_operation
def load(_: Any, memory: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _load(builder, _address(context, builder, memory, *values[:2]), lanes.literal_value)

    return Vector(memory.dtype, lanes.literal_value)(memory, types.intp, lanes), emit


@_operation
def load_first(_: Any, memory: Any, count: Any) -> Any:
    """Eight lanes, with zeros after the first `count`. No more than those are read."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zeros = ir.Constant(context.get_value_type(signature.return_type), None)
        arguments = values[0], _INT32(1), _are_first(builder, values[1], 8), zeros
        function_type = ir.FunctionType(zeros.type, [argument.type for argument in arguments])
        name = f"llvm.masked.load.v8{zeros.type.element.intrinsic_name}.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)

    return Vector(memory.dtype, 8)(memory, types.int32), emit


@_operation
def store(_: Any, memory: Any, position: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _store(builder, _address(context, builder, memory, *values[:2]), values[2])

    return types.none(memory, types.intp, Vector(memory.dtype, vector.lanes)), emit


@_operation
def gather(_: Any, memory: Any, indexes: Any, lanes: Any) -> Any:
    """Join runs of `lanes` elements, one from each position in a vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        runs = []
        for run in range(indexes.lanes):
            index = builder.zext(builder.extract_element(values[1], _INT32(run)), cgutils.intp_t)
            address = _address(context, builder, memory, values[0], index)
            runs.append(_load(builder, address, lanes.literal_value))
        return _join(builder, runs)

    return Vector(memory.dtype, indexes.lanes * lanes.literal_value)(memory, indexes, lanes), emit


def _load_pair(builder: Any, address: Any) -> list[Any]:
    wide = ir.IntType(64)
    both = builder.load(builder.bitcast(address, wide.as_pointer()), align=4)
    return [builder.and_(both, wide(2**32 - 1)), builder.lshr(both, wide(32))]


@_operation
def load_pair(_: Any, memory: Any, position: Any) -> Any:
    """Two 32-bit words, without their signs, in one load: loads are scarcer than shifts."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.pack_array(builder, _load_pair(builder, _address(context, builder, memory, *values)))

    return types.UniTuple(types.int64, 2)(memory, types.intp), emit


@_operation
def look_up(_: Any, table: Any, indexes: Any) -> Any:
    """The table's elements at eight 32-bit indexes in memory."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = (_load_pair(builder, builder.gep(values[1], [_INT32(first)])) for first in range(0, 8, 2))
        return _join(builder, [_load(builder, builder.gep(values[0], [index]), 1) for pair in pairs for index in pair])

    return Vector(table.dtype, 8)(table, indexes), emit


@_operation
def load_runs(_: Any, memory: Any, position: Any, stride: Any, count: Any, lanes: Any) -> Any:
    """Join `count` runs of `lanes` elements, `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        runs, address = [], _address(context, builder, memory, *values[:2])
        for _ in range(count.literal_value):
            runs.append(_load(builder, address, lanes.literal_value))
            address = builder.gep(address, [values[2]])
        return _join(builder, runs)

    result = Vector(memory.dtype, count.literal_value * lanes.literal_value)
    return result(memory, types.intp, types.intp, count, lanes), emit


@_operation
def store_runs(_: Any, memory: Any, position: Any, stride: Any, vector: Any, lanes: Any) -> Any:
    """Store a vector as runs of `lanes` elements, `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        length, address = lanes.literal_value, _address(context, builder, memory, *values[:2])
        for first in range(0, vector.lanes, length):
            _store(builder, address, _shuffle(builder, values[3], values[3], range(first, first + length)))
            address = builder.gep(address, [values[2]])

    return types.none(memory, types.intp, types.intp, Vector(memory.dtype, vector.lanes), lanes), emit


@_operation
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Between widths of floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        resize = builder.fpext if dtype.dtype.bitwidth > vector.dtype.bitwidth else builder.fptrunc
        return resize(values[0], context.get_value_type(signature.return_type))

    return Vector(dtype.dtype, vector.lanes)(vector, dtype), emit


@_operation
def reinterpret(_: Any, value: Any, dtype: Any) -> Any:
    """The same bits, or the same address, as another type of element."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    result = Vector(dtype.dtype, value.lanes) if isinstance(value, Vector) else types.CPointer(dtype.dtype)
    return result(value, dtype), emit


@_operation
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "fmuladd", _as_vector(context, builder, values[0], left, addend), *values[1:])

    return addend(left, addend, addend), emit


@_operation
def first_lanes(_: Any, vector: Any, count: Any, otherwise: Any) -> Any:
    """The first `count` lanes, and a scalar in the others."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kept = _are_first(builder, values[1], vector.lanes)
        return builder.select(kept, values[0], _as_vector(context, builder, values[2], otherwise, vector))

    return vector(vector, types.int32, otherwise), emit


@_operation
def any_lane(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        set_lanes = builder.fcmp_ordered("!=", values[0], ir.Constant(values[0].type, None))
        return cgutils.is_not_null(builder, builder.bitcast(set_lanes, ir.IntType(vector.lanes)))

    return types.boolean(vector), emit


def _halves(builder: Any, low: Any, high: Any, span: int) -> tuple[Any, Any]:
    """Of two vectors of 8, the even runs of `span` lanes and the odd ones: one instruction each."""
    even = {1: (0, 8, 1, 9, 4, 12, 5, 13), 2: (0, 1, 8, 9, 4, 5, 12, 13), 4: (0, 1, 2, 3, 8, 9, 10, 11)}[span]
    odd = (lane + (4 if span == 4 else 2) for lane in even)
    return _shuffle(builder, low, high, even), _shuffle(builder, low, high, odd)


def _rows(builder: Any, square: Any) -> list[Any]:
    return [_shuffle(builder, square, square, range(first, first + 8)) for first in range(0, square.type.count, 8)]


@_operation
def row_sums(_: Any, square: Any) -> Any:
    """Of 8 x 8 floats, or of 8 x 4 with the same bits as if zeros followed."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows, whole = _rows(builder, values[0]), square.lanes == 64
        for span in (1, 2, 4) if whole else (1, 2):
            rows = [builder.fadd(*_halves(builder, rows[i], rows[i + 1], span)) for i in range(0, len(rows), 2)]
        return rows[0] if whole else _shuffle(builder, rows[0], rows[0], (0, 4, 1, 5, 2, 6, 3, 7))

    return Vector(square.dtype, 8)(square), emit


@_operation
def transposed(_: Any, square: Any) -> Any:
    """Of 8 x 8 words."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = _rows(builder, values[0])
        for span in 1, 2, 4:
            evens, odds = zip(*(_halves(builder, rows[i], rows[i + 1], span) for i in range(0, 8, 2)), strict=True)
            rows = [*evens, *odds]
        return _join(builder, [rows[i] for i in (0, 2, 1, 3, 4, 6, 5, 7)])

    return square(square), emit


def _reduction(emit_pair: Callable[..., Any]) -> Any:
    def reduce(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            left = values[0]
            while (half := left.type.count // 2) > 0:
                left = emit_pair(builder, *(_shuffle(builder, left, left, range(i, i + half)) for i in (0, half)))
            return builder.extract_element(left, _INT32(0))

        return vector.dtype(vector), emit

    return _operation(reduce)


def _define(function: Any, emit: Callable[..., Any], *, unary: bool = False) -> None:
    """Make an operator or a NumPy function work on vectors. A second operand may be a scalar."""

    def result(vector: Any, other: Any) -> Vector | None:
        return vector if isinstance(vector, Vector) and (other == vector or isinstance(other, types.Number)) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *operand, signature.args[0]) for operand in operands))

    type_callable(function)(lambda _: (lambda vector: result(vector, vector)) if unary else result)
    for others in [()] if unary else [(Vector,), (types.Number,)]:
        lower_builtin(function, Vector, *others)(lower)


def _by_kind(on_floats: Callable[..., Any], on_integers: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return (on_integers if isinstance(left.type.element, ir.IntType) else on_floats)(builder, left, right)

    return emit


def _clamp(symbol: str) -> Callable[..., Any]:
    """NaN in the first operand passes through, and in the second is ignored."""
    return lambda builder, value, limit: builder.select(builder.fcmp_ordered(symbol, limit, value), limit, value)


def _llvm_function(name: str) -> Callable[..., Any]:
    return lambda builder, *operands: _call(builder, name, *operands)


lane_sum, lane_maximum, lane_minimum = map(_reduction, (ir.IRBuilder.fadd, _clamp(">"), _clamp("<")))
_define(operator.add, _by_kind(ir.IRBuilder.fadd, ir.IRBuilder.add))
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, _by_kind(ir.IRBuilder.fmul, ir.IRBuilder.mul))
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(np.maximum, _clamp(">"))
_define(np.minimum, _by_kind(_clamp("<"), _llvm_function("umin")))
_define(np.sqrt, _llvm_function("sqrt"), unary=True)
_define(np.rint, _llvm_function("rint"), unary=True)
