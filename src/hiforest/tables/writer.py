"""What every writer offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np
import pyarrow as pa

from hiforest.tables.batch import Batch
from hiforest.tables.columnar import ColumnarFile
from hiforest.tables.names import distinct_names
from hiforest.tables.table_file import TableFile


class TableWriter(ABC):
    """Writes rows of `source`, with the `added` columns after its own."""

    thread: Executor | None = None  # with one, rows are written while the caller prepares the next
    _writing: Future[None] | None = None

    def __init__(self, source: TableFile, added: Mapping[str, pa.DataType]) -> None:
        self.source = source
        self._added = dict(added)
        # An added column never takes the name of one that is there.
        self.added_names = distinct_names([*source.names, *added])[len(source.names) :]

    def write(self, rows: Batch | pa.Table, added: Mapping[str, Any] | None = None) -> None:
        """`added` has an array or a list for each added column."""
        if not len(rows):
            return
        if isinstance(rows, pa.Table):
            rows = Batch(self.source, rows, np.arange(len(rows)))
        columns = [pa.array((added or {})[name], kind) for name, kind in self._added.items()]
        self.wait()
        if self.thread:
            self._writing = self.thread.submit(self._write, rows, columns)
        else:
            self._write(rows, columns)

    def wait(self) -> None:
        if self._writing:
            self._writing.result()

    @abstractmethod
    def _write(self, rows: Batch, added: list[pa.Array]) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Write what the format keeps for last. It is not called after a failure."""

    def header(self) -> list[str]:
        """The names as typed, with ours for the columns that had none."""
        names = zip(self.source.header, self.source.names, strict=True)
        return [*(typed if typed.strip() else name for typed, name in names), *self.added_names]


class ComputedTable(ColumnarFile):
    """The source of rows that come from no file."""

    def blocks(self) -> Any:
        return iter(())
