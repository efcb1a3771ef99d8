"""How one column's cells become values for the model, and the record of that kept in a model file."""

import functools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.dates import TIMESTAMP, parse_clock_times, parse_dates
from hiforest.tables.numbers import parse_numbers, plain_numbers
from hiforest.tables.words import parse_categories, parse_flags, tidy

KINDS = ("number", "time", "date", "flag", "category", "unused")
_FLOATS = (pa.float64(), pa.float32())
_SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class Reading:
    name: str  # in the model
    column: str  # in the file; may be spelled a little differently
    kind: str
    why: str = ""  # for an unused column
    decimal: str = "."  # empty if no cell has shown it
    unit: str = ""
    marked: bool = False  # numbers have thousands marks or odd signs
    date_order: str = ""
    missing: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()

    @property
    def used(self) -> bool:
        return self.kind != "unused"

    def describe(self) -> str:
        if not self.used:
            return f"left out ({self.why})"
        kind = "yes/no" if self.kind == "flag" else self.kind
        details = [
            "decimal comma" if self.decimal == "," else "",
            f"in {self.unit}" if self.unit else "",
            self.date_order,
            *(f"{word} is missing" for word in self.missing if word),
        ]
        return f"{kind} ({', '.join(filter(None, details))})" if any(details) else kind

    def is_plain_number(self, decimal: str) -> bool:
        return self.kind == "number" and (self.decimal or ".") == decimal and not self.unit and not self.marked

    def parse(self, cells: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
        """The values, and the cells that are neither a value nor a way to say "missing"."""
        if self.kind == "number" and not self.missing and cells.type in _FLOATS:
            return cells, _NO_CELLS
        cells = plain_array(cells)
        if self.kind == "category":
            return parse_categories(cells, self.categories, self.missing), _NO_CELLS
        values, unread = self._typed(cells), _NO_CELLS
        if values is None:
            text = tidy(cells, self.missing)
            try:
                values = self._from_text(text)
            except ValueError as error:
                raise ValueError(f"column {self.column!r}: {error}") from None
            if values.null_count > text.null_count:
                unread = text.filter(pc.and_(values.is_null(), text.is_valid()))
        if self.missing and self.kind == "number":
            codes = parse_numbers(pa.array(self.missing), self.decimal or ".").drop_null().cast(values.type, safe=False)
            values = pc.if_else(pc.is_in(values, codes), None, values)
        return values, unread

    def _typed(self, cells: pa.Array) -> pa.Array | None:
        """The values of a column whose own type already suits this reading."""
        if self.is_plain_number(".") and cells.type == pa.string():
            return plain_numbers(cells)
        if kind_of_type(cells.type) != self.kind or (self.missing and self.kind != "number"):
            return None
        if pa.types.is_time(cells.type) or pa.types.is_duration(cells.type):
            ticks = cells.view(pa.int32() if pa.types.is_time32(cells.type) else pa.int64())
            return pc.multiply(ticks.cast(pa.float64(), safe=False), _SECONDS_IN[cells.type.unit])
        if cells.type in (*_FLOATS, pa.bool_()):
            return cells
        return cells.cast(TIMESTAMP if self.kind == "date" else pa.float64(), safe=False)

    def _from_text(self, text: pa.Array) -> pa.Array:
        match self.kind:
            case "number":
                return parse_numbers(text, self.decimal, self.unit)
            case "time":
                return parse_clock_times(text)
            case "date":
                return parse_dates(text, self.date_order)
        return parse_flags(text)


_NO_CELLS = pa.array([], pa.string())


def plain_array(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if isinstance(cells, pa.ChunkedArray):
        return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    return cells


@functools.cache
def kind_of_type(cell_type: pa.DataType) -> str | None:
    """The kind that a typed column has, "text" if its cells must be looked at, or None for lists."""
    types = pa.types
    tests = {
        "number": (types.is_floating, types.is_integer, types.is_decimal, types.is_duration),
        "text": (types.is_string, types.is_large_string, types.is_string_view, types.is_null),
        "time": (types.is_time,),
        "date": (types.is_timestamp, types.is_date),
        "flag": (types.is_boolean,),
    }
    return next((kind for kind, checks in tests.items() if any(check(cell_type) for check in checks)), None)


def readings_to_json(readings: Sequence[Reading]) -> str:
    return json.dumps([asdict(reading) for reading in readings if reading.used])


def readings_from_json(text: str) -> list[Reading]:
    try:
        readings = list(map(_from_entry, json.loads(text)))
        sound = all(map(_is_sound, readings))
    except (ValueError, TypeError, LookupError, RecursionError):
        sound = False
    if not sound:
        raise ValueError("the model file's record of how its columns were read is damaged")
    return readings


def _from_entry(entry: dict[str, Any]) -> Reading:
    entry["missing"], entry["categories"] = tuple(entry["missing"]), tuple(entry["categories"])
    return Reading(**entry)


def _is_sound(reading: Reading) -> bool:
    example = Reading("", "", "")
    return (
        all(type(getattr(reading, each.name)) is type(getattr(example, each.name)) for each in fields(Reading))
        and all(isinstance(word, str) for word in reading.missing + reading.categories)
        and reading.kind in KINDS
        and reading.decimal in (".", ",", "")
    )
