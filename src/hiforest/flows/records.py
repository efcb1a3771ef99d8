"""A batch of records from a log, which knows where each one stood."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.numbers import parse_numbers

NOT_A_FLOW_LOG = "it is not a flow log: expected a Zeek conn.log, ISCX 2012 flows or CICFlowMeter's CSV"


class Records(NamedTuple):
    cells: pa.Table  # columns are named by `field_name`; an empty cell is null
    positions: np.ndarray
    unit: str = "line"
    decimals: Mapping[str, str] = {}  # a field's decimal mark, where it may be a comma

    def has(self, name: str) -> bool:
        return name in self.cells.column_names

    def column(self, name: str) -> pa.Array:
        """The field's cells, or nulls where this log does not have the field."""
        if not self.has(name):
            return pa.nulls(self.cells.num_rows, pa.string())
        return self.cells[name].combine_chunks()

    def required(self, name: str) -> pa.Array:
        cells = self.column(name)
        self.refuse_any(cells.is_null(), name, "is missing")
        return cells

    def numbers(self, name: str) -> pa.Array:
        return self.converted(name, lambda cells: self._numbers(name, cells), "is not a number")

    def counts(self, name: str) -> pa.Array:
        # Through floats, because some tools write 640 as 640.0.
        return self.converted(name, lambda cells: self._numbers(name, cells).cast(pa.int64()), "is not a whole number")

    def converted(self, name: str, convert: Callable[[pa.Array], pa.Array], problem: str) -> pa.Array:
        cells = self.column(name)
        try:
            return convert(cells)
        except ValueError:
            self.refuse(first_failure(cells, convert), name, problem)

    def refuse_any(self, broken: pa.Array, name: str, problem: str) -> None:
        if broken.true_count:
            self.refuse(pc.index(broken, True).as_py(), name, problem)

    def refuse(self, row: int, name: str, problem: str) -> NoReturn:
        value = self.column(name)[row].as_py()
        shown = "" if value is None else f" {str(value)[:40]!r}"
        raise ValueError(f"{self.unit} {self.positions[row]:,}: {name}{shown} {problem}") from None

    def _numbers(self, name: str, cells: pa.Array) -> pa.Array:
        if pa.types.is_floating(cells.type):
            return cells
        return without_new_nulls(parse_numbers(cells, self.decimals.get(name, ".")), cells)


def without_new_nulls(values: pa.Array, cells: pa.Array) -> pa.Array:
    """Tables take a cell that cannot be parsed as missing. In a log that a program wrote, it is damage."""
    if values.null_count > cells.null_count:
        raise ValueError("a cell cannot be parsed")
    return values


def field_name(typed: str) -> str:
    """One spelling for ' Flow Bytes/s', 'sourceTCPFlags' and 'id.orig_h'."""
    return re.sub(r"[\W_]+", "_", typed.lower()).strip("_")


def first_failure(items: pa.Array, attempt: Callable[[pa.Array], object]) -> int:
    """Index of the first item on which `attempt` raises ValueError, given that it does on all together."""
    start, stop = 0, len(items)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            attempt(items[start:middle])
            start = middle
        except ValueError:
            stop = middle
    return start
