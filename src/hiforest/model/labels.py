"""Learn from known anomalies and from rows confirmed to be normal, with the trees as they stand."""

from typing import NamedTuple

import numpy as np

from hiforest.forest.arrays import DoubleRows, FloatRows, Ints, check_arrays, require
from hiforest.forest.measuring import NEAREST, coordinates_of, leaves_of
from hiforest.forest.space import Metric, no_scaling
from hiforest.forest.totals import leaf_totals
from hiforest.forest.trees import Forest, point_forest
from hiforest.model.cpu import measure_scaled
from hiforest.model.scorer import RESEMBLING, LeafAnomalies, Measure, Parts, Scorer

MOST_POINTS = 2048  # scoring takes time in proportion to these


class Reference(NamedTuple):
    """Scaled training rows, and their parts as measured by trees that never saw them."""

    rows: FloatRows
    held_out: DoubleRows

    def scores(self, scorer: Scorer, measure: Measure | None = None) -> np.ndarray:
        return scorer.score_parts(Parts(*self.held_out), measure or measure_scaled(self.rows))

    def check(self) -> None:
        check_arrays(self)
        require(
            self.held_out.shape == (len(Parts._fields), len(self.rows)), "the reference rows do not match their scores"
        )


class Known(NamedTuple):
    """Scaled rows that a user has labelled."""

    anomalies: FloatRows
    kinds: Ints  # positions in kind_names, or -1
    kind_names: tuple[str, ...]
    normals: FloatRows

    def with_anomalies(self, scaled: np.ndarray, kinds: list[str | None]) -> "Known":
        names = tuple(dict.fromkeys([*self.kind_names, *(kind for kind in kinds if kind is not None)]))
        position = {None: -1} | {name: index for index, name in enumerate(names)}
        positions = np.array([position[kind] for kind in kinds], np.int32)
        return Known(np.vstack([self.anomalies, scaled]), np.concatenate([self.kinds, positions]), names, self.normals)

    def representatives(self, most: int = MOST_POINTS) -> np.ndarray:
        """The positions of at most so many anomalies, taken from each kind in turn, the newest first."""
        order = np.lexsort((-np.arange(len(self.kinds)), self.kinds))
        turns = np.arange(len(order)) - np.searchsorted(self.kinds[order], self.kinds[order])
        return np.sort(order[np.argsort(turns, kind="stable")[:most]])

    def check(self) -> None:
        check_arrays(self)
        require(
            len(self.kinds) == len(self.anomalies) and ((self.kinds >= -1) & (self.kinds < len(self.kind_names))).all(),
            "the known anomalies do not match their kinds",
        )


def points_in(metric: Metric, scaled: np.ndarray) -> Forest:
    return point_forest(metric, coordinates_of(scaled, no_scaling(scaled.shape[1]), metric))


def learn_leaf_anomalies(forest: Forest, anomalies: np.ndarray) -> LeafAnomalies:
    leaves = leaves_of(anomalies, no_scaling(anomalies.shape[1]), forest)
    totals, counts = leaf_totals(leaves, anomalies, len(forest.paths))
    holds = np.sign(counts.ravel())
    return LeafAnomalies(forest._replace(centroids=totals / np.maximum(counts, 1), paths=holds, factors=holds), 1.0)


def nearest_kinds(scorer: Scorer, known: Known, scaled: np.ndarray) -> np.ndarray:
    """Positions in `known.kind_names`; -1 for a row that is nearer to the ordinary rows than to any known anomaly."""
    kinds = np.full(len(scaled), -1)
    if not scorer.labels:
        return kinds
    measure, near = measure_scaled(scaled), scorer.near_anomalies
    metric = near.anomalies.metric if near else scorer.ground.forest.metric
    least = np.full(len(scaled), np.inf)
    chosen = known.representatives()
    for kind in np.unique(known.kinds[chosen]):
        distances = measure(points_in(metric, known.anomalies[chosen[known.kinds[chosen] == kind]]))[NEAREST]
        kinds[distances < least] = kind
        least = np.minimum(least, distances)
    alike = (
        near.closeness(measure) > RESEMBLING
        if near
        else least <= scorer.ground.parts(measure(scorer.ground.forest)).centroid
    )
    return np.where(alike, kinds, -1)
