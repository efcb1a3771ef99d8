"""Decide, from a sample of a table, how each of its columns is read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from hiforest.flows.fields import IDENTITY_COLUMNS
from hiforest.tables import identifiers
from hiforest.tables.dates import DAY_FIRST, parse_clock_times, parse_dates
from hiforest.tables.names import find_names, match_name, matching_names
from hiforest.tables.numbers import find_unit, has_plain_fractions, parse_numbers, plain_numbers
from hiforest.tables.options import ReadOptions
from hiforest.tables.reading import Reading, kind_of_type, plain_array
from hiforest.tables.spelling import settle_spelling
from hiforest.tables.words import NO_WORDS, YES_WORDS, learn_categories, tidy
from hiforest.wording import listed

_SCORE_COLUMNS = ("anomaly_score", "is_outlier", "p_value", "reason", "nearest_kind")
_INDEX_COLUMNS = ("Unnamed: 0", "__index_level_0__", "__null_dask_index__")  # which may start again in each file
_MANY_VALUES = 20
_PROBED_CELLS = 4000  # enough to tell a column's kind, where parsing is slow


def infer_readings(
    cells: pa.Table,
    row_count: int,
    options: ReadOptions,
    separator: str = ",",
    label: str | None = None,
    by: str | None = None,
) -> list[Reading]:
    """One reading for each column of `cells`, a sample in order of a table that has `row_count` rows."""
    names = cells.column_names
    missing = _missing_words(options.missing, names)
    forced = dict.fromkeys(find_names(options.numeric, names, "--numeric"), "number")
    categorical = find_names(options.categorical, names, "--categorical")
    if both := categorical.intersection(forced):
        raise ValueError(f"--numeric and --categorical both name {listed(sorted(both))}")
    forced |= dict.fromkeys(categorical, "category")
    unused = dict.fromkeys(matching_names(IDENTITY_COLUMNS, names).difference(forced), "ID")
    unused |= dict.fromkeys(set(_INDEX_COLUMNS).difference(forced), "row number")
    if len(matching_names(_SCORE_COLUMNS[:2], names)) == 2:
        unused |= dict.fromkeys(matching_names(_SCORE_COLUMNS, names).difference(forced), "earlier result")
    unused |= dict.fromkeys(find_names(options.ignore, names, "--ignore"), "--ignore")
    if by:
        forced[by] = "category"
        unused.pop(by, None)
    if label:
        unused[label] = "--label"

    readings = []
    for name in names:
        reading = Reading(name, name, forced.get(name, ""), missing=missing[name])
        column = plain_array(cells[name])
        readings.append(_unused(reading, unused[name]) if name in unused else _infer(reading, column, row_count))
    if not any(reading.used and reading.name != by for reading in readings):
        reasons = listed([f"{reading.name} ({reading.why or '--by'})" for reading in readings])
        unsplit = len(names) == 1 and readings[0].why in ("ID", "free text")
        hint = "--separator, if it should be several columns" if unsplit else "--numeric and --categorical"
        raise ValueError(f"no column is left to judge rows by: {reasons}; see {hint}")
    return settle_spelling(readings, cells, options, separator)


def match_readings(
    fitted: Sequence[Reading], cells: pa.Table, options: ReadOptions, separator: str = ","
) -> list[Reading]:
    """The readings of a fitted model, matched by name to the columns of a sample of another table."""
    names = cells.column_names
    columns = [match_name(reading.name, names) for reading in fitted]
    if absent := [reading.name for reading, column in zip(fitted, columns, strict=True) if column is None]:
        raise ValueError(f"the model needs columns that the table lacks: {listed(absent)}")
    if needed := find_names(options.ignore, names, "--ignore").intersection(columns):
        raise ValueError(f"--ignore: the model needs {listed(sorted(needed))}")
    missing = _missing_words(options.missing, names)
    readings = [
        replace(reading, column=column, missing=tuple(dict.fromkeys(reading.missing + missing[column])))
        for reading, column in zip(fitted, columns, strict=True)
        if column is not None
    ]
    for reading in readings:
        if kind_of_type(plain_array(cells[reading.column]).type) is None:
            raise ValueError(f"column {reading.column!r} holds lists or bytes, but was a {reading.kind} at fit")
    readings = settle_spelling(readings, cells, options, separator, fitted=True)
    for reading in readings:
        unread = reading.parse(cells[reading.column])[1]
        if len(unread) > max(len(cells) / 2, 1):
            raise ValueError(
                f"column {reading.column!r} was a {reading.describe()} at fit, "
                f"but here holds cells such as {unread[0].as_py()!r}"
            )
    return readings + [Reading(name, name, "unused", "not in the model") for name in names if name not in columns]


def _missing_words(entries: Sequence[str], names: Sequence[str]) -> Mapping[str, tuple[str, ...]]:
    """Each entry is a word that means "missing" everywhere, or COLUMN=WORD."""
    words: dict[str, tuple[str, ...]] = dict.fromkeys(names, ())
    for entry in entries:
        column, _, word = entry.rpartition("=")
        for name in find_names([column], names, "--missing") if column else names:
            words[name] += (word.strip(),)
    return words


def _unused(reading: Reading, why: str) -> Reading:
    return Reading(reading.name, reading.column, "unused", why)


def _infer(reading: Reading, cells: pa.Array, row_count: int) -> Reading:
    typed = kind_of_type(cells.type)
    if typed is None:
        return _unused(reading, "lists or bytes")
    if typed != "text" and reading.kind != "category":
        if cells.null_count == len(cells):
            return _unused(reading, "empty")
        if reading.kind or typed != "number":
            return replace(reading, kind=typed)
        role = identifiers.role_of_numbers(reading.name, replace(reading, kind=typed).parse(cells)[0], row_count)
        return _in_role(replace(reading, kind=typed), role, cells)

    if reading.kind != "category" and has_plain_fractions(cells.cast(pa.string())):
        return replace(reading, kind="number")
    is_plain = not reading.missing and typed == "text" and plain_numbers(cells) is not None
    text = cells.cast(pa.string()) if is_plain and reading.kind != "category" else tidy(cells, reading.missing)
    text = text.drop_null()
    if reading.kind == "category":
        return _in_role(reading, "codes", text)
    if not len(text):
        return _unused(reading, "empty")
    if not reading.kind and (role := identifiers.role_of_text(text)):
        return _in_role(reading, role, text)

    if reading.kind or pc.any(pc.match_substring_regex(text, r"\d")).as_py():
        as_values = _as_values(reading, text, row_count)
        if as_values:
            return as_values
    words = set(pc.unique(pc.utf8_lower(text))[:5].to_pylist())
    if any(words <= set(pair) for pair in zip(YES_WORDS, NO_WORDS, strict=True)):
        return replace(reading, kind="flag")
    return _in_role(reading, identifiers.role_of_words(reading.name, text) or "codes", text)


def _as_values(reading: Reading, text: pa.Array, row_count: int) -> Reading | None:
    """The reading of text that spells numbers, dates or times."""
    unit, numbers = "", plain_numbers(text)
    every_cell = text
    if numbers is None:
        text = text[:: len(text) // _PROBED_CELLS + 1]
        unit = find_unit(text[:: len(text) // 500 + 1])
        numbers = parse_numbers(text, unit=unit)
    if reading.kind and numbers.null_count == len(numbers):
        example = text[0].as_py()
        raise ValueError(f"--numeric: column {reading.name!r} has no numbers, but cells such as {example!r}")
    if reading.kind or _reads_well(text, numbers):
        role = None if reading.kind or unit else identifiers.role_of_numbers(reading.name, numbers, row_count)
        return _in_role(replace(reading, kind="number", unit=unit), role, every_cell)
    if _reads_well(text, parse_dates(text, DAY_FIRST)):
        return replace(reading, kind="date")
    return replace(reading, kind="time") if _reads_well(text, parse_clock_times(text)) else None


def _in_role(reading: Reading, role: str | None, cells: pa.Array) -> Reading:
    if role == "codes":
        return replace(reading, kind="category", categories=learn_categories(tidy(cells, reading.missing)))
    if role == "date":
        return replace(reading, kind="date")
    return _unused(reading, role) if role else reading


def _reads_well(text: pa.Array, values: pa.Array) -> bool:
    """Stray words don't make categories of a column of values; but 1, 2 and "3 or more" are categories."""
    unread, read = values.null_count, len(values) - values.null_count
    if read > unread and unread <= max(1, 0.05 * len(values)):
        return True
    if pc.count_distinct(values).as_py() <= _MANY_VALUES:
        return False
    return read > unread or pc.count_distinct(text.filter(values.is_null())).as_py() <= 3
