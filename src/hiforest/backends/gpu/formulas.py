"""Turn the model's scaling formulas into Triton functions, each step of which rounds as it does on the processor."""

import inspect
import linecache
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import triton
import triton.language as tl

from hiforest.backends.arrays import ForeignArray
from hiforest.forest import space


@dataclass(eq=False)
class _Variable(ForeignArray):
    """Records what is done to it as lines of source."""

    lines: list[str]
    name: str
    dtype: np.dtype

    # Triton's own float32 division and square root are approximate.
    functions: ClassVar[dict[Any, Any]] = {
        np.add: "{} + {}",
        np.divide: "tl.div_rn({}, {})",
        np.maximum: "tl.maximum({}, {}, propagate_nan=tl.PropagateNan.ALL)",
        np.minimum: "tl.minimum({}, {}, propagate_nan=tl.PropagateNan.ALL)",
        np.multiply: "{} * {}",
        np.sqrt: "tl.sqrt_rn({})",
        np.subtract: "{} - {}",
    }

    def astype(self, dtype: Any) -> "_Variable":
        return self if dtype == self.dtype else self.call(f"{{}}.to(tl.{np.dtype(dtype)})", np.dtype(dtype), self)

    def constant(self, values: np.ndarray) -> "_Variable":
        return self.call(f"tl.full((), {values.item()!r}, tl.{values.dtype})", values.dtype)

    def call(self, function: Any, dtype: np.dtype, *operands: "_Variable") -> "_Variable":
        result = _Variable(self.lines, f"step_{len(self.lines)}", dtype)
        self.lines.append(f"    {result.name} = {function.format(*(operand.name for operand in operands))}\n")
        return result


def _in_triton(formula: Callable[..., Any], dtype: Any) -> Any:
    """For arguments of type `dtype`."""
    name, parameters = formula.__name__, list(inspect.signature(formula).parameters)
    lines = [f"def {name}({', '.join(parameters)}):\n"]
    result = formula(*(_Variable(lines, parameter, np.dtype(dtype)) for parameter in parameters))
    lines.append(f"    return {result.name}\n")
    # Triton compiles from source, which it looks up by the name of a function's file.
    file, scope = f"<{__name__}.{name}>", {"__name__": __name__, "tl": tl}
    linecache.cache[file] = (0, None, lines, file)
    exec(compile("".join(lines), file, "exec"), scope)
    return triton.jit(scope[name])


standardised, bent = _in_triton(space.standardised, np.float64), _in_triton(space.bent, np.float32)
