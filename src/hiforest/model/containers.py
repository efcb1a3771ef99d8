"""Reach the rows and columns of any table: an array, a sparse matrix, or a pandas, Polars or Arrow table.

Libraries are imported only when their own tables arrive, because importing them outlasts a small job.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

Table = Any

BLOCK_CELLS = 2**21


class DistantTable:
    """Rows that are kept elsewhere. It has only a `shape`, and fetches the rows that it is indexed with."""

    shape: tuple[int, int]


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask.")


def is_partitioned(data: Any) -> bool:
    """Whether Dask is to work through the table: it is one of Dask's, or a folder of Parquet files."""
    return is_dask(data) or (isinstance(data, str | os.PathLike) and data != "" and Path(data).is_dir())


def is_sparse(table: Table) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(table)


def _is_a(table: Table, library: str, class_name: str) -> bool:
    return isinstance(table, getattr(sys.modules.get(library), class_name, ()))


def is_frame(table: Table) -> bool:
    """Whether the table has named columns, each of its own type."""
    return (
        _is_a(table, "pyarrow", "Table") or _is_a(table, "pandas", "DataFrame") or _is_a(table, "polars", "DataFrame")
    )


def as_table(data: Any) -> Table:
    """Return `data` as a 2-D array, a CSR matrix or a frame, uncopied if it is one already."""
    if type(data) is not np.ndarray:
        if is_frame(data) or isinstance(data, DistantTable):
            return data
        if is_dask(data):
            return as_table(data.compute())
        if _is_a(data, "pyarrow", "RecordBatch"):
            return sys.modules["pyarrow"].Table.from_batches([data])
        if _is_a(data, "polars", "LazyFrame"):
            raise ValueError("A LazyFrame has no rows yet: call .collect() on it first.")
        data = data.tocsr() if is_sparse(data) else _as_array(data)
    if data.dtype.names and data.ndim == 1:
        import pyarrow as pa

        return pa.table({name: data[name] for name in data.dtype.names})
    if data.ndim != 2:
        raise ValueError(
            f"Expected a 2D array of rows and columns, got shape {data.shape}. Reshape your data with "
            "reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    if data.dtype.kind == "c":
        raise ValueError("Complex data not supported: put the real and imaginary parts in separate columns.")
    return data


def _as_array(data: Any) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray) and data.dtype.kind in "fiub":
        return np.where(np.ma.getmaskarray(data), np.nan, data.data)
    if isinstance(data, str | os.PathLike):
        raise ValueError(f"Expected a table, got the name {str(data)!r}: read the file into a data frame first.")
    array = np.asarray(data)
    if array.ndim == 0:
        raise ValueError(f"Expected an array, a sparse matrix or a data frame, got a {type(data).__name__}.")
    # NumPy turns the numbers of a list into text when any cell is text.
    return np.asarray(data, dtype=object) if array.dtype.kind == "U" else array


def row_count(table: Table) -> int:
    return table.shape[0]


def column_names(table: Table) -> tuple[str, ...] | None:
    """The names of a frame's columns, or None for an array."""
    if not is_frame(table):
        return None
    if _is_a(table, "pandas", "DataFrame"):
        return tuple(map(str, table.columns.tolist()))
    return tuple(table.schema.names if _is_a(table, "pyarrow", "Table") else table.columns)


def default_names(count: int) -> tuple[str, ...]:
    """What an array's columns are called."""
    return tuple(f"x{index}" for index in range(count))


def without_views(schema: Any) -> Any:
    """An Arrow schema with plain types for the view types, from which Arrow cannot pick rows."""
    import pyarrow as pa

    plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    if plain.keys().isdisjoint(map(str, schema.types)):
        return schema
    return pa.schema([field.with_type(plain.get(str(field.type), field.type)) for field in schema], schema.metadata)


def take_rows(table: Table, indices: Any) -> Table:
    """The rows at these positions, in their order and in the same kind of container."""
    indices = np.asarray(indices, dtype=np.int64)
    if _is_a(table, "pyarrow", "Table"):
        return _take_arrow_rows(table, indices)
    if _is_a(table, "pandas", "DataFrame") or _is_a(table, "pandas", "Series"):
        return table.take(indices)
    if isinstance(table, np.ndarray) and table.flags.c_contiguous:
        return table.take(indices, axis=0)
    return (table.tocsr() if is_sparse(table) else table)[indices]


