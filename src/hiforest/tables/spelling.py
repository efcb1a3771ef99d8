"""Settle the two things that a cell cannot say alone: is 1.234 above 2, and is 01/02 in January?

An option decides first, then the column's other cells, then the table's other columns, and then how the
column was read at fit. If none of them does, we stop and ask.
"""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.dates import DAY_FIRST, MONTH_FIRST, both_orders
from hiforest.tables.numbers import both_ways, count_marks, find_unit, has_plain_fractions
from hiforest.tables.options import ReadOptions
from hiforest.tables.reading import Reading, kind_of_type, plain_array
from hiforest.tables.words import tidy

_EVIDENCE_CELLS = 2000


def settle_spelling(
    readings: Sequence[Reading], cells: pa.Table, options: ReadOptions, separator: str, fitted: bool = False
) -> list[Reading]:
    def text_columns(kind: str) -> list[tuple[Reading, pa.Array]]:
        columns = ((reading, plain_array(cells[reading.column])) for reading in readings if reading.kind == kind)
        return [(reading, column) for reading, column in columns if kind_of_type(column.type) == "text"]

    numbers = _settle_decimals(text_columns("number"), options, separator, fitted)
    dates = _settle_date_orders(text_columns("date"), options)
    return list({reading.name: reading for reading in (*readings, *numbers, *dates)}.values())


def _settle_decimals(
    columns: Sequence[tuple[Reading, pa.Array]], options: ReadOptions, separator: str, fitted: bool
) -> list[Reading]:
    found, settled = [], []
    for reading, cells in columns:
        cells = cells[:: len(cells) // _EVIDENCE_CELLS + 1].cast(pa.string())
        if options.decimal != "comma" and has_plain_fractions(cells):
            settled.append(replace(reading, decimal=".", marked=False))
            continue
        text = tidy(cells, reading.missing).drop_null()
        unit = reading.unit or find_unit(text[:100])
        found.append((replace(reading, unit=unit), text, count_marks(text, unit)))
    in_table = {_winner(marks.points, ".", marks.commas, ",") for *_, marks in found} - {""}
    in_table |= {"."} if settled else set()

    for reading, text, marks in found:
        decimal = {"point": ".", "comma": ",", None: ""}[options.decimal]
        decimal = decimal or _winner(marks.points, ".", marks.commas, ",") or _agreed(in_table)
        # Where commas divide cells, points are decimal.
        decimal = decimal or ("." if separator == "," else reading.decimal if fitted else "")
        # Among semicolons 1.234 may be thousands, if 987 stands beside it.
        in_doubt = len(marks.unclear) and (
            "," in marks.unclear[0].as_py() or (separator == ";" and len(marks.unclear) < len(text))
        )
        if in_doubt and not decimal:
            raise ValueError(f"column {reading.column!r}: {both_ways(marks.unclear)}")
        marked = pc.any(pc.match_substring_regex(text, rf"[^-+\w{decimal or '.'}]|-$")).as_py()
        settled.append(replace(reading, decimal=decimal, marked=bool(marked)))
    return settled


def _settle_date_orders(columns: Sequence[tuple[Reading, pa.Array]], options: ReadOptions) -> list[Reading]:
    shown, unclear = [], []
    for reading, cells in columns:
        text = tidy(cells, reading.missing)
        text = pc.unique(text.filter(pc.match_substring_regex(text, r"^(?:[A-Za-z]+,? )?\d\d?\D")))
        day_first, month_first = both_orders(text)
        shown.append(_winner(-day_first.null_count, DAY_FIRST, -month_first.null_count, MONTH_FIRST))
        unclear.append(pc.any(pc.match_substring_regex(text, r"\d[-/ ]\d\d?[-/ ]\d")).as_py())
    in_table = _agreed(set(shown) - {""})
    return [
        replace(reading, date_order=options.date_order or order or in_table or reading.date_order)
        for (reading, _), order, matters in zip(columns, shown, unclear, strict=True)
        if matters or options.date_order
    ]


def _winner(first_votes: int, first: str, second_votes: int, second: str) -> str:
    return first if first_votes > second_votes else second if second_votes > first_votes else ""


def _agreed(choices: set[str]) -> str:
    return min(choices) if len(choices) == 1 else ""
