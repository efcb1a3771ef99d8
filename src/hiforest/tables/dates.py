"""Dates and times as people write them: 2024-01-31T12:00Z, 31.01.2024, 1/31/24 3:30 PM, 31 Jan 2024."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
TIMESTAMP = pa.timestamp("us")

_MONTHS = pa.array(["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"])
_CLOCK = r"(?P<hour>\d{1,3}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>\d{4}|\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ]+"
    r"(?P<middle>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/., ])[ ,]*(?P<last>\d{4}|\d{1,2})"
    rf"(?:(?:t|:|,? +){_CLOCK} ?(?:z|utc|[a-z]{{2,3}}t)?(?:(?P<zone_hour>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_RESPELLINGS = {
    r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?$": r"\1-\2-\3",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _-](\d\d):?(\d\d):?(\d\d)": r"\1-\2-\3 \4:\5:\6",
    r"^(\d{4})年(\d\d?)月(\d\d?)日": r"\1-\2-\3",
    r"^([a-z]{3} [a-z]{3} +\d\d?) (\d\d:.*) (\d{4})$": r"\1 \3 \2",  # the `date` command's
}


def parse_dates(text: pa.Array, order: str = "") -> pa.Array:
    """Timestamps (in UTC, where an offset is given), with null for what is no date.

    `order` settles the cells that are a date both ways round; without it they are an error.
    """
    for iso in (TIMESTAMP, pa.timestamp("us", "UTC")):
        try:
            text[:16].cast(iso)  # Arrow words an error for every cell that fails
            return text.cast(iso).cast(TIMESTAMP)
        except pa.ArrowInvalid:
            pass
    distinct = pc.dictionary_encode(text)
    day_first, month_first = both_orders(distinct.dictionary)
    unclear = distinct.dictionary.filter(pc.not_equal(day_first, month_first))
    if len(unclear) and not order:
        raise ValueError(f"{unclear[0].as_py()!r} is a date both ways; say --date-order {DAY_FIRST} or {MONTH_FIRST}")
    readings = (month_first, day_first) if order == MONTH_FIRST else (day_first, month_first)
    return pc.coalesce(*readings).take(distinct.indices)


def both_orders(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The cells read day first and month first. A leading year, a month's name or dots allow one reading."""
    text = pc.utf8_lower(text)
    found = pc.extract_regex(text, _DATE)
    if found.null_count > text.null_count:
        for pattern, respelling in _RESPELLINGS.items():
            text = pc.replace_substring_regex(text, pattern, respelling)
        found = pc.extract_regex(text, _DATE)
    parts = dict(zip(found.type.names, found.flatten(), strict=True))
    first, middle, last = (_numbers(parts[name], np.nan) for name in ("first", "middle", "last"))
    named_first, named_middle = _months(parts["first"]), _months(parts["middle"])
    middle = np.fmax(middle, named_middle)
    year_first = _holds(pc.equal(pc.utf8_length(parts["first"]), 4)) & np.isfinite(first)
    short_year = ~year_first & _holds(pc.less(pc.utf8_length(parts["last"]), 4))
    year = np.where(year_first, first, last + short_year * np.where(last < 69, 2000, 1900))
    # 1.2.3 and 1.10.12 are more likely versions than dates.
    dotted = _holds(pc.equal(parts["mark"], "."))
    if short_year.any():
        dated = _holds(pc.match_substring_regex(text, r"^\d\d\.\d\d\.\d\d\b|^[^.]*[^\d.]\d\d\b"))
        year[short_year & ~dated] = np.nan

    month_named = np.isfinite(named_first)
    day = np.where(year_first, last, np.where(month_named, middle, first))
    month = np.where(month_named, named_first, middle)
    fixed = year_first | month_named | np.isfinite(named_middle) | dotted
    zone = _numbers(parts["zone_minute"], 0) * np.where(_holds(pc.starts_with(parts["zone_hour"], "-")), -60, 60)
    seconds = _clock_seconds(parts) - _numbers(parts["zone_hour"], 0) * 3600 - zone
    return (
        _timestamps(year, month, day, seconds),
        _timestamps(year, np.where(fixed, month, day), np.where(fixed, day, month), seconds),
    )


def parse_clock_times(text: pa.Array) -> pa.Array:
    """Seconds since midnight, or in a duration such as 1:30:05 or 2 days 01:30:05."""
    found = pc.extract_regex(pc.utf8_lower(text), rf"^(?:(?P<days>-?\d+) days?,? \+?)?{_CLOCK}$")
    parts = dict(zip(found.type.names, found.flatten(), strict=True))
    return pa.array(_numbers(parts["days"], 0) * 86_400 + _clock_seconds(parts), mask=_holds(found.is_null()))


def _clock_seconds(parts: dict[str, pa.Array]) -> np.ndarray:
    hour = _numbers(parts["hour"], 0)
    afternoon = _holds(pc.equal(parts["half"], "pm"))
    hour = np.where(afternoon | _holds(pc.equal(parts["half"], "am")), hour % 12 + 12 * afternoon, hour)
    second = _numbers(pc.replace_substring(parts["second"], ",", "."), 0)
    return hour * 3600 + _numbers(parts["minute"], 0) * 60 + second


def _timestamps(year: np.ndarray, month: np.ndarray, day: np.ndarray, seconds: np.ndarray) -> pa.Array:
    valid = np.isfinite(year) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("M8[M]")
    days = months.astype("M8[D]") + np.where(valid, day - 1, 0).astype(np.int64).astype("m8[D]")
    valid &= days.astype("M8[M]") == months
    return pa.array(days + np.round(seconds * 1e6).astype(np.int64).astype("m8[us]"), TIMESTAMP, mask=~valid)


def _numbers(part: pa.Array, absent: float) -> np.ndarray:
    digits = pc.if_else(pc.or_(pc.equal(part, ""), pc.ascii_is_alpha(part)), None, part)
    return digits.cast(pa.float64()).fill_null(absent).to_numpy()


def _months(part: pa.Array) -> np.ndarray:
    return pc.index_in(pc.utf8_slice_codeunits(part, 0, 3), _MONTHS).cast(pa.float64()).fill_null(np.nan).to_numpy() + 1


def _holds(condition: pa.Array) -> np.ndarray:
    return condition.fill_null(False).to_numpy(zero_copy_only=False)
