"""JSON lines: one object a line."""

import codecs
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from hiforest.tables.names import distinct_names
from hiforest.tables.reading import Reading
from hiforest.tables.records import RECORDS, joined_bytes, split_records
from hiforest.tables.table_file import TableFile

_AS_TYPED = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


class JsonLinesFile(TableFile):
    def __init__(self, read: Callable[[], Iterator[bytes]], head: bytes | None, expected: Sequence[str]) -> None:
        """The columns are the keys of the whole text, or for a pipe those in `head` and `expected`."""
        self._read = read
        self.notes = []
        keys: dict[str, None] = {}
        for raw in self.blocks() if head is None else _objects(iter([head])):
            inferred = _parse(raw, None)
            for names in _decoded(raw) if inferred is None else [inferred.column_names]:
                keys.update(dict.fromkeys(names))
        if head is not None:
            keys.update(dict.fromkeys(expected))
        self.header = tuple(keys)
        self.names = distinct_names(keys)
        self._keys = dict(zip(self.names, keys, strict=True))

    def blocks(self) -> Iterator[pa.Table]:
        return _objects(self._read())

    def no_rows(self) -> pa.Table:
        return RECORDS.empty_table()

    def cells(self, raw: pa.Table, names: Sequence[str]) -> pa.Table:
        records = _decoded(raw)
        self._note_late_keys(chain.from_iterable(records))
        columns = {}
        for name in names:
            key = self._keys[name]
            cells = [record.get(key) for record in records]
            if not set(map(type, cells)) <= {str, type(None)}:
                cells = [_as_text(cell, raw, row, key) for row, cell in enumerate(cells)]
            try:
                columns[name] = pa.array(cells, pa.string())
            except UnicodeEncodeError:  # half an emoji, where a text was cut short
                whole = [cell and cell.encode(errors="backslashreplace") for cell in cells]
                columns[name] = pa.array(whole, pa.string())
        return pa.table(columns)

    def model_cells(self, raw: pa.Table, readings: Sequence[Reading]) -> pa.Table:
        types = {"number": pa.float64(), "flag": pa.bool_()}
        # Codes may be JSON numbers or strings, so Arrow finds their type.
        typed = [each for each in readings if each.used and not "".join(each.categories[:1]).isdigit()]
        used = {self._keys[each.column]: types.get(each.kind, pa.string()) for each in typed}
        names = [reading.column for reading in readings]
        parsed = _parse(raw, pa.schema(used))
        if parsed is None:
            return self.cells(raw, names)
        self._note_late_keys(parsed.column_names)
        columns = dict(zip(parsed.column_names, parsed.columns, strict=True))
        return pa.table({name: columns.get(self._keys[name], pa.nulls(len(raw))) for name in names})

    def _note_late_keys(self, keys: Iterable[str]) -> None:
        if self.live and (late := set(keys).difference(self.header)):
            self.note(f"The key {min(late)!r} first came after the start; only JSON lines output has it.")


def _as_text(cell: Any, raw: pa.Table, row: int, key: str) -> str | None:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, list | dict):
        # Decoded again, since the numbers inside it were kept as text.
        return json.dumps(json.loads(raw["text"][row].as_py())[key], ensure_ascii=False)
    return cell


def _objects(blocks: Iterator[bytes]) -> Iterator[pa.Table]:
    def without_mark() -> Iterator[bytes]:
        yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        yield from blocks

    for records in split_records(without_mark(), None):
        blank = pc.utf8_is_space(records["text"])
        rows = records.filter(pc.invert(blank)) if pc.any(blank).as_py() else records
        if len(rows):
            yield rows


def _parse(raw: pa.Table, schema: pa.Schema | None) -> pa.Table | None:
    """None if a key changes its type, or a line is not one object."""
    if not pc.all(pc.match_substring_regex(raw["text"], r"^\s*\{")).as_py():
        return None
    data = joined_bytes(raw["text"])
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            # Only the search for keys, which has no schema, runs on one block at a time.
            pyarrow.json.ReadOptions(schema is None, 1 << 19 if schema is None else len(data) + 1),
            pyarrow.json.ParseOptions(schema),
        )
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return table if len(table) == len(raw) else None


def _decoded(raw: pa.Table) -> list[dict[str, Any]]:
    records = []
    for text, line in zip(raw["text"].to_pylist(), raw["line"].to_pylist(), strict=True):
        try:
            record = _AS_TYPED.decode(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise ValueError(f"line {line:,} is not a JSON object; JSON lines has one whole object on each line")
        records.append(record)
    return records
