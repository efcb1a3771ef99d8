"""Read one Arrow column as floats.

Values come straight from Arrow's buffers, because its own `to_numpy` imports pandas.
"""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

NUMBER, FLAG, CATEGORY, DATE, DURATION, EMPTY = "number", "flag", "category", "date", "duration", "empty"

_ARROW_TYPES = {  # how the types' names start
    NUMBER: ("double", "float", "halffloat", "int", "uint", "decimal"),
    FLAG: ("bool",),
    CATEGORY: ("string", "large_string", "binary", "large_binary", "dictionary"),
    DATE: ("timestamp", "date"),
    DURATION: ("duration", "time32", "time64"),
    EMPTY: ("null",),
}
KINDS = tuple(_ARROW_TYPES)

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS_A_DAY = 86_400
_FEW_CELLS = 16  # read sooner than Arrow can start to look for repeats
_FEW_VALUES = 500  # up to here Python matches names about as fast as Arrow


def kind_of(name: str, column: Any) -> str:
    """Which of `KINDS` an Arrow column holds. A time of day is a duration since midnight."""
    stored = str(column.type)
    for kind, type_names in _ARROW_TYPES.items():
        if stored.startswith(type_names):
            return kind
    raise ValueError(f"Column {name!r} holds {stored}, not numbers, booleans, text or dates: convert or drop it.")


def floats(column: Any, origin: float = 0.0) -> np.ndarray:
    """A column of numbers, flags or times (as seconds), less `origin`, with NaN for missing cells."""
    import pyarrow as pa

    stored = column.type
    if pa.types.is_boolean(stored):
        values = _bits(column, buffer=1).astype(np.float64)
    elif pa.types.is_decimal(stored):
        values = _values(column.cast(pa.float64()), "f") - origin
    elif pa.types.is_floating(stored):
        values = shifted(_values(column, "f"), origin)
    elif pa.types.is_temporal(stored):
        values = _seconds(column, origin)
    else:
        values = shifted(_values(column, "u" if pa.types.is_unsigned_integer(stored) else "i"), origin)
    return np.where(_bits(column, buffer=0), values, np.nan) if column.null_count else values


def shifted(values: np.ndarray, origin: float | np.ndarray) -> np.ndarray:
    """`values - origin` as float64, keeping the last digits of integers that a float cannot hold."""
    if not np.count_nonzero(origin):
        return values.astype(np.float64, copy=False)
    if values.dtype.kind in "iu" and values.itemsize == 8:
        low_bits = values & 2047  # what remains fits in a float's 53 bits
        return ((values - low_bits).astype(np.float64) - origin) + low_bits
    return values.astype(np.float64) - origin


def codes(column: Any) -> tuple[np.ndarray, list[str | None]]:
    """A column as positions in a list of its values' names, which ends in None for missing cells."""
    positions, distinct = _encoded(column)
    return positions, [*map(_name, distinct.to_pylist()), None]


def counted(positions: np.ndarray, names: list[str | None]) -> Counter[str]:
    """How many cells have each name. A name may stand twice in the list, as "0" does for 0.0 and -0.0."""
    tally: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(positions, minlength=len(names)).tolist(), strict=True):
        if name is not None and count:
            tally[name] += count
    return tally


def codes_among(column: Any, known: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """As `codes`, with each name's place in `known` for the name: `len(known)` if absent, and one more if missing."""
    positions, distinct = (np.arange(len(column)), column) if len(column) <= _FEW_CELLS else _encoded(column)
    absent, missing = len(known), len(known) + 1
    if len(distinct) > _FEW_VALUES and str(distinct.type).endswith("string") and not distinct.null_count:
        import pyarrow.compute as pc

        found = floats(pc.index_in(distinct, _strings(known)))
        return positions, np.append(np.nan_to_num(found, nan=absent), missing).astype(np.intp)
    places = _places(known)
    names = [*map(_name, distinct.to_pylist()), None]
    return positions, np.array([missing if name is None else places.get(name, absent) for name in names])


@lru_cache(maxsize=256)
def _places(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


@lru_cache(maxsize=256)
def _strings(names: tuple[str, ...]) -> Any:
    import pyarrow as pa

    return pa.array(names, pa.string())


def _encoded(column: Any) -> tuple[np.ndarray, Any]:
    """Positions among the column's distinct values, one past the last for a missing cell, and those values."""
    encoded = column.dictionary_encode()
    if len(encoded.dictionary) > len(encoded):  # a slice drags along the whole column's dictionary
        used = encoded.indices.dictionary_encode()
        encoded = type(encoded).from_arrays(used.indices, encoded.dictionary.take(used.dictionary))
    indices, distinct = encoded.indices, encoded.dictionary
    positions = _values(indices, "u" if str(indices.type).startswith("u") else "i").astype(np.intp)
    if encoded.null_count:
        positions[~_bits(encoded, buffer=0)] = len(distinct)
    return positions, distinct


def _name(value: Any) -> str | None:
    """One spelling for the code 7, since a missing cell makes pandas store it as 7.0."""
    if value is None or value != value:
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _seconds(column: Any, origin: float) -> np.ndarray:
    import pyarrow as pa

    ticks = _values(column, "i").astype(np.int64, copy=False)
    if column.type == pa.date32():
        return ticks * _SECONDS_A_DAY - origin
    ticks_a_second = _TICKS_A_SECOND["ms" if column.type == pa.date64() else column.type.unit]
    whole = ticks // ticks_a_second
    return (whole - origin) + (ticks - whole * ticks_a_second) / ticks_a_second


def _values(column: Any, kind: str) -> np.ndarray:
    size = column.type.byte_width
    return np.frombuffer(column.buffers()[1] or b"", f"{kind}{size}", len(column), column.offset * size)


def _bits(column: Any, buffer: int) -> np.ndarray:
    first_byte, first_bit = divmod(column.offset, 8)
    packed = np.frombuffer(column.buffers()[buffer], np.uint8, offset=first_byte)
    return np.unpackbits(packed, count=first_bit + len(column), bitorder="little")[first_bit:].view(bool)
