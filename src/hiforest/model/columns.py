"""From a user's columns to the model's features."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from hiforest.model.categories import Categories, learn_categories
from hiforest.model.cells import CATEGORY, DATE, EMPTY, FLAG, KINDS, NUMBER, floats, kind_of, shifted
from hiforest.model.containers import (
    Table,
    arrow_columns,
    as_matrix,
    as_table,
    block_rows,
    column_names,
    default_names,
    is_frame,
    row_count,
    slice_rows,
    take_columns,
)
from hiforest.wording import listed

_KERNEL_TYPES = (np.dtype(np.float32), np.dtype(np.float64))
_HUGE = 2.0**52
_PROBE_ROWS = 255
_NAMES_SHOWN = 5
_ROWS_A_CONVERSION = 2**14  # enough to hide what a frame's library spends on each column
_COLUMNS_READ_TOGETHER = 12
_MANY_COLUMNS = 64


class Reader(NamedTuple):
    """Gives the features of a run of rows as a float array, NaN where missing. Do not write to it."""

    read: Callable[[slice], np.ndarray]  # threads may share it
    fewest_rows: int  # worth a call


class Columns(NamedTuple):
    """How each column becomes features.

    Features follow the order of the columns, one each and several for a category, and end with the
    differences between dates. Dates and durations are in seconds.
    """

    names: tuple[str, ...]  # x0, x1, ... for an array
    named: bool  # whether the names are the user's, and so must match
    kinds: tuple[str, ...]  # one of cells.KINDS for each column
    origins: np.ndarray  # subtracted from each column; 0 except for dates and huge integers
    categories: tuple[Categories, ...]  # one for each category column, in order
    sources: np.ndarray  # features x 2: the same column twice, or (a, b) for date b minus date a
    bounded: np.ndarray  # features that encode a category or a flag, between 0 and 1
    direct: bool  # whether the features are the columns as they stand

    def reader(self, table: Table) -> Reader:
        """Check the table. A float array is then read in place, and a large table converted as it is read."""
        if (
            type(table) is np.ndarray
            and self.direct
            and table.dtype in _KERNEL_TYPES
            and table.shape[1:] == self.origins.shape
        ):
            return Reader(table.__getitem__, 1)
        table = as_table(table)
        self.check_table(table)
        most = min(block_rows(len(self.sources)), _ROWS_A_CONVERSION)
        if row_count(table) <= most:
            features = self._features(table) if row_count(table) else np.empty((0, len(self.sources)))
            return Reader(features.__getitem__, 1)
        cheap = not is_frame(table) and table.dtype.kind in "fiub"
        fewest = 1 if cheap else min(most, _ROWS_A_CONVERSION // 8) if self.direct else most
        # pandas gives up the interpreter for each column's short copy, so threads do better to take turns.
        turn = threading.Lock() if hasattr(table, "iloc") and len(self.names) > _MANY_COLUMNS else nullcontext()

        def read(part: slice) -> np.ndarray:
            with turn:
                return self._features(slice_rows(table, part))

        return Reader(read, fewest)

    def blocks(self, table: Table) -> Iterator[np.ndarray]:
        """Check the table, and give its features for consecutive rows: a float array whole, the rest in blocks."""
        table = as_table(table)
        read, rows = self.reader(table).read, row_count(table)
        if type(table) is np.ndarray and self.direct and table.dtype in _KERNEL_TYPES:
            return iter((table,))
        step = block_rows(len(self.sources))
        return (read(slice(start, start + step)) for start in range(0, rows, step))

    def matrix(self, table: Table) -> np.ndarray:
        """All the features as a new float64 array, NaN where missing."""
        return np.concatenate([np.empty((0, len(self.sources))), *self.blocks(table)])

    def check_table(self, table: Table) -> None:
        """Raise unless the table has the columns seen in fit. An array's are matched by position."""
        names = column_names(table) if self.named else None
        if names is not None and names != self.names:
            raise ValueError(f"The columns differ from those seen in fit: {_difference(self.names, names)}.")
        if table.shape[1] != len(self.names):
            expected = f": {_listed(self.names)}" if self.named else ""
            raise ValueError(
                f"X has {table.shape[1]} features, but hiforest is expecting {len(self.names)} features "
                f"as input{expected}."
            )

    def _features(self, rows: Table) -> np.ndarray:
        exact = self.direct or (not is_frame(rows) and _all_numeric(self.kinds))
        if exact and (matrix := as_matrix(rows)) is not None:
            if not self.direct:
                return shifted(matrix, self.origins)
            return matrix.astype(np.result_type(matrix, np.float32) if matrix.itemsize < 8 else np.float64, copy=False)
        features = np.empty((len(self.sources), row_count(rows)))
        owners = self.sources[self.sources[:, 0] == self.sources[:, 1], 0]
        firsts = np.searchsorted(owners, np.arange(len(self.names) + 1))
        others = self._fill_numbers(rows, features, firsts)
        categories = iter(self.categories)
        remaining = rows if len(others) == len(self.names) else take_columns(rows, others)
        for index, column in zip(others, arrow_columns(remaining), strict=True):
            if self.kinds[index] == CATEGORY:
                next(categories).encode(column, features[firsts[index] : firsts[index + 1]])
            else:
                features[firsts[index]] = self._read(index, column)
        for feature, (start, end) in zip(features[firsts[-1] :], self.sources[firsts[-1] :], strict=True):
            np.subtract(features[firsts[end]], features[firsts[start]], out=feature)
            feature += self.origins[end] - self.origins[start]
        return features.T

    def _fill_numbers(self, rows: Table, features: np.ndarray, firsts: np.ndarray) -> list[int]:
        """Read plain numbers all together, if there are enough to gain by it. Gives the columns that remain."""
        plain = np.array([kind == NUMBER for kind in self.kinds]) & (self.origins == 0)
        if is_frame(rows) and np.count_nonzero(plain) >= _COLUMNS_READ_TOGETHER:
            matrix = as_matrix(take_columns(rows, np.flatnonzero(plain).tolist()))
            if matrix is not None:
                features[firsts[:-1][plain]] = matrix.T
                return np.flatnonzero(~plain).tolist()
        return list(range(len(self.names)))

    def _read(self, index: int, column: Any) -> np.ndarray | float:
        name, expected = self.names[index], self.kinds[index]
        if expected == EMPTY or column.null_count == len(column):
            return np.nan
        found = kind_of(name, column)
        if found == expected or _all_numeric((found, expected)):
            return floats(column, self.origins[index])
        if found == NUMBER and np.isnan(floats(column)).all():  # how pandas stores a column with no value
            return np.nan
        raise ValueError(f"Column {name!r} held a {expected} in fit, but holds a {found} here.")

    def check(self) -> None:
        count = len(self.names)
        if not count or len(self.kinds) != count or not set(self.kinds) <= set(KINDS):
            raise ValueError("the columns do not match their kinds")
        origins, sources = self.origins, self.sources
        if origins.dtype != np.float64 or origins.shape != (count,) or not np.all(np.abs(origins) <= 2.0**64):
            raise ValueError("the columns do not match their origins")
        if len(self.categories) != self.kinds.count(CATEGORY):
            raise ValueError("the columns do not match their categories")
        if sources.dtype != np.int64 or sources.shape[1:] != (2,) or self.bounded.dtype != bool:
            raise ValueError("the features' sources are malformed")
        pairs = [(start, end) for start, end in sources.tolist() if start != end]
        if not all(0 <= index < count and self.kinds[index] == DATE for pair in pairs for index in pair):
            raise ValueError("a difference is not between dates")
        built = _build(self.names, self.named, self.kinds, origins, self.categories, pairs)
        same = np.array_equal(sources, built.sources) and np.array_equal(self.bounded, built.bounded)
        if not same or self.direct != built.direct:
            raise ValueError("the features do not match the columns")


