"""Write an xlsx workbook. Text is always written as text, never as a formula or a link."""

import datetime
import io
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa

from hiforest.tables.batch import Batch
from hiforest.tables.cell_text import as_text
from hiforest.tables.columnar import ColumnarFile
from hiforest.tables.reading import kind_of_type, plain_array
from hiforest.tables.sheets import SheetFile, cell_text
from hiforest.tables.table_file import TableFile
from hiforest.tables.writer import TableWriter

MAX_ROWS, MAX_COLUMNS, MAX_TEXT = 1_048_576, 16_384, 32_767
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.([0-9]{1,20}))?")
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class SheetWriter(TableWriter):
    def __init__(self, file: IO[bytes], source: TableFile, added: Mapping[str, pa.DataType], scratch: str) -> None:
        import xlsxwriter

        super().__init__(source, added)
        if len(self.header()) > MAX_COLUMNS:
            raise ValueError(f"a sheet holds {MAX_COLUMNS:,} columns at most; write .csv or .parquet")
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        # Packed in memory, since XlsxWriter leaves its archive open if the disk fills.
        self._file, self._packed = file, io.BytesIO()
        self._workbook = xlsxwriter.Workbook(self._packed, options)
        # Other programs allow names that Excel does not.
        name = re.sub(r"[][:*?/\\]", " ", source.sheet)[:31].strip("'") if isinstance(source, SheetFile) else ""
        self._sheet = self._workbook.add_worksheet(name or None)
        self._formats: dict[str | int, Any] = {}
        shown = source.number_formats() if isinstance(source, SheetFile) else {}
        self._number_formats = {column: self._format(pattern) for column, pattern in shown.items()}
        self._widths = [min(max(len(name) + 2, 12), 40) for name in self.header()]
        self._row = 0
        if added or any(source.header):
            self._write_row(self.header(), untyped=0)

    def _write(self, rows: Batch, added: list[pa.Array]) -> None:
        if self._row + len(rows) > MAX_ROWS:
            raise ValueError(f"a sheet holds {MAX_ROWS:,} rows at most; write .csv or .parquet")
        if isinstance(self.source, SheetFile):
            own: Sequence[Sequence[Any]] = [self.source.rows[place] for place in rows.raw["row"].to_pylist()]
        else:
            own = list(zip(*map(_python_cells, rows.converted.columns), strict=True))
        untyped = 0 if isinstance(self.source, SheetFile | ColumnarFile) else len(self.source.names)
        for cells, *ours in zip(own, *map(_python_cells, added), strict=True):
            self._write_row([*cells, *ours], untyped)

    def finish(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        for column, width in enumerate(self._widths):
            self._sheet.set_column(column, column, width)
        try:
            self._workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        self._file.write(self._packed.getvalue())

    def release(self) -> None:
        """Close the scratch file, which stays open if the workbook is never finished."""
        self._sheet.row_data_fh.close()

    def _write_row(self, cells: Sequence[Any], untyped: int) -> None:
        """The first `untyped` cells came from a text file, where a number is text too."""
        for column, cell in enumerate(cells):
            if cell is None or cell == "":
                continue
            if isinstance(cell, bool):
                self._sheet.write_boolean(self._row, column, cell)
            elif (isinstance(cell, float) and math.isfinite(cell)) or (
                isinstance(cell, int | Decimal) and _fits(str(cell))
            ):
                self._sheet.write_number(self._row, column, cell, self._number_formats.get(column))
            elif type(cell) in _TIME_FORMATS and getattr(cell, "year", 1901) > 1900:
                self._sheet.write_datetime(self._row, column, cell, self._format(_TIME_FORMATS[type(cell)]))
                # A date that does not fit shows as #####.
                self._widths[column] = max(self._widths[column], len(_TIME_FORMATS[type(cell)]) + 1)
            elif column < untyped and (number := _fits(cell)):
                shown = "0." + "0" * len(number[1]) if number[1] else "0"
                self._sheet.write_number(self._row, column, float(cell), self._format(shown))
            else:
                self._write_text(column, cell_text(cell))
        self._row += 1

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > MAX_TEXT:
            raise ValueError(f"a sheet's cell holds {MAX_TEXT:,} characters at most; write .csv or .parquet")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own rich-text markup, and write it unescaped.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)

    def _format(self, pattern: str | int) -> Any:
        if pattern not in self._formats:
            self._formats[pattern] = self._workbook.add_format({"num_format": pattern})
        return self._formats[pattern]


def _fits(text: str) -> re.Match[str] | None:
    """Whether a sheet's number, with its 15 digits before the point, can show this text as it is."""
    return _PLAIN_NUMBER.fullmatch(text)


def _python_cells(cells: pa.Array | pa.ChunkedArray) -> list[Any]:
    cells = plain_array(cells)
    if kind_of_type(cells.type) is None or getattr(cells.type, "tz", None):
        return as_text(cells).to_pylist()
    if getattr(cells.type, "unit", None) == "ns":
        micro = {"date": pa.timestamp, "time": pa.time64, "number": pa.duration}[kind_of_type(cells.type) or ""]
        cells = cells.cast(micro("us"), safe=False)
    return cells.to_pylist()
