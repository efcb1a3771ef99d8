"""Spell cells as CSV or JSON."""

import json

import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.reading import kind_of_type, plain_array
from hiforest.tables.records import joined_bytes

JSON_NUMBER = r"^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$"
# A sign begins a formula only if a name, a call or a sum follows: -12,5 and -1e-05 are numbers.
_FORMULA = r"^\s*(?:[=@]|[-+](?s:.*)(?:[\pL(|!]|\d[\s%]*[-+*/^&=<>]))"
_SIGNED_VALUE = r"^\s*[-+](?:[\d.]+[eE][-+]?\d+|(?i:inf(?:inity)?|nan))$"


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    cells = plain_array(cells)
    if kind_of_type(cells.type) is None or pa.types.is_duration(cells.type):
        values = cells.to_pylist() if kind_of_type(cells.type) is None else _seconds(cells)
        return pa.array([None if value is None else _json(value) for value in values], pa.string())
    if getattr(cells.type, "tz", None) == "UTC":  # Arrow is ten times slower with a zone, even this one
        return pc.binary_join_element_wise(as_text(cells.cast(pa.timestamp(cells.type.unit))), "Z", "")
    text = cells.cast(pa.string())
    if kind_of_type(cells.type) in ("date", "time"):
        return pc.replace_substring_regex(text, r"\.0+($|[-+Z])", r"\1")
    return text


def csv_cells(cells: pa.Array | pa.ChunkedArray, separator: str, defuse: bool) -> pa.Array:
    """Quoted where needed. With `defuse`, text that a spreadsheet would run gets a leading apostrophe."""
    cells = plain_array(cells)
    if len(cells) < 2 * cells.null_count:  # as reasons are
        filled = csv_cells(cells.drop_null(), separator, defuse)
        return pc.replace_with_mask(pa.repeat("", len(cells)), cells.is_valid(), filled)
    text = as_text(cells).fill_null("")
    if kind_of_type(cells.type) in ("number", "flag"):
        return text
    # Most columns need nothing done, which a search of their bytes shows sooner than a pattern does.
    content = joined_bytes(text).to_pybytes()
    if defuse and kind_of_type(cells.type) != "date" and any(sign in content for sign in b"=@-+"):
        formula = pc.match_substring_regex(text, _FORMULA)
        formula = pc.and_not(formula, pc.match_substring_regex(text, _SIGNED_VALUE))
        text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    # Spreadsheets also split at semicolons and tabs, which could start a cell in the middle of ours.
    if not any(mark in content for mark in separator.encode() + b'",;\t\r\n'):
        return text
    special = pc.match_substring_regex(text, rf'[\x{ord(separator):02x}",;\t\r\n]')
    return pc.if_else(special, pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', ""), text)


def json_cells(cells: pa.Array | pa.ChunkedArray, untyped: bool) -> pa.Array:
    """JSON values. `untyped` text is a number where JSON can spell it just as it was typed."""
    text, kind = as_text(cells), kind_of_type(plain_array(cells).type)
    if kind == "number":
        text = pc.replace_substring(pc.replace_substring(text, "inf", "1e999"), "nan", "null")
    elif kind not in ("flag", None):
        if pc.any(pc.match_substring_regex(text, r'["\\\x00-\x1f]')).as_py():
            quoted = pa.array([None if cell is None else _json(cell) for cell in text.to_pylist()], pa.string())
        else:
            quoted = pc.binary_join_element_wise('"', text, '"', "")
        if untyped:
            quoted = pc.if_else(pc.equal(text, ""), "null", quoted)
        text = pc.if_else(pc.match_substring_regex(text, JSON_NUMBER), text, quoted) if untyped else quoted
    return text.fill_null("null")


def _seconds(durations: pa.Array) -> list[float | None]:
    return [
        None if value is None else value.total_seconds()
        for value in durations.cast(pa.duration("us"), safe=False).to_pylist()
    ]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
