"""Results with an entry for each row of a Dask table, as Dask collections that are partitioned like it."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta

from hiforest.dask.partitions import Collection, as_collection
from hiforest.model.detector import Components

_ALIGNED = "must be partitioned like X, as a column of the same Dask frame is"


def call_by_partition(estimator: Any, method: str, data: Any) -> Any:
    """The estimator is one key of the graph, so each worker fetches it once."""
    data = as_collection(data)
    shared = dask.delayed(estimator, pure=True, traverse=False)
    # Trying no rows names a wrong column now, not when the result is computed.
    if isinstance(data, da.Array):
        meta = _answer(np.empty((0, data.shape[1])), estimator, method)
        shape = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (data.chunks[0], meta.shape[1:])}
        result = da.map_blocks(_answer, data, shared, method, meta=meta, **shape)
        return Components(*result.T) if method == "score_components" else result
    meta = _answer(make_meta(data), estimator, method)
    result = dd.map_partitions(_answer, data, shared, method, meta=meta, enforce_metadata=False)
    return Components(*(result[name] for name in Components._fields)) if method == "score_components" else result


def _answer(part: Any, estimator: Any, method: str) -> Any:
    answer = getattr(estimator, method)(part)
    names = answer._fields if isinstance(answer, Components) else None
    values = np.column_stack(answer) if names else np.asarray(answer, object if isinstance(answer, list) else None)
    if not isinstance(part, pd.DataFrame):
        return values
    if values.ndim == 1:
        return pd.Series(values, part.index, values.dtype, method, copy=False)
    return pd.DataFrame(values, part.index, names or part.columns, copy=False)


def beside(data: Collection, name: str, values: Any) -> Collection:
    """An argument with an entry for each row, in the partitions of `data`."""
    if not isinstance(data, da.Array):
        if not isinstance(values, dd.Series | dd.DataFrame) or values.npartitions != data.npartitions:
            raise ValueError(f"{name} {_ALIGNED}.")
        return values
    values = da.asarray(values)
    if np.isnan(data.shape[0] + values.shape[0]):
        raise ValueError(f"{name} cannot be matched to rows of unknown number: call compute_chunk_sizes() first.")
    if len(values) != len(data):
        raise ValueError(f"X has {len(data)} rows, but {name} has {len(values)} entries.")
    return values.rechunk({0: data.chunks[0]})


def combine(function: Callable[[np.ndarray, Any], np.ndarray], verdicts: Collection, other: Collection) -> Collection:
    """`function` makes new verdicts from each partition of the old ones and of `other`."""
    if isinstance(verdicts, da.Array):
        return da.map_blocks(function, verdicts, other, meta=np.empty(0, verdicts.dtype))
    return dd.map_partitions(_combined, verdicts, other, function, meta=make_meta(verdicts))


def _combined(verdicts: pd.Series, other: Any, function: Callable[[np.ndarray, Any], np.ndarray]) -> pd.Series:
    _check_aligned(verdicts, other)
    return pd.Series(function(verdicts.to_numpy(), other), verdicts.index, name=verdicts.name)


def rows_under(data: Collection, keep: Collection) -> Collection:
    if isinstance(data, da.Array):
        return data[keep]
    return dd.map_partitions(_kept, data, keep, meta=make_meta(data))


def _kept(part: Any, keep: pd.Series) -> Any:
    _check_aligned(part, keep)
    return part[keep.to_numpy()]


def _check_aligned(part: Any, other: Any) -> None:
    if not part.index.equals(other.index):
        raise ValueError(f"What goes with X {_ALIGNED}.")
