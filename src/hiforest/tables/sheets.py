"""Excel workbooks. A sheet has at most a million rows, and is read whole."""

import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hiforest.tables.header import find_header
from hiforest.tables.layout import HEAD_LINES, layout_notes
from hiforest.tables.names import distinct_names, match_name
from hiforest.tables.options import ReadOptions
from hiforest.tables.sheet_formats import number_formats
from hiforest.tables.table_file import TableFile, rows_per_block
from hiforest.tables.totals import is_total
from hiforest.wording import listed

MAX_UNPACKED_BYTES = 4 << 30
_COVER_ROWS = 10
_TIMES = (date, datetime, time, timedelta)


class SheetFile(TableFile):
    """A raw row is its place in `rows`, so that a workbook can be written again with each cell's own type."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.notes = []
        grid, self.sheet, (rows_above, columns_before) = self._load(path, options.sheet)
        head = [list(map(cell_text, row)) for row in grid[: HEAD_LINES + (options.header_row or 0)]]
        width = len(head[0])
        skipped = min(rows_above, (options.header_row or 1) - 1)
        found = find_header(head, width, options.header_row and options.header_row - skipped)
        self.header = ("",) * width if found.row is None else tuple(head[found.row])
        self.names = distinct_names(self.header)
        self.notes += layout_notes(found.row is not None, sum(map(_is_filled, head[: found.first_data_row])))

        self._path, self._corner = path, (rows_above + found.first_data_row, columns_before)
        self.rows = list(filter(_is_filled, grid[found.first_data_row :]))
        if len(self.rows) < len(grid) - found.first_data_row:
            self.note("Skipped empty rows.")
        tail = [list(map(cell_text, row)) for row in self.rows[-HEAD_LINES:]]
        if len(tail) > 1 and is_total(tail[-1], tail[:-1]):
            self.rows.pop()
            self.note("Skipped the totals row.")
        columns = list(zip(*self.rows, strict=True)) or [()] * width
        self._cells = pa.table([_as_column(cells) for cells in columns], names=self.names)

    def blocks(self) -> Iterator[pa.Table]:
        places, step = pa.table({"row": np.arange(len(self.rows))}), rows_per_block(len(self.names))
        return (places[start : start + step] for start in range(0, len(places), step))

    def no_rows(self) -> pa.Table:
        return pa.table({"row": np.arange(0)})

    def cells(self, raw: pa.Table, names: Sequence[str]) -> pa.Table:
        return self._cells.select(names).take(raw["row"])

    def number_formats(self) -> dict[int, str | int]:
        """By the place of each column that shows its numbers in one way."""
        top, left = self._corner
        timed = {place for row in self.rows[:HEAD_LINES] for place, cell in enumerate(row) if type(cell) in _TIMES}
        try:
            found = number_formats(self._path, self.sheet, top).items()
        except (KeyError, SyntaxError):  # an ods or xlsb workbook, or XML that only calamine forgives
            return {}
        return {column - left: shown for column, shown in found if shown and column - left not in timed}

    def _load(self, path: Path, wanted: str | None) -> tuple[list[list[Any]], str, tuple[int, int]]:
        """A sheet's cells, its name, and the row and column at which they start."""
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with zipfile.ZipFile(path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ValueError("the workbook unpacks to over 4 GB; save it as CSV")
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
                names = workbook.sheet_names
                sheet = _choose_sheet(workbook, wanted)
        except (CalamineError, zipfile.BadZipFile) as error:
            if "Cell limit" in str(error):
                raise ValueError(
                    "the sheet spans over 100 million cells; clear stray ones, or save it as CSV"
                ) from None
            raise ValueError(f"it is a zip or npz archive, a model or a damaged xlsx workbook ({error})") from None
        grid = sheet.to_python(preserve_errors=True)
        if not any(map(_is_filled, grid[:HEAD_LINES])):
            raise ValueError("there are no rows")
        if len(names) > 1 and not wanted:
            self.note(f"Read sheet {sheet.name!r} of {listed(names)} (see --sheet).")
        return grid, sheet.name, sheet.start or (0, 0)


def _choose_sheet(workbook: Any, wanted: str | None) -> Any:
    """The one named, or else the first that is longer than a cover sheet, or else the largest."""
    if not (names := workbook.sheet_names):
        raise ValueError("the workbook has no sheets")
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        if (name := match_name(wanted, names)) is None:
            raise ValueError(f"--sheet: there is no sheet {wanted!r}; the sheets are {listed(names)}")
        return load(name)
    short = []
    for sheet in map(load, names):
        if sheet.height > _COVER_ROWS:
            return sheet
        short.append(sheet)
    return max(short, key=lambda sheet: sheet.height * sheet.width)


def cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(getattr(cell, "value", cell))  # an error, such as #DIV/0!, has its text there


def _is_filled(row: Sequence[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in row)


def _as_column(cells: Sequence[Any]) -> pa.Array:
    """A typed column if all its cells have one type, and otherwise their text."""
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pa.array(values, pa.float64())
        try:
            return numbers.cast(pa.int64())
        except pa.ArrowInvalid:
            return numbers
    if types == {date, datetime}:  # calamine gives midnight as a date
        return pa.array([datetime.combine(cell, time()) if type(cell) is date else cell for cell in values])
    if len(types) == 1 and types <= {str, bool, *_TIMES}:
        return pa.array(values)
    return pa.array([None if cell is None else cell_text(cell) for cell in values], pa.string())
