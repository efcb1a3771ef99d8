"""Columns that tell rows apart without describing them: row numbers, IDs, addresses and free text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.words import folded

_ID_WORDS = {"id", "uid", "uuid", "guid", "code", "zip", "zipcode", "postcode", "phone", "tel", "sku", "ean", "isbn"}
# Databases fold names to one case, and "paid" or "centroid" is no ID.
_JOINED_ID = re.compile(r"(user|customer|client|vendor|account|order|product|item|session|device|location|code)id$")
_NUMBERING_WORDS = {"no", "nr", "num", "number", "key"}  # these name measurements too, which repeat
_KIND_WORDS = {"type", "kind", "class", "category", "status", "protocol"}
_ROW_NUMBER_NAME = re.compile(r"#|n[or]\.?|index|idx|row[ _]?(?:n\w*)?", re.I)
_ADDRESS = r"(?i)^(?:\d{1,3}(?:\.\d{1,3}){3}|[\da-f]{0,4}(?::[\da-f]{0,4}){3,7}|[\da-f:]*::[\da-f:]*)$"
_MAX_CODES = 300  # more distinct IDs than this name customers or devices, not a few vendors or zones
_MIN_ROWS = 10  # fewer values than this can be distinct, or in order, by chance


def role_of_numbers(name: str, numbers: pa.Array, row_count: int) -> str | None:
    """One of "row number", "ID", "codes" and "date", or None for a measurement. `numbers` is a sample, in order."""
    values = numbers.drop_null().to_numpy()
    if not len(values) or not np.array_equal(values[:64], np.round(values[:64])):
        return None
    if not (np.isfinite(values).all() and np.array_equal(values, np.round(values))):
        return None
    distinct, word = len(pc.unique(numbers.drop_null())), _last_word(name)
    if distinct > 1 and _are_dates(values):
        return "date"
    if word in _ID_WORDS | _KIND_WORDS and _are_codes(distinct, len(values)):
        return "codes"
    if word in _ID_WORDS:
        return "ID"
    if distinct < len(values) * 0.99:
        return None
    if _ROW_NUMBER_NAME.fullmatch(name) or _counts_rows(values, distinct, row_count):
        return "row number"
    return "ID" if word in _NUMBERING_WORDS and len(values) >= _MIN_ROWS else None


def _last_word(name: str) -> str:
    """Of "customer_id" and "VendorID" alike, "id". In "lines of code" the first word is the one that counts."""
    spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()
    words = re.findall(r"[^\W_]+", _JOINED_ID.sub(r"\1 id", spaced))
    return words[-1] if words and not {"of", "per", "in", "by"}.intersection(words) else ""


def _are_dates(values: np.ndarray) -> bool:
    """Such as 20240131."""
    if values.min() < 1900_01_01 or values.max() > 2099_12_31:
        return False
    months, days = np.divmod(values % 10_000, 100)
    return bool(np.all((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)))


def _counts_rows(values: np.ndarray, distinct: int, row_count: int) -> bool:
    """Whether whole numbers are packed as closely as the rows, and rise evenly or else never repeat."""
    span = float(values.max()) - float(values.min())
    if len(values) < _MIN_ROWS or span >= 2 * row_count:
        return False
    steps = np.diff(values)
    if (steps >= 0).all() or (steps <= 0).all():
        return bool(np.abs(values - np.linspace(values[0], values[-1], len(values))).max() < 0.2 * span)
    repeats_by_chance = len(values) ** 2 / (2 * span)
    return span + 1 == distinct == row_count or repeats_by_chance >= 10 * max(len(values) - distinct, 1)


def role_of_text(text: pa.Array) -> str | None:
    """One of "address", "ID" and "codes", for text that could be mistaken for numbers."""
    some = text[:: len(text) // 200 + 1]
    if _share(some, _ADDRESS) > 0.9:
        return "address"
    # Only codes begin with a zero; and float64 cannot tell 18-digit neighbours apart.
    if _share(some, r"^\d+$") > 0.9 and (_share(some, r"^0\d\d") > 0.01 or _share(some, r"^\d{16}") > 0.9):
        return "codes" if _are_codes(pc.count_distinct(text).as_py(), len(text)) else "ID"
    return None


def role_of_words(name: str, text: pa.Array) -> str | None:
    """Either "ID" or "free text", or None for categories."""
    distinct = pc.count_distinct(folded(text)).as_py()
    spaces = pc.mean(pc.count_substring(text[:1000], " ")).as_py()
    if _last_word(name) in _ID_WORDS and not _are_codes(distinct, len(text)):
        return "ID"
    if distinct == len(text) > 1 or (distinct * 2 > len(text) and distinct > 2 * _MIN_ROWS):
        return "free text" if spaces >= 1 else "ID"
    return "free text" if spaces >= 4 and distinct > _MAX_CODES else None


def _are_codes(distinct: int, count: int) -> bool:
    return distinct <= _MAX_CODES and distinct * 4 <= count


def _share(text: pa.Array, pattern: str) -> float:
    return pc.mean(pc.match_substring_regex(text, pattern)).as_py() or 0.0
