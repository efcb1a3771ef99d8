"""Formats whose columns already have types: Parquet and NumPy's npy."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from hiforest.model.containers import without_views
from hiforest.tables.names import distinct_names
from hiforest.tables.table_file import TableFile, rows_per_block


class ColumnarFile(TableFile):
    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self.header = tuple(schema.names)
        self.names = distinct_names(self.header)
        self.notes = []

    def no_rows(self) -> pa.Table:
        return self.schema.empty_table()

    def cells(self, raw: pa.Table, names: Sequence[str]) -> pa.Table:
        return raw.rename_columns(self.names).select(names)


class ParquetFile(ColumnarFile):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self._path = path
        super().__init__(without_views(pyarrow.parquet.read_schema(path)))

    def blocks(self) -> Iterator[pa.Table]:
        import pyarrow.parquet

        try:
            with pyarrow.parquet.ParquetFile(self._path, buffer_size=1 << 16, pre_buffer=False) as file:
                for batch in file.iter_batches(rows_per_block(len(self.names))):
                    yield pa.table(batch.columns, schema=self.schema)
        except (OSError, pa.ArrowInvalid) as error:
            raise ValueError(f"the Parquet file is damaged: {error}") from None


class NpyFile(ColumnarFile):
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            array = self.mapped()
        except (SyntaxError, TokenError):
            raise ValueError("its npy header is damaged") from None
        except ValueError as error:
            raise ValueError(f"the npy file is cut off, or holds pickled objects ({error})") from None
        if not (array.ndim == 1 or (array.ndim == 2 and not array.dtype.names)) or array.dtype.kind == "c":
            raise ValueError(f"an array of shape {array.shape} and type {array.dtype} is not a table")
        self._row_count = len(array)
        super().__init__(_as_table(array[:0]).schema)

    def blocks(self) -> Iterator[pa.Table]:
        step = rows_per_block(len(self.names))
        for start in range(0, self._row_count, step):
            # A map that stayed open would keep every page that it has read in the process's memory.
            yield _as_table(self.mapped()[start : start + step])

    def mapped(self) -> np.ndarray:
        return np.load(self._path, mmap_mode="r", allow_pickle=False)


def _as_table(array: np.ndarray) -> pa.Table:
    array = np.asarray(array, array.dtype.newbyteorder("="))
    if array.dtype.names:
        return pa.table({name: array[name].copy() for name in array.dtype.names})
    columns = np.array(np.atleast_2d(array.T), order="C")
    return pa.table(list(columns), names=distinct_names([""] * len(columns)))
