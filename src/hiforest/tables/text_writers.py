"""Write CSV and JSON lines. Rows that were read in the same form are copied byte for byte."""

import codecs
import json
import re
from collections.abc import Mapping, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.batch import Batch
from hiforest.tables.cell_text import csv_cells, json_cells
from hiforest.tables.delimited import DelimitedFile
from hiforest.tables.json_lines import JsonLinesFile
from hiforest.tables.layout import split_cells
from hiforest.tables.records import joined_bytes
from hiforest.tables.table_file import TableFile
from hiforest.tables.writer import TableWriter
from hiforest.wording import printable


class TextWriter(TableWriter):
    _encoder: codecs.IncrementalEncoder | None = None

    def __init__(self, file: IO[bytes], source: TableFile, added: Mapping[str, pa.DataType]) -> None:
        super().__init__(source, added)
        self._file = file

    def _put(self, data: bytes | pa.Buffer) -> None:
        if self._file.isatty():  # where control characters in a cell would act
            text = str(data, "utf-8").replace("\r\n", "\n")
            data = re.sub(r"[^\t\n]+", lambda part: printable(part[0]), text).encode()
        elif self._encoder:
            data = self._encoder.encode(str(data, "utf-8"))
        self._file.write(data)
        self._file.flush()


class DelimitedWriter(TextWriter):
    def __init__(self, file: IO[bytes], source: TableFile, added: Mapping[str, pa.DataType], separator: str) -> None:
        super().__init__(file, source, added)
        self._separator = separator
        text = source if isinstance(source, DelimitedFile) else None
        self._copying = text is not None and text.separator == separator
        self._newline = text.newline if text else "\n"
        if text and codecs.lookup(text.encoding).name == "utf-8-sig":
            file.write(codecs.BOM_UTF8)
        elif text and codecs.lookup(text.encoding).name != "utf-8":
            # The user's cells came from this encoding, so only our own words can fail to fit it.
            self._encoder = codecs.getincrementalencoder(text.encoding)("replace")
        if text and not added and (self._copying or not text.layout.header_text):
            self._put(text.layout.header_text.encode())
        else:
            self._put((separator.join(self._header_cells(text)) + self._newline).encode())

    def _header_cells(self, text: DelimitedFile | None) -> list[str]:
        names, own = pa.array(self.header()), len(self.source.names)
        ours = csv_cells(names[own:], self._separator, defuse=True).to_pylist()
        if text and self._copying:
            typed = text.layout.header_text.rstrip("\r\n")
            if len(split_cells([typed], self._separator)[0][0]) == own:
                return [typed, *ours]
        return [*csv_cells(names[:own], self._separator, defuse=not text).to_pylist(), *ours]

    def _write(self, rows: Batch, added: list[pa.Array]) -> None:
        if self._copying and not added:
            self._put(joined_bytes(rows.raw["text"]))
            return
        if self._copying:
            columns = [pc.utf8_rtrim(rows.raw["text"], "\r\n " if self._separator == " " else "\r\n")]
        else:
            defuse = not isinstance(self.source, DelimitedFile)
            columns = [csv_cells(column, self._separator, defuse) for column in rows.cells.columns]
        decimal_comma = self._separator != "," and any(reading.decimal == "," for reading in rows.readings)
        for column in added:
            text = csv_cells(column, self._separator, defuse=True)
            if decimal_comma and pa.types.is_floating(column.type):
                text = pc.replace_substring(text, ".", ",")
            columns.append(pc.if_else(pc.equal(text, ""), '""', text) if self._separator == " " else text)
        lines = pc.binary_join_element_wise(*columns, self._separator)
        if len(columns) == 1:
            lines = pc.if_else(pc.equal(lines, ""), "NA", lines)  # an empty line would be no row
        self._put(joined_bytes(pc.binary_join_element_wise(lines, self._newline, "")))


class JsonLinesWriter(TextWriter):
    def _write(self, rows: Batch, added: list[pa.Array]) -> None:
        ours = _members(self.added_names, added, untyped=False)
        if not isinstance(self.source, JsonLinesFile):
            theirs = _members(self.source.names, rows.converted.columns, isinstance(self.source, DelimitedFile))
            lines = pc.binary_join_element_wise("{", theirs[0][1:], *theirs[1:], *ours, "}\n", "")
        elif added:
            opened = pc.utf8_rtrim_whitespace(
                pc.binary_replace_slice(pc.utf8_rtrim_whitespace(rows.raw["text"]), -1, 2**30, "")
            )
            first_key = pc.if_else(pc.ends_with(opened, "{"), ours[0][1:], ours[0])
            lines = pc.binary_join_element_wise(opened, first_key, *ours[1:], "}\n", "")
        else:
            lines = rows.raw["text"]
        self._put(joined_bytes(lines))


def _members(names: Sequence[str], columns: Sequence[pa.Array], untyped: bool) -> list[str | pa.Array]:
    """Keys, each with a comma before it, and values, in turn."""
    return [
        part
        for name, column in zip(names, columns, strict=True)
        for part in (f",{json.dumps(name, ensure_ascii=False)}:", json_cells(column, untyped))
    ]
