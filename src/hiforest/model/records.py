"""Nested named tuples to JSON values and arrays, and back.

What is built on the way back is decided by the tuples' annotations alone, never by the file.
"""

import math
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

_ARRAY = {"$": "array"}
_NOT_FINITE = [{"$": "inf"}, {"$": "-inf"}, {"$": "nan"}]  # JSON has no way to write them

_field_types = cache(get_type_hints)


def flatten(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """The JSON form of `value`. Its arrays go into `arrays`, each under its dotted path."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return _ARRAY
    if hasattr(value, "_fields"):
        return {name: flatten(part, f"{path}.{name}", arrays) for name, part in value._asdict().items()}
    if isinstance(value, tuple):
        return [flatten(part, f"{path}.{index}", arrays) for index, part in enumerate(value)]
    if isinstance(value, np.generic):
        value = value.item()
    return {"$": str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def rebuild(stored: Any, annotation: Any, path: str, read_array: Callable[[str], np.ndarray]) -> Any:
    """The value of type `annotation` that `flatten` stored. Runs every tuple's `check`, innermost first."""
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    if stored in _NOT_FINITE:
        stored = float(stored["$"])
    elif type(stored) is int and abs(stored) >= 2**64:
        raise ValueError(f"{path} is too large")
    elif type(stored) is int and int not in options and float in options:
        stored = float(stored)
    for option in options:
        base, arguments = get_origin(option) or option, get_args(option)
        if base is type(stored) or (base is Literal and stored in arguments):
            return stored
        if base is np.ndarray and stored == _ARRAY:
            return read_array(path)
        if base is tuple and isinstance(stored, list):
            types = arguments[:1] * len(stored) if arguments[-1] is ... else arguments
            parts = enumerate(zip(stored, types, strict=True))
            return tuple(rebuild(part, kind, f"{path}.{index}", read_array) for index, (part, kind) in parts)
        if hasattr(base, "_fields") and isinstance(stored, dict) and set(stored) == set(base._fields):
            fields = _field_types(base).items()
            record = base(*(rebuild(stored[name], kind, f"{path}.{name}", read_array) for name, kind in fields))
            if hasattr(record, "check"):
                record.check()
            return record
    raise ValueError(f"{path} has the wrong type")
