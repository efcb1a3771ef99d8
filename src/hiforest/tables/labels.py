"""A column that says which rows are known anomalies, and of what kind."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hiforest.tables.words import NO_WORDS, YES_WORDS, tidy

UNNAMED_KIND = "anomaly"
_NORMAL_WORDS = {
    *NO_WORDS,
    "0",
    "normal",
    "benign",
    "inlier",
    "ok",
    "good",
    "unknown",
    "unlabelled",
    "unlabeled",
}


def label_kinds(cells: pa.Array, normal: Sequence[str] = ()) -> np.ndarray:
    """For each row its kind of anomaly, or None where it is normal or has no label.

    `normal` names the labels of normal rows, in place of the usual words.
    """
    normal_words = {_folded(word) for entry in normal for word in (entry, *entry.split(","))} or _NORMAL_WORDS
    labels = pc.dictionary_encode(tidy(cells))
    kinds: list[str | None] = []
    for label in labels.dictionary.to_pylist():
        word = _folded(label)
        if word in normal_words:
            kinds.append(None)
        elif word in (*YES_WORDS, "1") or (word == "-1" and normal):
            kinds.append(UNNAMED_KIND)
        elif word.lstrip("-").replace(".", "", 1).isdigit() and not normal:
            raise ValueError(
                f"--label: the column has numbers other than 0 and 1, such as {label}; say which is --normal"
            )
        else:
            kinds.append(label)
    return np.array([*kinds, None], object)[labels.indices.fill_null(len(kinds)).to_numpy()]


def is_known(kinds: np.ndarray) -> np.ndarray:
    return kinds.astype(bool)


def _folded(label: str) -> str:
    return label.strip().lower().removesuffix(".0").removesuffix(".")
