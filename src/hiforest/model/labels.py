"""Learn from known anomalies and from rows confirmed to be normal, with the trees as they stand."""

from typing import NamedTuple

import numpy as np

from hiforest.forest.arrays import DoubleRows, FloatRows, Ints, check_arrays, require
from hiforest.forest.measuring import NEAREST, coordinates_of, leaves_of
from hiforest.forest.space import Metric, no_scaling, weighted_metric
from hiforest.forest.totals import leaf_totals
from hiforest.forest.trees import Forest, point_forest
from hiforest.model.cpu import measure_scaled
from hiforest.model.scorer import LeafAnomalies, NearAnomalies, Parts, Scorer
from hiforest.model.threshold import fence, middle_and_spread

MOST_POINTS = 2048  # scoring takes time in proportion to these
_LEAST_WEIGHT = 0.3
_RADIUS = 0.55
_LEANING = 1.0
_REACH = 2.0


class Reference(NamedTuple):
    """Scaled training rows, and their parts as measured by trees that never saw them."""

    rows: FloatRows
    held_out: DoubleRows

    def scores(self, scorer: Scorer) -> np.ndarray:
        return scorer.score_parts(Parts(*self.held_out), measure_scaled(self.rows))

    def check(self) -> None:
        check_arrays(self)
        require(self.held_out.shape == (len(Parts._fields), len(self.rows)), "the reference rows do not match their scores")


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

    def representatives(self) -> np.ndarray:
        """The positions of at most MOST_POINTS anomalies, taken from each kind in turn, the newest first."""
        order = np.lexsort((-np.arange(len(self.kinds)), self.kinds))
        turns = np.arange(len(order)) - np.searchsorted(self.kinds[order], self.kinds[order])
        return np.sort(order[np.argsort(turns, kind="stable")[:MOST_POINTS]])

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


def learn_near_anomalies(unlabelled: Scorer, known: Known, reference: Reference, alpha2: float) -> NearAnomalies:
    scores = reference.scores(unlabelled)
    ordinary = reference.rows[scores <= max(unlabelled.fence, scores.min())][:2048]
    chosen = known.representatives()
    metric = weighted_metric(_standing_out(known.anomalies[chosen], known.kinds[chosen], ordinary))
    centre = ordinary.mean(axis=0, keepdims=True)
    radius = _RADIUS * float(np.sqrt((ordinary * metric.weights).var(axis=0).sum())) + 1e-6
    near = NearAnomalies(
        points_in(metric, known.anomalies[chosen]), points_in(metric, centre), radius, (), unlabelled.fence
    )

    terms = np.array(near.terms(scores, measure_scaled(reference.rows)))
    spreads = np.array([middle_and_spread(term)[1] for term in terms])
    likeness = np.array([0, 1, _LEANING]) / spreads
    weights = (1 - alpha2) * likeness / middle_and_spread(likeness @ terms)[1]
    weights[0] = alpha2 / spreads[0]
    # Stretch the sum to span, from its middle to its fence, what the log score does.
    middle, spread = middle_and_spread(weights @ terms)
    levels = np.exp(np.clip((weights @ terms - middle) / spread * 0.1, -30, 30))
    limit = max(np.log(fence(levels, _REACH)) / 0.1, 1.0) * spread
    stretch = max(np.log(max(unlabelled.fence, 1e-9)) - middle_and_spread(terms[0])[0], 0.1) / limit
    return near._replace(weights=tuple(map(float, [*weights * stretch, -(middle + limit) * stretch])))


def _standing_out(anomalies: np.ndarray, kinds: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Column weights, from where each kind ranks among the ordinary rows. Ranks keep one wild cell from deciding."""
    ordered = np.sort(ordinary.T, axis=1)
    ranks = (
        np.array(
            [
                np.searchsorted(column, cells) + np.searchsorted(column, cells, side="right")
                for column, cells in zip(ordered, anomalies.T, strict=True)
            ]
        )
        / len(ordinary)
        - 1
    )
    _, members, sizes = np.unique(kinds, return_inverse=True, return_counts=True)
    totals = np.zeros((len(sizes), len(ranks)))
    np.add.at(totals, members, ranks.T)
    shifts = 3 * (totals**2 / sizes[:, None]).sum(axis=0) / len(kinds)
    return np.sqrt((shifts + _LEAST_WEIGHT**2) / np.maximum(ordinary.var(axis=0), 0.05))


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
        near.likeness(measure)[0] > 0.5
        if near
        else least <= scorer.ground.parts(measure(scorer.ground.forest)).centroid
    )
    return np.where(alike, kinds, -1)
