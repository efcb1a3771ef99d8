"""CSV and its relatives."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hiforest.tables.layout import HEAD_LINES, find_layout, split_cells
from hiforest.tables.names import distinct_names
from hiforest.tables.options import ReadOptions
from hiforest.tables.reading import Reading
from hiforest.tables.records import RECORDS, first_bytes, joined_bytes, split_records
from hiforest.tables.streams import not_utf8
from hiforest.tables.table_file import TableFile
from hiforest.tables.totals import TOTAL, is_total
from hiforest.wording import count

_COMMON_MISSING = ["", "NA", "N/A", "n/a", "NULL", "null", "None", "?", "-"]
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_PARSED_BYTES = 20 << 20  # at once: a whole batch, or a part of a wide sample
_MOST_FOOTER_LINES = 20
_FOOTER = re.compile(r"[^\W\d][.:]? \S|^\(|^\x1a")


class DelimitedFile(TableFile):
    def __init__(self, head: bytes, read: Callable[[], Iterator[bytes]], options: ReadOptions) -> None:
        """`head` is whole lines from the start of the UTF-8 text; `read` yields all of that text."""
        self._read = read
        has_mark = head.startswith(codecs.BOM_UTF8)
        self.encoding = "utf-8-sig" if has_mark and options.encoding == "utf-8" else options.encoding
        found = _LINE.finditer(head, 3 * has_mark)
        lines = [line[0] for line in islice(found, HEAD_LINES + (options.header_row or 0))]
        self.layout = find_layout(_decoded(lines), options)
        self.separator = self.layout.separator
        self.header = self.layout.header
        self.names = distinct_names(self.header)
        self.notes = list(self.layout.notes)
        self.newline = lines[0][len(lines[0].rstrip(b"\r\n")) :].decode() or "\n"
        above_data = b"".join(lines[: self.layout.skipped_lines])
        list(split_records([above_data], self.separator))  # raises if a quote in a title has swallowed rows
        self._data_start = 3 * has_mark + len(above_data)
        self._may_begin_other = np.zeros(256, bool)  # by a line's first byte: whether it can be no data row
        self._may_begin_other[list(f' \t\r\n"#`\ufeff{self.separator}{self.layout.header_text[:1]}'.encode())] = True
        # Arrow's parser knows neither a space before a quote nor runs of spaces as one separator.
        padding = rb"(?m)^ | $|  " if self.separator == " " else re.escape(self.separator.encode()) + rb' +"'
        self._padded = bool(re.search(padding, b"".join(lines[self.layout.skipped_lines :])))

    def blocks(self) -> Iterator[pa.Table]:
        held = above = self.no_rows()
        first_line = self.layout.skipped_lines + 1
        for records in split_records(self._data(), self.separator, first_line, self.newline.encode()):
            rows = self._data_rows(records)
            if not len(rows):
                continue
            if len(held):
                rows = pa.concat_tables([held, rows])
            # What looks like the table's foot waits, to see whether more rows come.
            end = len(rows) if self.live else self._above_total(rows[: self._above_footer(rows)])
            held = rows[end:]
            if end:
                above = rows[:end]
                yield above
        if (end := self._above_footer(held)) < len(held):
            self.note(f"Skipped the footer from line {held['line'][end].as_py():,}.")
        if len(held := held[:end]):
            *rows_above, last_row = self._split(pa.concat_tables([above[-HEAD_LINES:], held]))
            if rows_above and is_total(last_row, rows_above):
                self.note(f"Skipped the totals row at line {held['line'][0].as_py():,}.")
            else:
                yield held

    def _above_footer(self, rows: pa.Table) -> int:
        """A footer's lines are one cell wide, but do not look like the start of a row that was cut off."""
        last = rows["text"][-_MOST_FOOTER_LINES:].to_pylist() if len(self.names) > 1 else []
        footer = takewhile(lambda line: self.separator not in line and _FOOTER.search(line), reversed(last))
        return len(rows) - len(list(footer))

    def _above_total(self, rows: pa.Table) -> int:
        total = rf'[\s"{re.escape(self.separator)}]*{TOTAL}(?!\w)'
        return len(rows) - bool(len(rows) and re.match(total, rows["text"][-1].as_py(), re.I))

    def no_rows(self) -> pa.Table:
        return RECORDS.empty_table()

    def cells(self, raw: pa.Table, names: Sequence[str]) -> pa.Table:
        parsed = self._parse(raw, dict.fromkeys(names, pa.string()))
        if parsed is not None:
            return parsed
        rows = self._split(raw)
        for row, line in zip(rows, raw["line"].to_pylist(), strict=True):
            if len(row) != len(self.names):
                raise ValueError(
                    f"line {line:,} has {count(len(row), 'cell')} where the table has {len(self.names)}; mend it "
                    f"(a cell that holds {self.separator!r} needs quotes), or name the right --separator"
                )
        columns = dict(zip(self.names, zip(*rows, strict=True), strict=False))
        return pa.table({name: pa.array(columns.get(name, ()), pa.string()) for name in names})

    def model_cells(self, raw: pa.Table, readings: Sequence[Reading]) -> pa.Table:
        decimal = "," if any(reading.decimal == "," for reading in readings) else "."
        types = {
            reading.column: pa.float64() if reading.is_plain_number(decimal) else pa.string() for reading in readings
        }
        parsed = self._parse(raw, types, decimal)
        return self.cells(raw, list(types)) if parsed is None else parsed

    def _parse(self, raw: pa.Table, types: dict[str, pa.DataType], decimal: str = ".") -> pa.Table | None:
        """None if some row is not as regular as Arrow needs."""
        if self._padded:
            return None
        data = joined_bytes(raw["text"])
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=self.names, use_threads=False, block_size=_PARSED_BYTES),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=_COMMON_MISSING,
                    decimal_point=decimal,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return table if len(table) == len(raw) else None

    def _split(self, raw: pa.Table) -> list[list[str]]:
        return split_cells(raw["text"].to_pylist(), self.separator)[0]

    def _data(self) -> Iterator[bytes]:
        skip = self._data_start
        for block in self._read():
            yield block[skip:]
            skip = max(skip - len(block), 0)

    def _data_rows(self, records: pa.Table) -> pa.Table:
        """Drop empty rows, comments, and the header where files were joined end to end."""
        if not self._may_begin_other[first_bytes(records["text"])].any():
            return records
        mark = f"\\x{ord(self.separator):02x}"
        others = {"empty rows": pc.match_substring_regex(records["text"], rf'^(?:[\s{mark}]|"")*$')}
        if len(self.names) > 1:
            others["comment lines"] = pc.match_substring_regex(records["text"], f"^(?:#|```)[^{mark}]*$")
        if re.search(r"[^\W\d]", self.layout.header_text):
            others["repeats of the header"] = pc.is_in(
                records["text"], pa.array([self.layout.header_text, f"\ufeff{self.layout.header_text}"])
            )
        found = {what: mask for what, mask in others.items() if pc.any(mask).as_py()}
        for what in found:
            self.note(f"Skipped {what}.")
        return records.filter(pc.invert(reduce(pc.or_, found.values()))) if found else records


def _decoded(lines: Sequence[bytes]) -> list[str]:
    text = []
    for number, line in enumerate(lines, 1):
        try:
            text.append(line.decode())
        except UnicodeDecodeError:
            raise not_utf8(number) from None
    if text and 4 * text[0].count("\0") > len(text[0]):  # UTF-16 without its mark
        raise not_utf8(1)
    return text
