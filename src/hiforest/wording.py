"""Spell numbers, times and users' text for people to read."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

_EPOCH = datetime(1970, 1, 1)
_TIME_UNITS = ((2 * 86_400, 86_400, "days"), (7_200, 3_600, "hours"), (120, 60, "min"))


def number(value: float, decimals: int = 0, typed: bool = False) -> str:
    """Three significant digits, or more where the whole part or `decimals` needs them.

    A `typed` value is a cell that the reader may look up, so a short one keeps all its digits.
    """
    size = abs(value)
    if size == 0:
        return "0"
    if not 1e-5 <= size < 1e15:
        return f"{value:.3g}"
    if typed and float(f"{value:.6g}") == value:
        decimals = max(decimals, 5 - math.floor(math.log10(size)))
    decimals = max(decimals, 2 - math.floor(math.log10(size)))
    text = f"{value:,.{decimals}f}" if size >= 10_000 else f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(share: float) -> str:
    """A share that never rounds to 0% or 100% unless it is exactly that."""
    if 0 < share < 0.0001:
        return "under 0.01%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{100 * share:.2g}%" if share < 0.1 else f"{100 * share:.3g}%"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(names: Sequence[str], limit: int = 8) -> str:
    shown = ", ".join(names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def duration(seconds: float) -> str:
    for least, length, unit in _TIME_UNITS:
        if abs(seconds) >= least:
            return f"{number(round(seconds / length, 1))} {unit}"
    return f"{number(seconds)} s"


def moment(seconds: float, timed: bool = True) -> str:
    """Seconds since 1970 as a date, if `timed` with its time unless that is midnight."""
    try:
        instant = _EPOCH + timedelta(seconds=round(seconds))
    except OverflowError:
        return f"year {number(1970 + seconds / 31_556_952)}"
    return instant.isoformat(" ").removesuffix(" 00:00:00") if timed else instant.date().isoformat()


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that none can act on a terminal or break a page."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
