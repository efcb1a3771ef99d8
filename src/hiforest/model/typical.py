"""What ordinary rows hold, in the user's own columns and units.

A *measure* is something a reason can speak of: an input column, or the time between two date columns.
"""

from typing import Any, NamedTuple

import numpy as np

from hiforest.model.cells import CATEGORY, EMPTY, FLAG, codes, floats
from hiforest.model.columns import Columns
from hiforest.model.containers import Table, arrow_columns, as_matrix, as_table, row_count, take_rows

_FLAG_LEVELS = ("no", "yes")
_SAMPLE_ROWS = 2000
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Typical(NamedTuple):
    """One entry for each measure, except in `level_shares`."""

    low: np.ndarray  # nine rows in ten lie from low to high
    high: np.ndarray
    floor: np.ndarray  # a value below the floor or above the ceiling is worth a mention
    ceiling: np.ndarray
    missing: np.ndarray  # the share of rows with no value
    level_shares: np.ndarray  # the share of rows at each of `levels`, one column after another

    def check(self) -> None:
        if any(part.dtype != np.float64 or part.ndim != 1 for part in self):
            raise ValueError("the typical values are malformed")
        if len({len(part) for part in self[:-1]}) != 1:
            raise ValueError("the typical values differ in length")


class Measures(NamedTuple):
    """Dates are in seconds since 1970, and a category is a position in its column's `names`."""

    values: np.ndarray  # measures x rows, NaN where missing; may be the table itself, so read only
    names: dict[int, list[str]]  # for each category and flag column


def date_pairs(columns: Columns) -> np.ndarray:
    """The start and end column of each measure that follows the input columns."""
    return columns.sources[columns.sources[:, 0] != columns.sources[:, 1]]


def levels(columns: Columns) -> dict[int, tuple[str, ...]]:
    """The known values of each category and flag column."""
    categories = iter(columns.categories)
    return {
        index: next(categories).levels if kind == CATEGORY else _FLAG_LEVELS
        for index, kind in enumerate(columns.kinds)
        if kind in (CATEGORY, FLAG)
    }


def read_levels(column: Any, kind: str) -> tuple[np.ndarray, list[str | None]]:
    """A category or flag column as `codes` gives it. A flag may come as numbers when it is scored."""
    if kind == CATEGORY or column.null_count == len(column):
        return codes(column)
    return np.nan_to_num(np.abs(np.sign(floats(column))), nan=2).astype(np.intp), [*_FLAG_LEVELS, None]


def read_measures(table: Table, columns: Columns) -> Measures:
    if columns.direct and FLAG not in columns.kinds and (matrix := as_matrix(table)) is not None:
        return Measures(matrix.T.astype(np.float64, copy=False), {})
    pairs, names = date_pairs(columns), {}
    values = np.full((len(columns.names) + len(pairs), row_count(table)), np.nan)
    for index, (kind, column) in enumerate(zip(columns.kinds, arrow_columns(table), strict=True)):
        if kind in (CATEGORY, FLAG):
            positions, found = read_levels(column, kind)
            names[index] = [name or "" for name in found]
            np.copyto(values[index], positions, where=np.array([name is not None for name in found])[positions])
        elif kind != EMPTY and column.null_count < len(column):
            values[index] = floats(column)
    values[len(columns.names) :] = values[pairs[:, 1]] - values[pairs[:, 0]]
    return Measures(values, names)


def name_counts(measures: Measures, index: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """How many of the rows hold each of a category or flag column's names."""
    positions = measures.values[index, rows]
    return np.bincount(positions[~np.isnan(positions)].astype(np.intp), minlength=len(measures.names[index]))


def learn_typical(sample: Table, columns: Columns) -> Typical:
    """Describe a sample of rows, which should hold no outliers."""
    sample = as_table(sample)
    if row_count(sample) > _SAMPLE_ROWS:
        # Steps of the golden ratio spread evenly, yet fall in with no period that the rows may have.
        spread = np.arange(_SAMPLE_ROWS) * _GOLDEN_RATIO % 1 * row_count(sample)
        sample = take_rows(sample, np.sort(spread.astype(np.int64)))
    measures = read_measures(sample, columns)
    rows = max(row_count(sample), 1)
    shares = []
    for index, known in levels(columns).items():
        counts = np.zeros(len(known) + 1)
        np.add.at(counts, level_positions(measures.names[index], known), name_counts(measures, index))
        shares.append(counts[:-1] / rows)
    lowest, low, high, highest = finite_quantiles(measures.values, [0.005, 0.05, 0.95, 0.995])
    with np.errstate(over="ignore"):
        width = high - low
        floor, ceiling = np.maximum(lowest, low - width), np.minimum(highest, high + width)
    missing = np.count_nonzero(np.isnan(measures.values), axis=1) / rows
    return Typical(low, high, floor, ceiling, missing, np.concatenate([np.empty(0), *shares]))


def level_positions(names: list[str], known: tuple[str, ...]) -> np.ndarray:
    """Where each name stands among the known values; one past the end if it is not there."""
    position = {name: index for index, name in enumerate(known)}
    return np.array([position.get(name, len(known)) for name in names], np.intp)


def finite_quantiles(values: np.ndarray, quantiles: list[float]) -> np.ndarray:
    """Quantiles x measures. Each is a value that some row holds, and 0 where none holds any."""
    values = np.ascontiguousarray(values)
    finite = np.isfinite(values)
    if not finite.any():
        return np.zeros((len(quantiles), len(values)))
    ordered = np.sort(values if finite.all() else np.where(finite, values, np.nan), axis=1)
    ranks = np.rint(np.array(quantiles) * np.maximum(finite.sum(axis=1, keepdims=True) - 1, 0)).astype(np.intp)
    return np.nan_to_num(np.take_along_axis(ordered, ranks, axis=1)).T.copy()
