"""Numbers as people write them: 1,234.5, 1.234,5, 1 234,5, (12), 12-, $12, 12 kg."""

import re
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

_PLAIN = r"^[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))$"
_FRACTION = re.compile(r"-?(?:0|[1-9]\d*)\.(?!\d{3}$)\d*[1-9]\d*")
_MONEY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY"
_UNIT = (
    rf"^[-+(]?(?P<before>{_MONEY}) *[-+(]?[\d.,]"
    r"|^[-+(]?[\d.,' ]*\d ?(?P<after>[\pL\p{Sc}%°][\pL/]{0,7}[23]?)\)?$"
)


class Marks(NamedTuple):
    """How many cells can only have a decimal point, can only have a decimal comma, or could have either."""

    points: int
    commas: int
    unclear: pa.Array


def plain_numbers(text: pa.Array) -> pa.Array | None:
    """The numbers, if every cell is spelled as a program would spell it. This is the fast way."""
    try:
        text[:16].cast(pa.float64())  # Arrow words an error for every cell that fails
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def has_plain_fractions(text: pa.Array) -> bool:
    """A quick way to know the commonest kind of column: measurements, whose point cannot mark thousands."""
    return any(_FRACTION.fullmatch(cell or "") for cell in text[:16].to_pylist()) and plain_numbers(text) is not None


def parse_numbers(text: pa.Array, decimal: str = ".", unit: str = "") -> pa.Array:
    """float64, with null for what is no number.

    `decimal` settles only the cells that read both ways. If it is empty, one such as 1,234 is an error.
    """
    if decimal != "," and (numbers := plain_numbers(text)) is not None:
        return numbers
    if not decimal and len(unclear := count_marks(text.filter(pc.match_substring(text, ",")), unit).unclear):
        raise ValueError(both_ways(unclear))
    bare = _bare(text, unit)
    numbers = _parse_with(bare, decimal or ".")
    if numbers.null_count > bare.null_count:
        others = pc.if_else(numbers.is_null(), bare, None)
        numbers = pc.coalesce(numbers, _parse_with(others, "." if decimal == "," else ","))
    return numbers


def both_ways(unclear: pa.Array) -> str:
    return f"{unclear[0].as_py()!r} is a number both ways; say --decimal point or --decimal comma"


def find_unit(text: pa.Array) -> str:
    """The currency or unit that a good part of the cells carry, if any."""
    # _UNIT's Unicode classes are slow to compile, so rule out what is easily seen to have no unit.
    if not pc.any(
        pc.match_substring_regex(text, r"^[-+(]?[^-+(\d.,]{1,4}[-(]?[\d.]|^[-+(]?[\d.,' ]+[^-+\d.,':)/ e]|\de\D")
    ).as_py():
        return ""
    found = pc.extract_regex(text, _UNIT).drop_null()
    units = pc.value_counts(pc.binary_join_element_wise(*found.flatten(), "")).to_pylist()
    best = max(units, key=lambda unit: unit["counts"], default=None)
    return best["values"] if best and best["counts"] * 4 > len(text) else ""


def count_marks(text: pa.Array, unit: str) -> Marks:
    if plain_numbers(text) is not None:
        unclear = text.filter(pc.match_substring_regex(text, r"^[-+]?[1-9]\d{0,2}\.\d{3}$"))
        return Marks(pc.match_substring(text, ".").true_count - len(unclear), 0, unclear)
    bare = _bare(text, unit)
    with_point, with_comma = _parse_with(bare, "."), _parse_with(bare, ",")
    both = pc.count(pc.add(with_point, with_comma)).as_py()
    unclear = text.filter(pc.not_equal(with_point, with_comma))
    return Marks(pc.count(with_point).as_py() - both, pc.count(with_comma).as_py() - both, unclear)


def _bare(text: pa.Array, unit: str) -> pa.Array:
    """Without the unit, and with every kind of minus as a leading hyphen."""
    if unit:
        text = pc.replace_substring_regex(text, rf" *\Q{unit}\E *", "", max_replacements=1)
        text = pc.replace_substring_regex(text, "^ *-$", "0")  # how accountants write $0
    if not pc.any(pc.match_substring_regex(text, "^[\u2212\u2013(']|-$")).as_py():
        return text
    text = pc.utf8_ltrim(text, "'")  # a spreadsheet's mark for text
    return pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$" + "|^[\u2212\u2013](.+)$", r"-\1\2\3")


def _parse_with(text: pa.Array, decimal: str) -> pa.Array:
    return respelled(text, decimal).cast(pa.float64())


def respelled(text: pa.Array, decimal: str) -> pa.Array:
    """With a decimal point and no thousands marks; null for what is no number."""
    marks = "," if decimal == "." else "."
    marks += " '\u2019"
    grouped = pc.match_substring_regex(
        text, rf"^[-+]?[1-9]\d{{0,2}}(?:[{marks}]\d{{2,3}})*[{marks}]\d{{3}}(?:[{decimal}]\d*)?$"
    )
    if pc.any(grouped).as_py():
        text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{marks}]", ""), text)
    if decimal == ",":
        text = pc.replace_substring(pc.if_else(pc.match_substring(text, "."), None, text), ",", ".")
    return pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None)