def _take_arrow_rows(table: Table, indices: np.ndarray) -> Table:
    """Take from each batch in turn: `Table.take` would first join the batches into one copy."""
    import pyarrow as pa

    def positions(values: np.ndarray) -> Any:  # `pa.array` imports pandas
        buffer = pa.py_buffer(np.ascontiguousarray(values, np.int64))
        return pa.Array.from_buffers(pa.int64(), len(values), [None, buffer])

    order = np.argsort(indices, kind="stable")
    ascending = indices[order]
    if len(indices) and not 0 <= ascending[0] <= ascending[-1] < table.num_rows:
        raise IndexError(f"A row position is outside the table's {table.num_rows} rows.")
    if (plain := without_views(table.schema)) != table.schema:
        return _take_arrow_rows(table.cast(plain), indices).cast(table.schema)
    parts, start = [], 0
    for batch in table.to_batches():
        low, high = np.searchsorted(ascending, [start, start + batch.num_rows])
        if high > low:
            parts.append(batch.take(positions(ascending[low:high] - start)))
        start += batch.num_rows
    taken = pa.Table.from_batches(parts, table.schema).combine_chunks()
    return taken if np.array_equal(ascending, indices) else taken.take(positions(np.argsort(order)))


def block_rows(width: int) -> int:
    """As many rows as are light to hold, at `width` floats a row."""
    return max(1, BLOCK_CELLS // width)


def row_slices(table: Table, width: int) -> Iterator[Table]:
    rows, step = row_count(table), block_rows(width)
    if 0 < rows <= step:
        yield table
        return
    for start in range(0, rows, step):
        yield slice_rows(table, slice(start, start + step))


def slice_rows(table: Table, rows: slice) -> Table:
    return table.iloc[rows] if _is_a(table, "pandas", "DataFrame") else table[rows]


def take_columns(table: Table, indices: list[int]) -> Table:
    if _is_a(table, "pandas", "DataFrame"):
        return table.take(indices, axis=1)
    return table.select(indices) if _is_a(table, "pyarrow", "Table") else table[:, indices]


def as_matrix(table: Table) -> np.ndarray | None:
    """The table as one array of numbers, in its library's fastest way; None if some column is not numeric.

    A frame's integers are rounded to float64.
    """
    if not is_frame(table):
        matrix = table.toarray() if is_sparse(table) else table
        return matrix if matrix.dtype.kind in "fiub" else None
    if _is_a(table, "pandas", "DataFrame"):
        dtypes = set(table.dtypes.to_numpy())
        if any(dtype.kind not in "fiub" for dtype in dtypes):
            return None
        if all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return table.to_numpy(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)
        return table.to_numpy(np.float64, na_value=np.nan)
    if _is_a(table, "polars", "DataFrame"):
        dtypes = set(table.dtypes)
        numeric = all(dtype.is_float() or dtype.is_integer() for dtype in dtypes)
        return table.to_numpy() if numeric and not any(map(_is_int128, dtypes)) else None
    import pyarrow as pa

    batches = table.combine_chunks().to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]
    try:
        matrix = batches[0].to_tensor(null_to_nan=True, row_major=False).to_numpy()
    except (pa.ArrowTypeError, pa.ArrowNotImplementedError):
        return None
    return None if matrix.dtype == np.float16 else matrix


def arrow_columns(table: Table) -> list[Any]:
    """Each column as one Arrow array, the form in which every kind of cell is read."""
    if _is_a(table, "polars", "DataFrame"):
        wide = set(filter(_is_int128, set(table.dtypes)))
        table = (table.cast(dict.fromkeys(wide, float)) if wide else table).to_arrow()
    if _is_a(table, "pyarrow", "Table"):
        return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table]
    if is_frame(table):
        return [_arrow_column(name, values) for name, values in table.items()]
    matrix = table.toarray() if is_sparse(table) else table
    return list(map(_arrow_column, default_names(matrix.shape[1]), matrix.T))


def _is_int128(dtype: Any) -> bool:
    """Polars has such integers, but neither NumPy nor Arrow does."""
    return str(dtype).endswith("Int128")


def _arrow_column(name: Any, values: Any) -> Any:
    import pyarrow as pa

    dtype = values.dtype
    if isinstance(dtype, np.dtype) or _is_a(dtype, "pandas", "SparseDtype"):
        values = values if isinstance(values, np.ndarray) else values.to_numpy()
    elif _is_a(dtype, "pandas", "PeriodDtype"):
        values = values.dt.to_timestamp()
    else:
        values = values.array  # Arrow spends longer on a series than on a thousand cells
    try:
        column = pa.array(values, from_pandas=dtype.kind != "f")  # floats keep NaN, which saves a pass
    except (pa.ArrowException, OverflowError) as error:
        types = " and ".join(sorted({type(value).__name__ for value in values if value is not None}))
        raise ValueError(
            f"Column {name!r} holds {types} cells that do not make one type: convert it to numbers or text."
        ) from error
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
