"""Some rows of a table file, parsed only as far as someone asks."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.numbers import respelled
from hiforest.tables.reading import Reading, kind_of_type, plain_array
from hiforest.tables.table_file import TableFile

_MOST_JOINED_BYTES = 15 << 20


class Batch:
    def __init__(
        self, table: TableFile, raw: pa.Table, positions: np.ndarray, readings: Sequence[Reading] = ()
    ) -> None:
        self.table = table
        self.raw = raw
        self.positions = positions  # among the file's data rows, from 0
        self.readings = readings
        self.unread: dict[str, pa.Array] = {}  # by column, the cells that `values` took as missing
        self._parsed: tuple[pa.Table, pa.Table] | None = None

    def __len__(self) -> int:
        return len(self.raw)

    @property
    def cells(self) -> pa.Table:
        """Every column as it was typed."""
        return self.table.cells(self.raw, self.table.names)

    @property
    def converted(self) -> pa.Table:
        """As `cells`, for a format that has numbers of its own: there 1.234,5 is spelled 1234.5."""
        cells = self.cells
        for reading in self.readings:
            if (reading.decimal == "," or reading.marked) and cells[reading.column].type == pa.string():
                text = plain_array(cells[reading.column])
                plain = pc.coalesce(respelled(text, reading.decimal or "."), text)
                cells = cells.set_column(self.table.names.index(reading.column), reading.column, plain)
        return cells

    @property
    def values(self) -> pa.Table:
        """The model's columns, as numbers, timestamps, booleans and strings."""
        return self._parse()[0]

    @property
    def left_out(self) -> pa.Table:
        """The other columns as text, except those that hold lists or bytes."""
        return self._parse()[1]

    def _parse(self) -> tuple[pa.Table, pa.Table]:
        if self._parsed is None:
            cells = self.table.model_cells(self.raw, self.readings)
            values, left_out = {}, {}
            for reading, column in zip(self.readings, cells.columns, strict=True):
                if reading.used:
                    values[reading.name], unread = reading.parse(column)
                    if len(unread):
                        self.unread[reading.column] = unread
                elif kind_of_type((column := plain_array(column)).type):
                    left_out[reading.column] = column.cast(pa.string())
            self._parsed = pa.table(values), pa.table(left_out)
        return self._parsed

    def text(self, name: str) -> pa.Array:
        is_at_hand = self._parsed and name in self.left_out.column_names
        columns = self.left_out if is_at_hand else self.read_as([Reading(name, name, "unused")]).left_out
        if name not in columns.column_names:
            raise ValueError(f"column {name!r} holds lists or bytes, which cannot be read as text")
        return plain_array(columns[name])

    def take(self, rows: np.ndarray) -> "Batch":
        """The rows that a mask or a list of indices picks."""
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        if rows.dtype == bool and len(indices) == len(self):
            return self
        return Batch(self.table, self.raw.take(indices), self.positions[indices], self.readings)

    def read_as(self, readings: Sequence[Reading]) -> "Batch":
        return Batch(self.table, self.raw, self.positions, readings)


def read_batches(table: TableFile, readings: Sequence[Reading] = ()) -> Iterator[Batch]:
    start = 0
    for raw in table.blocks() if table.live else _tall_blocks(table):
        yield Batch(table, raw, np.arange(start, start + len(raw)), readings)
        start += len(raw)


def _tall_blocks(table: TableFile) -> Iterator[pa.Table]:
    """Each column of each batch costs a few calls, so a wide table's blocks are joined."""
    blocks = table.blocks()
    for raw in blocks:
        while len(raw) < len(table.names) and raw.nbytes < _MOST_JOINED_BYTES and (more := next(blocks, None)):
            raw = pa.concat_tables([raw, more])
        yield raw


def join_batches(table: TableFile, batches: Sequence[Batch]) -> Batch:
    if not batches:
        return Batch(table, table.no_rows(), np.arange(0))
    raw = pa.concat_tables([batch.raw for batch in batches])
    return Batch(table, raw, np.concatenate([batch.positions for batch in batches]), batches[0].readings)
