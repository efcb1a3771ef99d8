"""Tell a table's row of totals from a last row of data."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.header import Row, is_word
from hiforest.tables.numbers import parse_numbers

TOTAL = r"(?:grand )?(?:totals?|sum):?"


def is_total(last_row: Row, rows_above: Sequence[Row]) -> bool:
    """Its only word says so, no row above has that word there, and its figures do not say otherwise."""
    column, word = next((column, cell.strip()) for column, cell in enumerate(last_row) if cell.strip())
    if not re.fullmatch(TOTAL, word, re.I) or any(is_word(cell.strip()) for cell in last_row[column + 1 :]):
        return False
    columns = [[cell.strip() for cell in cells] for cells in zip(*rows_above, last_row, strict=False)]
    if column >= len(columns) or word in columns[column][:-1]:
        return False
    # A sheet that no spreadsheet has opened shows 0 for each formula.
    numbers = [cells for cells in (parse_numbers(pa.array(cells)) for cells in columns) if cells[-1].as_py()]
    # These may be only the last rows of many, and a total may be rounded.
    return not numbers or any(
        abs(cells[-1].as_py()) >= 0.99 * abs(pc.sum(cells[:-1], min_count=0).as_py()) for cells in numbers
    )
