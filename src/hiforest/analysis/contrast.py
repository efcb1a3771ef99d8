"""Set a clustering of cleaned rows beside the same recipe run on all rows."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from hiforest.analysis.clustering import (
    NO_CLUSTER,
    Clustering,
    Recipe,
    learn_clustering,
    separation,
    subsample,
)

_DRAWN_ROWS = 5000


class Quality(NamedTuple):
    """Judged on the kept rows, so that both clusterings face the same test."""

    clusters: int
    outlier_clusters: int  # those that hold more outliers than kept rows
    largest_share: float
    silhouette: float | None  # in the components of the cleaned rows
    agreement: float | None  # adjusted Rand index with the known classes


class Outcome(NamedTuple):
    quality: Quality
    points: np.ndarray  # some rows, in this clustering's own first two components
    labels: np.ndarray
    flagged: np.ndarray


class Contrast(NamedTuple):
    without: Outcome
    cleaned: Outcome


class Clusters(NamedTuple):
    """What the report and the summary say about a table's clusters."""

    method: str  # in words
    sizes: dict[int, int]  # over the whole table; -1 counts kept rows that are in no cluster
    traits: dict[int, str]
    contrast: Contrast
    truth: str | None  # the column of known classes


def contrast(
    cleaned: Clustering,
    recipe: Recipe,
    features: np.ndarray,
    bounded: np.ndarray,
    flagged: np.ndarray,
    classes: np.ndarray | None = None,
) -> Contrast:
    """`classes` has an integer for each row, negative where its class is unknown."""
    kept_points = cleaned.reduction.apply(features[~flagged])

    def judge(clustering: Clustering, seen: np.ndarray) -> Outcome:
        labels = np.where(seen, clustering.assign(features), NO_CLUSTER)
        kept_labels = labels[~flagged]
        kept_sizes, outlier_sizes = (
            np.bincount(part[part != NO_CLUSTER], minlength=clustering.n_clusters)
            for part in (kept_labels, labels[flagged])
        )
        agreement = None
        if classes is not None and (known := ~flagged & (classes >= 0)).any():
            agreement = float(adjusted_rand_score(classes[known], labels[known]))
        quality = Quality(
            clustering.n_clusters,
            int(np.count_nonzero(outlier_sizes > kept_sizes)),
            float(kept_sizes.max(initial=0) / len(kept_labels)),
            separation(kept_points, kept_labels),
            agreement,
        )
        drawn = np.flatnonzero(seen)[subsample(int(seen.sum()), _DRAWN_ROWS)]
        return Outcome(quality, clustering.reduction.apply(features[drawn])[:, :2], labels[drawn], flagged[drawn])

    without = learn_clustering(features, bounded, recipe._replace(clusters=cleaned.n_clusters))
    return Contrast(judge(without, np.ones_like(flagged)), judge(cleaned, ~flagged))
