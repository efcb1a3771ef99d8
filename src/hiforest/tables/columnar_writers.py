"""Write Parquet and npy."""

from collections.abc import Mapping
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.batch import Batch
from hiforest.tables.columnar import ColumnarFile, NpyFile
from hiforest.tables.numbers import plain_numbers
from hiforest.tables.reading import Reading, kind_of_type, plain_array
from hiforest.tables.table_file import TableFile
from hiforest.tables.words import tidy
from hiforest.tables.writer import TableWriter

# From the narrowest: the types that text can take without losing a digit or a leading zero.
_EXACT = {
    pa.int64(): r"^(?:0|-?[1-9]\d{0,17})?$",
    pa.float64(): r"^(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d\d?)?)?$",
}


class ParquetWriter(TableWriter):
    """Typed columns keep their types."""

    def __init__(self, file: IO[bytes], source: TableFile, added: Mapping[str, pa.DataType]) -> None:
        super().__init__(source, added)
        self._file = file
        own = source.schema if isinstance(source, ColumnarFile) else source.cells(source.no_rows(), source.names).schema
        self.schema = pa.schema([*own, *zip(self.added_names, added.values(), strict=True)], own.metadata)
        self.output = self._open(self.schema)

    def _open(self, schema: pa.Schema) -> pa.ipc.RecordBatchStreamWriter:
        return _parquet_output(self._file, schema)

    def _write(self, rows: Batch, added: list[pa.Array]) -> None:
        self.output.write_table(pa.table([*rows.cells.columns, *added], schema=self.schema))

    def finish(self) -> None:
        self.output.close()


class TextToParquetWriter(ParquetWriter):
    """A text column becomes numbers if its every cell allows it. Until then, rows wait in `spool`."""

    def __init__(self, file: IO[bytes], source: TableFile, added: Mapping[str, pa.DataType], spool: IO[bytes]) -> None:
        self._spool = spool
        self._possible = {name: list(_EXACT) for name in source.names}
        super().__init__(file, source, added)

    def _open(self, schema: pa.Schema) -> pa.ipc.RecordBatchStreamWriter:
        return pa.ipc.new_stream(self._spool, schema)

    def _write(self, rows: Batch, added: list[pa.Array]) -> None:
        columns = dict(zip(self.source.names, rows.converted.columns, strict=True))
        numbers = {reading.column for reading in rows.readings if reading.kind == "number"}
        for name, types in self._possible.items():
            if name in numbers and types and plain_numbers(columns[name]) is None:
                columns[name] = tidy(columns[name])  # NA is a missing number
            while types and not pc.all(pc.match_substring_regex(columns[name], _EXACT[types[0]]), min_count=0).as_py():
                del types[0]
        self.output.write_table(pa.table([*columns.values(), *added], schema=self.schema))

    def finish(self) -> None:
        self.output.close()
        self._spool.seek(0)
        numeric = {name: types[0] for name, types in self._possible.items() if types}
        schema = pa.schema({field.name: numeric.get(field.name, field.type) for field in self.schema})
        with _parquet_output(self._file, schema) as output:
            for batch in pa.ipc.open_stream(self._spool):
                columns = [
                    pc.if_else(pc.equal(column, ""), None, column) if name in numeric else column
                    for name, column in zip(schema.names, batch.columns, strict=True)
                ]
                output.write_table(pa.table(columns, names=schema.names).cast(schema))


class NpyWriter(TableWriter):
    """An array keeps its type and shape; any other table must be all numbers, and becomes float64."""

    def __init__(self, file: IO[bytes], source: TableFile, added: Mapping[str, pa.DataType]) -> None:
        super().__init__(source, added)
        if any(kind_of_type(kind) == "text" for kind in added.values()):
            raise ValueError("an npy file cannot hold the added text columns; write .csv or .parquet")
        self._file = file
        self._rows = 0
        self._empty = np.empty((0, len(self.header())))
        self._copying = isinstance(source, NpyFile) and not added
        if isinstance(source, NpyFile) and not added:
            self._empty = source.mapped()[:0]
        self.finish()

    def _write(self, rows: Batch, added: list[pa.Array]) -> None:
        if isinstance(self.source, NpyFile) and self._copying:
            block = self.source.mapped()[rows.positions]
        else:
            readings = {reading.column: reading for reading in rows.readings if reading.kind == "number"}
            columns = zip([*self.source.names, *self.added_names], [*rows.cells.columns, *added], strict=True)
            block = np.column_stack([_floats(name, column, readings.get(name)) for name, column in columns])
        self._file.write(block.tobytes("C"))
        self._rows += len(rows)

    def finish(self) -> None:
        """NumPy leaves room in the header for the number of rows to grow."""
        self._file.seek(0)
        header = np.lib.format.header_data_from_array_1_0(self._empty)
        shape = (self._rows, *self._empty.shape[1:])
        np.lib.format.write_array_header_1_0(self._file, {**header, "shape": shape, "fortran_order": False})


def _floats(name: str, cells: pa.Array | pa.ChunkedArray, reading: Reading | None) -> np.ndarray:
    cells = plain_array(cells)
    if kind_of_type(cells.type) in ("number", "text", "flag"):
        spelling = Reading(name, name, "number", decimal=reading.decimal if reading else ".")
        values, unread = spelling.parse(cells.cast(pa.int8()) if cells.type == pa.bool_() else cells)
        if not len(unread):
            return values.cast(pa.float64()).to_numpy(zero_copy_only=False)
    raise ValueError(f"an npy file holds only numbers, and column {name!r} has more; write .csv or .parquet")


def _parquet_output(file: IO[bytes], schema: pa.Schema) -> pa.ipc.RecordBatchStreamWriter:
    import pyarrow.parquet

    # A dictionary rarely pays for floats, and trying one takes most of the time.
    coded = [field.name for field in schema if not pa.types.is_floating(field.type)]
    return pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=coded)
