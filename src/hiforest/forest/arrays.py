"""The array types that kernels take. Kernels check nothing, so these also drive the check of a loaded model."""

import math
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import numba
import numpy as np
from numba import types

Floats = Annotated[np.ndarray, types.float32[::1]]
FloatRows = Annotated[np.ndarray, types.float32[:, ::1]]
Doubles = Annotated[np.ndarray, types.float64[::1]]
DoubleRows = Annotated[np.ndarray, types.float64[:, ::1]]
Ints = Annotated[np.ndarray, types.int32[::1]]
IntRows = Annotated[np.ndarray, types.int32[:, ::1]]
IntBlocks = Annotated[np.ndarray, types.int32[:, :, ::1]]
StridedFloats = Annotated[np.ndarray, types.float32[:, :]]
StridedDoubles = Annotated[np.ndarray, types.float64[:, :]]

_CACHE_LINE = 64
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    fields = [numba_type(field) for field in annotation.__annotations__.values()]
    return types.BaseTuple.from_types(fields, annotation)


def check_arrays(record: NamedTuple) -> None:
    """Refuse a record whose arrays differ from their annotations or hold NaN."""
    for name, annotation in type(record).__annotations__.items():
        if get_origin(annotation) is Annotated:
            array, wanted = getattr(record, name), numba_type(annotation)
            require(
                isinstance(array, np.ndarray)
                and array.dtype == numba.np.numpy_support.as_dtype(wanted.dtype)
                and array.ndim == wanted.ndim
                and array.flags.c_contiguous
                and not np.isnan(array).any(),
                f"the array '{name}' has the wrong type or holds NaN",
            )


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def aligned(record: Any) -> Any:
    """A copy of nested tuples whose float arrays start on a cache line, where kernels read them faster."""
    if isinstance(record, np.ndarray) and record.dtype.kind == "f" and record.ctypes.data % _CACHE_LINE:
        copy = aligned_empty(record.shape, record.dtype)
        copy[...] = record
        return copy
    if isinstance(record, tuple):
        return getattr(record, "_make", tuple)(map(aligned, record))
    return record


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
