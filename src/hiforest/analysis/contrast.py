"""Set a clustering of cleaned rows beside the same recipe run on all rows."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

from hiforest.analysis.clustering import NO_CLUSTER, Clustering, Recipe, learn_clustering, separation
from hiforest.model.columns import Columns


class Quality(NamedTuple):
    """Judged on the kept rows, so that both clusterings face the same test."""

    clusters: int
    outlier_clusters: int  # those that hold more outliers than kept rows
    largest_share: float
    unclustered_share: float
    silhouette: float | None  # in the components of the cleaned rows
    agreement: float | None  # adjusted Rand index with the known classes


class Outcome(NamedTuple):
    quality: Quality
    labels: np.ndarray  # clusters that share most rows have the same number in both outcomes


class Contrast(NamedTuple):
    features: np.ndarray
    flagged: np.ndarray
    without: Outcome
    cleaned: Outcome

    @property
    def moved_share(self) -> float:
        """The share of the kept rows that cleaning puts in another cluster."""
        return float(np.mean((self.without.labels != self.cleaned.labels)[~self.flagged]))


def contrast(
    cleaned: Clustering,
    recipe: Recipe,
    features: np.ndarray,
    columns: Columns,
    flagged: np.ndarray,
    classes: np.ndarray | None = None,
) -> Contrast:
    """`classes` has an integer for each row, negative where its class is unknown."""
    kept_points = cleaned.reduction.apply(features[~flagged])

    def judge(labels: np.ndarray, clusters: int) -> Quality:
        kept_labels = labels[~flagged]
        kept_sizes, outlier_sizes = (
            np.bincount(part[part != NO_CLUSTER], minlength=clusters) for part in (kept_labels, labels[flagged])
        )
        agreement = None
        if classes is not None and (known := ~flagged & (classes >= 0)).any():
            agreement = float(adjusted_rand_score(classes[known], labels[known]))
        return Quality(
            clusters,
            int(np.count_nonzero(outlier_sizes > kept_sizes)),
            float(kept_sizes.max(initial=0) / len(kept_labels)),
            float(np.mean(kept_labels == NO_CLUSTER)),
            separation(kept_points, kept_labels),
            agreement,
        )

    labels = np.where(flagged, NO_CLUSTER, cleaned.assign(features))
    after = before = Outcome(judge(labels, cleaned.n_clusters), labels)
    if flagged.any():
        without = learn_clustering(features, columns, recipe._replace(clusters=cleaned.n_clusters))
        others = without.assign(features)
        before = Outcome(judge(others, without.n_clusters), _renumbered(others, like=labels))
    return Contrast(features, flagged, before, after)


def _renumbered(labels: np.ndarray, like: np.ndarray) -> np.ndarray:
    count, both = max(labels.max(), like.max()) + 1, (labels != NO_CLUSTER) & (like != NO_CLUSTER)
    shared = np.zeros((count, count))
    np.add.at(shared, (labels[both], like[both]), 1)
    return np.append(linear_sum_assignment(shared, maximize=True)[1], NO_CLUSTER)[labels]
