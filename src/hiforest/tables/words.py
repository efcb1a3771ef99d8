"""Cells that are words: spellings of "missing", yes and no, and categories."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

MISSING_WORDS = frozenset(
    "|na|n/a|n.a.|n.a|nan|-nan|nat|<na>|null|(null)|none|nil|missing|-|--|---|\u2013|\u2014|?|.|..|\\n"  # noqa: SIM905
    "|#n/a|#div/0!|#value!|#ref!|#name?|#num!|#null!|#spill!|#calc!".split("|")
)
YES_WORDS, NO_WORDS = ("true", "yes", "y", "t"), ("false", "no", "n", "f")

_MISSING = pa.array(sorted(MISSING_WORDS))
# A spelling this frequent is meant (mW beside MW); a rarer one is a slip.
_OWN_SPELLING_COUNT = 10


def tidy(cells: pa.Array, missing: Sequence[str] = ()) -> pa.Array:
    """Cells as text without padding, in one Unicode form, and null where they say "missing"."""
    text = cells.cast(pa.string())
    if pc.all(pc.string_is_ascii(text)).as_py() is False:
        text = pc.utf8_normalize(text, "NFKC")
    text = pc.utf8_trim(text, " \t\r\n\0")
    words = pa.array([*MISSING_WORDS, *(word.lower() for word in missing)]) if missing else _MISSING
    return pc.if_else(pc.is_in(pc.utf8_lower(text), words), None, text)


def parse_flags(text: pa.Array) -> pa.Array:
    yes, no = (*YES_WORDS, "1"), (*NO_WORDS, "0")
    return pc.less(pc.index_in(folded(text), pa.array(yes + no)), len(yes))


def learn_categories(text: pa.Array) -> tuple[str, ...]:
    """The categories, commonest first, without rare respellings of a commoner one ("CASH", "cash.")."""
    counted = pc.value_counts(text.drop_null())
    counted = counted.take(pc.array_sort_indices(counted.field("counts"), order="descending"))
    words, counts = counted.flatten()
    keys = folded(words)
    is_first = pc.equal(pc.index_in(keys, keys), pa.array(range(len(keys))))
    return tuple(words.filter(pc.or_(is_first, pc.greater_equal(counts, _OWN_SPELLING_COUNT))).to_pylist())


def parse_categories(cells: pa.Array, categories: Sequence[str], missing: Sequence[str]) -> pa.Array:
    """Respell each cell as the category that it means; one that means none is only tidied."""
    known = pa.array([word for word in categories if word not in missing], pa.string())
    text = cells.cast(pa.string())
    distinct = pc.dictionary_encode(text)
    words, tidied = distinct.dictionary, tidy(distinct.dictionary, missing)
    place = pc.coalesce(pc.index_in(words, known), pc.index_in(tidied, known))
    if place.null_count > tidied.null_count:
        place = pc.coalesce(place, pc.index_in(folded(tidied), folded(known)))
    respelled = pc.coalesce(known.take(place), tidied)
    return text if respelled.equals(words) else respelled.take(distinct.indices)


def folded(text: pa.Array) -> pa.Array:
    """What is left of a word when case, a closing period and the ".0" of a code are set aside."""
    text = pc.utf8_lower(text)
    if not pc.any(pc.match_substring(text, ".")).as_py():
        return text
    return pc.replace_substring_regex(text, r"^(-?\d+)\.0+$|([^\d.])\.$", r"\1\2")
