"""One table in every container that users bring."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

FRAMES = {
    "arrow": lambda table: table,
    "arrow in chunks": lambda table: pa.Table.from_batches(table.to_batches(max_chunksize=7), table.schema),
    "arrow with views": lambda table: pa.table(pl.from_arrow(table)),
    "pandas": lambda table: table.to_pandas(),
    "pandas nullable": lambda table: table.to_pandas().convert_dtypes(),
    "pandas on arrow": lambda table: table.to_pandas().convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_arrow,
}

every_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


def trips(rows=1000, seed=0):
    """A mixed Arrow table with no outliers: a month of trips of 5 to 40 minutes."""
    rng = np.random.default_rng(seed)
    start = np.datetime64("2024-03-01", "us") + rng.integers(30 * 86_400, size=rows).astype("m8[s]")
    return pa.table(
        {
            "fare": pa.array(rng.normal(20, 3, rows), mask=rng.random(rows) < 0.05),
            "riders": rng.integers(1, 5, rows),
            "payment": pa.array(
                rng.choice(["card", "cash", "app"], rows, p=[0.6, 0.3, 0.1]), mask=rng.random(rows) < 0.05
            ),
            "shared": rng.random(rows) < 0.3,
            "start": start,
            "end": start + rng.integers(300, 2400, rows).astype("m8[s]"),
        }
    )


def with_cells(table, name, rows, values):
    cells = table[name].to_pylist()
    for row, value in zip(rows, values, strict=True):
        cells[row] = value
    return table.set_column(table.column_names.index(name), name, pa.array(cells, table[name].type))
