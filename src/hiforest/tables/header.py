"""Tell the header from titles, export details, units and data, in the first rows of a grid of text."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from hiforest.tables.words import MISSING_WORDS

_SEARCHED_ROWS, _SEARCHED_CELLS = 50, 4000
_VALUE = re.compile(r"[-+\u2212($€£¥ ]*[.,]?\d.*|[-+]?inf(inity)?|true|false|[a-z]{3,9}\.? \d\d?, \d{4}.*", re.I)
_PLAIN = re.compile(r"[-+]?(?:[\d.,' ]+(?:e[-+]?\d+)?|inf(?:inity)?)", re.I)

Row = Sequence[str]


class Header(NamedTuple):
    row: int | None
    first_data_row: int


def find_header(rows: Sequence[Row], width: int, header_row: int | None = None) -> Header:
    """Find the header among rows whose data is `width` cells wide. `header_row` counts from 1; 0 is none."""
    rows = [[unicodedata.normalize("NFKC", cell).strip() for cell in row] for row in rows]
    filled = [number for number, row in enumerate(rows) if any(row)]
    body = [rows[number] for number in filled if len(rows[number]) == width]
    body = body[min(len(body) // 2, _SEARCHED_ROWS) :][: max(_SEARCHED_CELLS // width, 9)]
    valued = [column for column in range(width) if _mostly_values([row[column] for row in body])]

    if header_row:
        if (header := header_row - 1) not in filled:
            raise ValueError("--header-row: that row is empty or past the end")
    else:
        filled = _below_comments(rows, filled, width, valued)
        top = _first_table_row(rows, filled[:_SEARCHED_ROWS], width, valued)
        best = None if header_row == 0 else _best_header(rows, filled[filled.index(top) :], width, valued)
        if best is None:
            return Header(None, top)
        header = best
    below = [number for number in filled if number > header]
    if len(below) > 1 and (_is_rule(rows[below[0]]) or _is_units(rows[below[0]], rows[below[1]], valued)):
        return Header(header, below[0] + 1)
    return Header(header, header + 1)


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_WORDS and not _VALUE.fullmatch(cell)


def _mostly_values(cells: Sequence[str]) -> bool:
    return sum(bool(_VALUE.fullmatch(cell)) for cell in cells) > sum(map(is_word, cells))


def _values_in(row: Row, valued: Sequence[int]) -> int:
    return sum(bool(_VALUE.fullmatch(row[column])) for column in valued if column < len(row))


def _words_in(row: Row, valued: Sequence[int]) -> int:
    return sum(is_word(row[column]) for column in valued if column < len(row))


def _below_comments(rows: Sequence[Row], filled: list[int], width: int, valued: Sequence[int]) -> list[int]:
    """Pass over leading # lines, but for the last of them where it may hold the names."""

    def is_comment(number: int) -> bool:
        row = rows[number]
        return row[0].startswith("# ") or (row[0].startswith("#") and not _values_in(row, valued))

    comments = len(list(takewhile(is_comment, filled)))
    if comments in (0, len(filled)):
        return filled
    last, below = rows[filled[comments - 1]], rows[filled[comments]]
    has_names = len(last) == width and _words_in(below, valued) <= _values_in(below, valued)
    return filled[comments - has_names :]


def _first_table_row(rows: Sequence[Row], filled: Sequence[int], width: int, valued: Sequence[int]) -> int:
    """Pass over titles and export details, which are narrower or emptier than the names below them."""
    wide = [
        number
        for number in filled
        if (len(rows[number]) >= width or len(rows[number]) == width - 1 > 1)
        and not re.fullmatch(r"sep=.?|```\w*", rows[number][0])
    ] or filled
    for number in wide[:-1]:
        row = rows[number]
        wordy = _words_in(row, valued) > _values_in(row, valued) if valued else all(row)
        if wordy and sum(map(bool, row)) * 2 > width:
            above = [rows[other] for other in wide if other < number]
            set_apart = number > 0 and not any(rows[number - 1]) and bool(valued)
            if set_apart or all(sum(map(bool, other)) <= min(2 if valued else 1, width - 1) for other in above):
                return number
            break
    return wide[0]


def _best_header(rows: Sequence[Row], filled: Sequence[int], width: int, valued: Sequence[int]) -> int | None:
    first, below = rows[filled[0]], [rows[number] for number in filled[1:]]
    if not below:
        return filled[0] if any(map(is_word, first)) else None
    if not valued:
        recurs = any(cell and cell == other for row in below for cell, other in zip(first, row, strict=False))
        return None if recurs else filled[0]
    if len(below) > 1 and not _values_in(below[0], valued) and len({*below[0]} - {""}) > len({*first} - {""}):
        return filled[1]  # the first row names groups of columns
    numbered = _counts_up(first, valued) and not any(_counts_up(row, valued) for row in below[:3])
    if numbered and [cell for cell in first if cell.isdigit()] == ["0", "1"]:
        numbered = "." in "".join(below[0])
    named = any(
        _is_name(first[column], [row[column] for row in below if len(row) == width])
        for column in valued
        if column < len(first)
    )
    return filled[0] if named or numbered or len(first) != width else None


def _is_name(cell: str, cells_below: Sequence[str]) -> bool:
    """A word above values, or something like "2019 sales" or a date above plain numbers."""

    def is_plain(text: str) -> bool:
        return bool(_PLAIN.fullmatch(text)) or text.lower() in MISSING_WORDS

    return is_word(cell) or (not is_plain(cell) and all(map(is_plain, cells_below)))


def _counts_up(row: Row, valued: Sequence[int]) -> bool:
    """Names such as 0, 1, 2 (a data frame's defaults), years or wavelengths."""
    cells = [row[column] for column in valued if column < len(row) and row[column]]
    if len(cells) < 2 or not all(re.fullmatch(r"[0-9]{1,5}(\.[0-9]+)?", cell) for cell in cells):
        return False
    numbers = [float(cell) for cell in cells]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if steps == {1} and "." not in cells[0] and (numbers[0] == 0 or 1900 < numbers[0] < 2100):
        return True
    return min(steps) > 0 and len(numbers) > (4 if len(steps) == 1 else 10)


def _is_rule(row: Row) -> bool:
    """Dashes under the names, as databases and Markdown print them."""
    return bool(re.fullmatch(r"[-=+: ]+", "".join(row)))


def _is_units(row: Row, next_row: Row, valued: Sequence[int]) -> bool:
    words = _words_in(row, valued)
    others = sum(cell.lower() not in MISSING_WORDS for cell in row) - words
    # One word among numbers is a stray cell, unless the row holds nothing else.
    wordy = words > 1 or (words == 1 and not others and len(row) > 1)
    return wordy and not _values_in(row, valued) and _values_in(next_row, valued) > 0
