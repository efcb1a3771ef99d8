"""Work out the separator, the header and the first data line of delimited text from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hiforest.tables.header import find_header
from hiforest.tables.options import ReadOptions
from hiforest.tables.records import MAX_RECORD_BYTES
from hiforest.wording import count

HEAD_LINES = 200
_SEPARATORS = "\t;|,"  # a tie goes to the earlier one: commas also stand inside numbers
_SPACED_NUMBER = re.compile(r"(?<!\S)[-+]?[\d.]+(?:[eE][-+]?\d+)?(?!\S)")

csv.field_size_limit(MAX_RECORD_BYTES)


class Layout(NamedTuple):
    separator: str
    header: tuple[str, ...]  # a name for each column, as typed; blank where the file has none
    header_text: str  # the header's line, or "" if there is none
    skipped_lines: int  # lines above the first data row
    notes: tuple[str, ...]


def find_layout(lines: Sequence[str], options: ReadOptions) -> Layout:
    separator = _given_separator(options.separator) if options.separator else _find_separator(lines)
    # NumPy writes "# x y", where the mark is no cell.
    rows, starts = split_cells([re.sub("^# +", "#", line) for line in lines] if separator == " " else lines, separator)
    if not any(cell.strip() for row in rows for cell in row):
        raise ValueError("there are no rows")
    width = _usual_width(rows)[0]
    header_row = options.header_row and sum(start < options.header_row for start in starts)
    found = find_header(rows, width, header_row)
    skipped = starts[found.first_data_row]
    above = sum(any(map(str.strip, row)) for row in rows[: found.first_data_row])
    notes = layout_notes(found.row is not None, above)
    if found.row is None:
        return Layout(separator, ("",) * width, "", skipped, notes)

    header, data = rows[found.row], rows[found.first_data_row :]
    if any(len(row) == len(header) for row in data) and len(header) > width:
        width = len(header)  # most rows are cut short, and the first of them will be named
    if len(header) == width - 1 and not any(row[-1].strip() for row in data if row):
        header = [*header, ""]
    elif len(header) == width - 1 > 1:
        header = ["", *header]
        notes += ("The header is one name short, so the first column is taken as unnamed.",)
    elif len(header) < width or any(map(str.strip, header[width:])):
        raise ValueError(
            f"the header at line {starts[found.row] + 1} has {len(header)} names but the rows have {width} "
            f"cells; name the --separator (taken as {separator!r}) or the --header-row"
        )
    header_text = "".join(lines[starts[found.row] : starts[found.row + 1]])
    return Layout(separator, tuple(header[:width]), header_text, skipped, notes)


def layout_notes(has_header: bool, rows_above_data: int) -> tuple[str, ...]:
    notes = () if has_header else ("No header found: columns are named by position (see --header-row).",)
    if extra := rows_above_data - has_header:
        return (*notes, f"Skipped {count(extra, 'line')} of titles or units above the data (see --header-row).")
    return notes


def split_cells(lines: Iterable[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line (from 0) at which each begins, followed by the number of lines."""
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    return rows, starts


def _given_separator(option: str) -> str:
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(option, option)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"--separator takes one ASCII character, 'tab' or 'space', not {option!r}")
    return separator


def _usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row (the later, in a tie), and the share of rows that have it."""
    widths = [len(row) for row in reversed(rows) if any(map(str.strip, row)) and row[0][:3] != "```"]
    width, times = Counter(widths or [1]).most_common(1)[0]
    return width, times / max(len(widths), 1)


def _find_separator(lines: Sequence[str]) -> str:
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        return _given_separator(declared[1])
    lines = [line for line in lines if not line.startswith("# ")] or lines
    text = "".join(lines)
    fits = {mark: _usual_width(split_cells(lines, mark)[0]) for mark in _SEPARATORS if mark in text}
    shares = {mark: share for mark, (width, share) in fits.items() if width > 1}
    if shares:
        best = max(shares, key=shares.__getitem__)
        if best == "," and _may_be_one_column(lines):
            raise ValueError(
                "this is either one column with decimal commas (say --separator ';') "
                "or two columns under a title (say --separator ',')"
            )
        return best
    return " " if sum(len(_SPACED_NUMBER.findall(line)) > 1 for line in lines) * 2 >= len(lines) else ","


def _may_be_one_column(lines: Sequence[str]) -> bool:
    first, *rest = [line.strip() for line in lines if line.strip()]
    return "," not in first and all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in rest)
