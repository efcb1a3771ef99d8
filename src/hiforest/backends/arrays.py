"""An array that belongs to another library, on which the model's NumPy formulas run unchanged."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class ForeignArray(NDArrayOperatorsMixin, ABC):
    """NumPy settles the type of every operand, so that each step rounds as it does on the processor."""

    functions: ClassVar[Mapping[Callable[..., Any], Callable[..., Any]]]  # from NumPy's to the library's own
    dtype: np.dtype

    @abstractmethod
    def astype(self, dtype: Any) -> Self: ...

    @abstractmethod
    def constant(self, values: np.ndarray) -> Self:
        """A NumPy array, brought to where this one lives."""

    @abstractmethod
    def call(self, function: Callable[..., Any], dtype: np.dtype, *operands: Self) -> Self:
        """Apply an elementwise entry of `functions`, whose result has type `dtype`."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Self:
        if method != "__call__" or options:
            raise NotImplementedError(f"numpy.{ufunc.__name__} runs on other back ends only as a plain call")
        given = [type(each) if type(each) in (int, float) else np.result_type(_kind(each)) for each in inputs]
        *dtypes, result = ufunc.resolve_dtypes((*given, None))
        return self.call(self._own(ufunc), result, *map(self._operand, inputs, dtypes))

    def __array_function__(self, function: Callable[..., Any], types: Any, arguments: Any, options: Any) -> Self:
        if function is np.where:
            mask, *choices = arguments
            dtype = np.result_type(*map(_kind, choices))
            operands = self._operand(mask, bool), *(self._operand(choice, dtype) for choice in choices)
            return self.call(self._own(function), dtype, *operands)
        arguments = [self.constant(each) if isinstance(each, np.ndarray) else each for each in arguments]
        return self._own(function)(*arguments, **options)

    @property
    def T(self) -> Self:
        return self._own(np.transpose)(self)

    def __bool__(self) -> bool:
        raise NotImplementedError("a formula cannot branch on an array: use numpy.where")

    def _operand(self, value: Any, dtype: Any) -> Self:
        if isinstance(value, np.ndarray):
            value = self.constant(value)
        return value.astype(dtype) if isinstance(value, type(self)) else self.constant(np.array(value, dtype))

    def _own(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if function not in self.functions:
            raise NotImplementedError(f"numpy.{function.__name__} needs a line in the table of {type(self).__module__}")
        return self.functions[function]


def _kind(value: Any) -> Any:
    """A Python number stands for itself, since it takes the type of the array that it meets."""
    return getattr(value, "dtype", value)
