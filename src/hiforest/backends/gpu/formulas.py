"""Compile the model's scaling formulas with Triton, with this module standing in for NumPy."""

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

import triton
import triton.language as tl

from hiforest.forest import space


@triton.jit
def minimum(first: tl.tensor, second: tl.tensor) -> tl.tensor:
    return tl.minimum(first, second, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def maximum(first: tl.tensor, second: tl.tensor) -> tl.tensor:
    return tl.maximum(first, second, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def sqrt(values: tl.tensor) -> tl.tensor:
    """Widened, since Triton's float32 division is approximate, and a float64 quotient rounds to the exact one."""
    return tl.sqrt_rn(values).to(tl.float64)


def _compiled(formula: Callable[..., Any]) -> Any:
    """The same source, among globals that Triton accepts."""
    scope = {"__name__": __name__, "np": sys.modules[__name__], "tl": tl, "Any": tl.tensor}
    for name in set(formula.__code__.co_names) & set(formula.__globals__) - set(scope):
        value = formula.__globals__[name]
        scope[name] = _compiled(value) if callable(value) else tl.constexpr(value)
    return triton.jit(FunctionType(formula.__code__, scope))


standardised, bent = _compiled(space.standardised), _compiled(space.bent)
