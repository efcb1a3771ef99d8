"""Cluster a sample of rows, and give any other row the cluster of the nearest centre or sampled row."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import pairwise_distances, silhouette_score

from hiforest.analysis.features import subsample
from hiforest.analysis.reduction import Reduction, learn_reduction
from hiforest.model.columns import Columns

NO_CLUSTER = -1
MOST_HDBSCAN_ROWS = 10_000  # its time grows with the square of this

_MOST_CHOSEN_CLUSTERS = 15
_FEWEST_A_CLUSTER = 3
_SEARCH_SLACK = 3
_CHOOSING_ROWS, _SILHOUETTE_ROWS = 1000, 2000


class Recipe(NamedTuple):
    method: Literal["kmeans", "hdbscan"] = "kmeans"
    clusters: int | None = None  # for k-means; None chooses
    min_cluster_share: float | None = None  # for HDBSCAN
    components: int = 20
    seed: int = 0


class Clustering(NamedTuple):
    """Clusters are numbered from 0, largest first."""

    reduction: Reduction
    anchors: KDTree  # k-means' centres, or the rows that HDBSCAN saw
    anchor_labels: np.ndarray
    distinctness: float | None  # of k-means' clusters: about 0 for slices of a single cloud

    @property
    def n_clusters(self) -> int:
        return int(self.anchor_labels.max()) + 1

    def assign(self, features: np.ndarray) -> np.ndarray:
        # Among thousands of rows, a nearly nearest one is found ten times as fast. A sampled row finds itself.
        slack = 0 if self.anchors.n == self.n_clusters else _SEARCH_SLACK
        return self.anchor_labels[self.anchors.query(self.reduction.apply(features), eps=slack)[1]]


def learn_clustering(features: np.ndarray, columns: Columns, recipe: Recipe) -> Clustering:
    if len(features) < 2:
        raise ValueError(f"Clustering needs at least 2 rows, and {len(features)} would be kept.")
    reduction = learn_reduction(features, columns, recipe.components, recipe.seed)
    points = reduction.apply(features)
    distinctness = None
    if recipe.method == "hdbscan":
        points = points[subsample(len(points), MOST_HDBSCAN_ROWS, recipe.seed)]
        smallest = _smallest_cluster(len(points), recipe.min_cluster_share)
        labels = HDBSCAN(smallest, min_samples=min(smallest, 10), copy=True).fit_predict(points)
        anchors, anchor_labels = KDTree(points), labels
    else:
        if recipe.clusters and recipe.clusters > (distinct := _distinct(points)):
            raise ValueError(f"Cannot make {recipe.clusters:,} clusters of {distinct:,} different rows: ask for fewer.")
        counts = [recipe.clusters] if recipe.clusters else range(2, _MOST_CHOSEN_CLUSTERS + 1)
        tried = _distinctness(points, counts, recipe.seed)
        count = max(tried, key=tried.__getitem__, default=recipe.clusters or 1)
        means, distinctness = KMeans(count, n_init=10, random_state=recipe.seed).fit(points), tried.get(count)
        labels, anchor_labels = means.labels_, np.arange(count)
        anchors = KDTree(means.cluster_centers_)
    sizes = np.bincount(labels[labels >= 0], minlength=anchor_labels.max() + 1)
    by_size = np.append(np.argsort(np.argsort(-sizes, kind="stable")), NO_CLUSTER)
    return Clustering(reduction, anchors, by_size[anchor_labels], distinctness)


def separation(points: np.ndarray, labels: np.ndarray) -> float | None:
    """The mean silhouette of the rows that have a cluster, or None if they do not form two."""
    members = np.flatnonzero(labels != NO_CLUSTER)
    members = members[subsample(len(members), _SILHOUETTE_ROWS)]
    if not 2 <= len(np.unique(labels[members])) < len(members):
        return None
    return float(silhouette_score(points[members], labels[members]))


def _smallest_cluster(rows: int, share: float | None) -> int:
    if share is None:  # 1% of a small table would be a few rows, and so few bunch up by chance
        return max(2, rows // 100, min(20, rows // 10))
    return max(2, round(share * rows))


def _distinct(points: np.ndarray) -> int:
    # Rounding keeps identical rows identical, whatever their place in the matrix product.
    return len(np.unique(points.round(6) + 0.0, axis=0))


def _distinctness(points: np.ndarray, counts: Iterable[int], seed: int) -> dict[int, float]:
    """For each k that the rows allow: k-means' silhouette, less that in one Gaussian cloud of the same spread.

    The silhouette alone favours cutting any long cloud in two.
    """
    points = points[subsample(len(points), _CHOOSING_ROWS, seed)]
    most = min(_distinct(points), len(points) // _FEWEST_A_CLUSTER)
    allowed = [count for count in counts if 2 <= count <= most]

    def silhouettes(rows: np.ndarray) -> np.ndarray:
        distances = pairwise_distances(rows)
        found = (KMeans(count, n_init=3, random_state=seed).fit_predict(rows) for count in allowed)
        return np.array([silhouette_score(distances, labels, metric="precomputed") for labels in found])

    cloud = np.random.default_rng(seed).normal(0, points.std(axis=0), points.shape)
    return dict(zip(allowed, (silhouettes(points) - silhouettes(cloud)).tolist(), strict=True))
