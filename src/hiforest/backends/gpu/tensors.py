"""Run NumPy formulas on PyTorch tensors."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from hiforest.backends.arrays import ForeignArray

_CHANGED_AT_ONCE = 2**16
_uploads: dict[tuple[Any, ...], torch.Tensor] = {}


def uploaded(values: np.ndarray, device: torch.device) -> torch.Tensor:
    """A model's arrays never change, so each is copied once, and its copy lives as long as its memory does."""
    key = values.ctypes.data, values.shape, values.strides, values.dtype, device
    if (tensor := _uploads.get(key)) is None:
        weakref.finalize(values.base if isinstance(values.base, np.ndarray) else values, _uploads.pop, key, None)
        tensor = _uploads.setdefault(key, torch.from_numpy(values.copy()).to(device))
    return tensor


def _torch_type(dtype: Any) -> torch.dtype:
    return getattr(torch, np.dtype(dtype).name)


def _lifted(function: Callable[..., torch.Tensor]) -> Callable[..., "Resident"]:
    """PyTorch takes NumPy's `axis` and `keepdims`."""
    return lambda *arrays, **options: Resident(function(*(array.tensor for array in arrays), **options))


@dataclass(eq=False)
class Resident(ForeignArray):
    tensor: torch.Tensor

    functions: ClassVar[dict[Any, Any]] = {
        np.absolute: torch.abs,
        np.add: torch.add,
        np.bitwise_and: torch.logical_and,
        np.divide: torch.div,
        np.equal: torch.eq,
        np.exp: torch.exp,
        np.greater: torch.gt,
        np.greater_equal: torch.ge,
        np.isnan: torch.isnan,
        np.less: torch.lt,
        np.less_equal: torch.le,
        np.log: torch.log,
        np.logical_not: torch.logical_not,
        np.matmul: torch.matmul,
        np.maximum: torch.maximum,
        np.minimum: torch.minimum,
        np.multiply: torch.mul,
        np.negative: torch.neg,
        np.power: torch.pow,
        np.rint: torch.round,
        np.sqrt: torch.sqrt,
        np.subtract: torch.sub,
        np.where: torch.where,
        np.argmin: _lifted(torch.argmin),
        np.max: _lifted(torch.amax),
        np.min: _lifted(torch.amin),
        np.searchsorted: _lifted(torch.searchsorted),
        np.sum: _lifted(torch.sum),
        np.take: _lifted(lambda values, indices, axis: values.index_select(axis, indices)),
        np.transpose: _lifted(torch.t),
    }

    def __post_init__(self) -> None:
        self.dtype = np.dtype(str(self.tensor.dtype).removeprefix("torch."))

    def astype(self, dtype: Any) -> "Resident":
        return self if dtype == self.dtype else Resident(self.tensor.to(_torch_type(dtype)))

    def constant(self, values: np.ndarray) -> "Resident":
        if values.ndim:
            return Resident(uploaded(values, self.tensor.device))
        # A copy from the host would wait for the kernels before it.
        return Resident(self.tensor.new_full((), values.item(), dtype=_torch_type(values.dtype)))

    def changed(self, rows: "Resident", change: Callable[[Any], Any]) -> "Resident":
        """Apply `change` to the rows under a mask, in place."""
        positions = rows.tensor.nonzero()[:, 0]
        for start in range(0, len(positions), _CHANGED_AT_ONCE):
            part = positions[start : start + _CHANGED_AT_ONCE]
            self.tensor[part] = change(Resident(self.tensor[part])).tensor
        return self

    def call(self, function: Any, dtype: np.dtype, *operands: "Resident") -> "Resident":
        return Resident(function(*(operand.tensor for operand in operands)))
