"""Column names: making them distinct, and finding the one that a user or a model means."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from hiforest.wording import listed


def distinct_names(header: Iterable[str]) -> tuple[str, ...]:
    """Strip padding, name blanks by position, and number repeats as pandas does (x, x.1)."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, cell in enumerate(header, 1):
        name = stem = cell.strip() or f"column_{position}"
        while name in names:
            repeats[stem] = repeats.get(stem, 0) + 1
            name = f"{stem}.{repeats[stem]}"
        names[name] = None
    return tuple(names)


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    """The name itself, or else the only one that differs from it just in case, padding or the marks between words."""
    if wanted in names:
        return wanted
    alike = [name for name in names if _folded(name) == _folded(wanted)]
    return alike[0] if len(alike) == 1 else None


def matching_names(wanted: Iterable[str], names: Sequence[str]) -> set[str]:
    """Those of the wanted names that the table has, as it spells them."""
    return {match for name in wanted if (match := match_name(name, names))}


def find_name(wanted: str, names: Sequence[str], option: str) -> str:
    name = match_name(wanted, names)
    if name is None:
        close = difflib.get_close_matches(wanted, names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the columns are {listed(names)}"
        raise ValueError(f"{option}: there is no column {wanted!r}; {hint}")
    return name


def find_names(wanted: Iterable[str], names: Sequence[str], option: str) -> set[str]:
    """Each entry is one name, or several with commas between them."""
    return {
        find_name(part, names, option)
        for entry in wanted
        for part in ([entry] if match_name(entry, names) else entry.split(","))
    }


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).lstrip("#")).strip().casefold()
