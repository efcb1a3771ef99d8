"""What the feature tables of all formats share."""

import pyarrow as pa
import pyarrow.compute as pc

SIDES = ("source", "destination")
UNKNOWN_SERVICE = "unknown"


def contains(text: pa.Array, pattern: str) -> pa.Array:
    """1 where the text matches, else 0. Logs repeat a few values, so each is matched once."""
    values = pc.dictionary_encode(text.fill_null(""))
    return pc.match_substring_regex(values.dictionary, pattern).cast(pa.int8()).take(values.indices)


def translated(values: pa.Array, translations: dict) -> pa.Array:
    """Each value's translation, or null where it has none."""
    places = pc.index_in(values, pa.array(list(translations), values.type))
    return pa.array(list(translations.values())).take(places)


def labels(typed: pa.Array) -> pa.Array:
    """One word for normal flows. CICFlowMeter has its own words for 'unlabelled'."""
    typed = pc.utf8_trim_whitespace(typed)
    word = pc.utf8_rtrim(pc.utf8_lower(typed), ".")
    normal = pc.is_in(word, pa.array(["normal", "benign"]))
    unlabelled = pc.is_in(word, pa.array(["no label", "needmanuallabel"]))
    return pc.if_else(unlabelled, None, pc.if_else(normal, "normal", typed))
