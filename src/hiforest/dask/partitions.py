"""A Dask table seen from the client: its size, and chosen rows."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.dataframe.dispatch import concat

from hiforest.model.containers import DistantTable, Table, as_table, row_count, take_rows

Collection = Any  # a Dask array, frame or series


def as_collection(data: Any) -> Collection:
    """A Dask frame, or a Dask array whose blocks hold whole rows."""
    if isinstance(data, str | os.PathLike):
        return dd.read_parquet(Path(data).resolve())
    if data.ndim != 2:
        raise ValueError(f"Expected a Dask frame or a 2D Dask array, but got {data.ndim} dimension(s).")
    return data.rechunk({1: -1}) if isinstance(data, da.Array) else data


def each_partition(function: Callable[[Any], Any], data: Collection) -> tuple[Any, ...]:
    return dask.compute(*map(dask.delayed(function), _partitions(data)))


def _partitions(data: Collection) -> list[Any]:
    return list(data.to_delayed().flat) if isinstance(data, da.Array) else data.to_delayed()


class Partitioned(DistantTable):
    """Counts the rows at once, which takes a pass unless the sizes are known."""

    def __init__(self, data: Any) -> None:
        data = as_collection(data)
        self.parts = _partitions(data)
        known = isinstance(data, da.Array) and not np.isnan(data.shape[0])
        self.lengths = data.chunks[0] if known else dask.compute(*map(dask.delayed(row_count), self.parts))
        self.starts = np.cumsum([0, *self.lengths])
        self.shape = (int(self.starts[-1]), data.shape[1] if isinstance(data, da.Array) else len(data.columns))

    def within(self, ascending: np.ndarray) -> list[np.ndarray]:
        """Positions in the table as positions in each partition."""
        runs = np.split(ascending, np.searchsorted(ascending, self.starts[1:-1]))
        return [run - start for run, start in zip(runs, self.starts[:-1], strict=True)]

    def __getitem__(self, positions: np.ndarray) -> Table:
        """One pass, which moves only these rows."""
        distinct, order = np.unique(positions, return_inverse=True)
        wanted = zip(self.parts, self.lengths, self.within(distinct), strict=True)
        taken = dask.compute(*(dask.delayed(_take)(*part) for part in wanted if len(part[-1])))
        joined = concat(list(taken)) if hasattr(taken[0], "iloc") else np.concatenate(taken)
        return take_rows(joined, order)


def _take(part: Any, length: int, positions: np.ndarray) -> Table:
    if row_count(part) != length:
        raise ValueError(f"A partition had {length:,} rows and now has {row_count(part):,}: persist the table first.")
    rows = take_rows(as_table(part), positions)
    return rows.toarray() if hasattr(rows, "toarray") else rows
