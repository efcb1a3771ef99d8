"""NumPy functions, with a short cut for a single row's numbers: on those, NumPy takes microseconds."""

from typing import Any

import numpy as np

_TRUTHS = (bool, np.bool)


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if isinstance(condition, _TRUTHS):
        return chosen if condition else otherwise
    return np.where(condition, chosen, otherwise)


def exp(values: Any) -> Any:
    """NumPy's own even for one number, since `math.exp` may round differently."""
    return float(np.exp(values)) if isinstance(values, float) else np.exp(values)


def maximum(values: Any, others: Any) -> Any:
    if isinstance(values, float):
        return others if others > values else values
    return np.maximum(values, others)


def minimum(values: Any, others: Any) -> Any:
    if isinstance(values, float):
        return others if others < values else values
    return np.minimum(values, others)
