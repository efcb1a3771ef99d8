"""Say what sets each cluster apart, in the user's columns."""

import numpy as np

from hiforest.model.columns import Columns
from hiforest.model.containers import Table
from hiforest.model.reasons import measure_name, speller
from hiforest.model.typical import Typical, finite_quantiles, name_counts, read_measures
from hiforest.wording import percent, shortened

_MOST_TRAITS = 3
_LEAST_GAP = 0.1  # as a share of the typical range, or of the rows for a category


def cluster_traits(columns: Columns, typical: Typical, table: Table, labels: np.ndarray) -> dict[int, str]:
    """The measures in which each cluster's middle lies farthest from the middle of all clustered rows."""
    measures = read_measures(table, columns)
    clustered = np.flatnonzero(labels >= 0)
    (overall,) = finite_quantiles(measures.values[:, clustered], [0.5])
    shares = {column: name_counts(measures, column, clustered) / max(len(clustered), 1) for column in measures.names}
    width = typical.high - typical.low
    traits = {}
    for cluster in np.unique(labels[clustered]).tolist():
        members = np.flatnonzero(labels == cluster)
        values = measures.values[:, members]
        (middle,) = finite_quantiles(values, [0.5])
        comparable = (width > 0) & np.isfinite(values).any(axis=1)
        gaps = np.divide(np.abs(middle - overall), width, out=np.zeros_like(width), where=comparable)
        phrases = {}
        for column, names in measures.names.items():
            inside, everywhere = name_counts(measures, column, members) / len(members), shares[column]
            best = (inside - everywhere).argmax()
            gaps[column] = inside[best] - everywhere[best]
            name = shortened(names[best], 40)
            phrases[column] = f"'{name}' in {percent(inside[best])} (overall {percent(everywhere[best])})"
        parts = []
        for measure in np.argsort(-gaps, kind="stable")[:_MOST_TRAITS].tolist():
            if gaps[measure] >= _LEAST_GAP:
                spell = speller(columns, typical, measure, typed=False)
                phrase = phrases.get(measure) or f"about {spell(middle[measure])} (overall {spell(overall[measure])})"
                parts.append(f"{measure_name(columns, measure)} {phrase}")
        traits[cluster] = "; ".join(parts) or "near the overall middle in every column"
    return traits
