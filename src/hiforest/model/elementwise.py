"""NumPy's choosing functions, with a short cut for a single row's numbers: on those, NumPy takes microseconds."""

from typing import Any

import numpy as np


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if type(condition) is np.bool:
        return np.float64(chosen if condition else otherwise)
    return np.where(condition, chosen, otherwise)


def maximum(values: Any, others: Any) -> Any:
    if type(values) is np.float64:
        return np.float64(others) if others > values else values
    return np.maximum(values, others)


def minimum(values: Any, others: Any) -> Any:
    if type(values) is np.float64:
        return np.float64(others) if others < values else values
    return np.minimum(values, others)