def learn_columns(sample: Table) -> Columns:
    """Settle, from a sample of the training rows, how each column becomes features."""
    sample = as_table(sample)
    rows, count = sample.shape
    if not count:
        raise ValueError(f"Found 0 feature(s) (shape=({rows}, 0)) while a minimum of 1 is required.")
    given = column_names(sample)
    names = given or default_names(count)
    if repeated := [name for name, times in Counter(given).items() if times > 1]:
        raise ValueError(f"Columns must have different names, but these repeat: {_listed(repeated)}.")
    if not is_frame(sample) and sample.dtype.kind in "fiub":
        origins = np.zeros(count)
        if sample.dtype.kind in "iu" and isinstance(sample, np.ndarray) and rows:
            middles = np.median(sample[:: 1 + rows // _PROBE_ROWS], axis=0)
            origins = np.where(np.abs(middles) > _HUGE, middles, 0.0)
        return _build(names, False, (FLAG if sample.dtype.kind == "b" else NUMBER,) * count, origins, (), [])
    columns = arrow_columns(sample)
    kinds = tuple(map(kind_of, names, columns))
    origins = np.array(list(map(_origin, kinds, columns)))
    categories = tuple(learn_categories(columns[i]) for i in range(count) if kinds[i] == CATEGORY)
    dates = {index: floats(columns[index], origins[index]) for index in range(count) if kinds[index] == DATE}
    return _build(names, given is not None, kinds, origins, categories, _date_pairs(dates))


def _build(
    names: tuple[str, ...],
    named: bool,
    kinds: tuple[str, ...],
    origins: np.ndarray,
    categories: tuple[Categories, ...],
    pairs: list[tuple[int, int]],
) -> Columns:
    widths = (category.features.shape[1] for category in categories)
    owners = np.repeat(np.arange(len(kinds)), [next(widths) if kind == CATEGORY else 1 for kind in kinds])
    sources = np.empty((len(owners) + len(pairs), 2), np.int64)
    sources[: len(owners)] = owners[:, None]
    sources[len(owners) :] = np.reshape(pairs, (-1, 2))
    bounded = np.array([kind in (CATEGORY, FLAG) for kind in kinds])[sources[:, 0]]
    direct = _all_numeric(kinds) and not origins.any()
    return Columns(names, named, kinds, origins, categories, sources, bounded, direct)


def _all_numeric(kinds: Iterable[str]) -> bool:
    return {NUMBER, FLAG}.issuperset(kinds)


def _origin(kind: str, column: Any) -> float:
    """A whole number near the middle of a date or huge integer column, so that floats keep its detail."""
    if kind != DATE and not (kind == NUMBER and "int64" in str(column.type)):
        return 0.0
    present = _present(floats(column))
    middle = float(np.floor(np.median(present[:: 1 + len(present) // _PROBE_ROWS]))) if len(present) else 0.0
    return middle if kind == DATE or abs(middle) > _HUGE else 0.0


def _date_pairs(dates: dict[int, np.ndarray]) -> list[tuple[int, int]]:
    """Pair each date column with the earlier one that it follows most closely, as an end does its start."""

    def spread(pair: tuple[int, int]) -> float:
        gaps = _present(dates[pair[1]] - dates[pair[0]])
        return float(np.median(np.abs(gaps - np.median(gaps)))) if len(gaps) else np.inf

    return [min(((start, end) for start in dates if start < end), key=spread) for end in list(dates)[1:]]


def _present(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def _difference(expected: tuple[str, ...], found: tuple[str, ...]) -> str:
    faults = {"missing": Counter(expected) - Counter(found), "extra": Counter(found) - Counter(expected)}
    if any(faults.values()):
        return "; ".join(f"{fault} {_listed(names)}" for fault, names in faults.items() if names)
    moved = [name for name, other in zip(expected, found, strict=True) if name != other]
    return f"{_listed(moved)} are in another order"


def _listed(names: Iterable[str]) -> str:
    return listed(list(map(repr, names)), _NAMES_SHOWN)
