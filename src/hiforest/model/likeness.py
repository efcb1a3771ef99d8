"""Learn, from known anomalies, how to tell rows that are like them."""

import numpy as np

from hiforest.forest.space import Metric, weighted_metric
from hiforest.forest.trees import Forest, point_forest
from hiforest.model.cpu import measure_scaled
from hiforest.model.labels import Known, Reference, points_in
from hiforest.model.metric import distances_between
from hiforest.model.scorer import NearAnomalies, Scorer
from hiforest.model.settings import Settings
from hiforest.model.threshold import fence, middle_and_spread, past_the_tail

_ORDINARY_ROWS = 2048
_LANDMARKS, _MOST_CONTRASTED = 64, 128
_LEAST_WEIGHT = 0.3
_RADIUS = 0.55
_SMOOTHING = 0.1
_SPREAD_OF_ANOMALIES = 0.35
_CLOSENESS = 4.0
_PRIOR_RANK = 0.95  # counted as one more label
_ALPHA2, _DESCENT = (0.15, 0.7), (0.25, 1.25)  # from no trust to full trust
_ALIKE = 0.75
_REACH = 2.5
_FARTHEST = 1e4


def learn_near_anomalies(unlabelled: Scorer, known: Known, reference: Reference, settings: Settings) -> NearAnomalies:
    scores, rows = reference.scores(unlabelled), reference.rows
    is_ordinary = scores <= max(unlabelled.fence, scores.min())
    chosen = known.representatives()
    anomalies, ordinary = known.anomalies[chosen], rows[is_ordinary][:_ORDINARY_ROWS]
    metric = weighted_metric(_standing_out(anomalies, known.kinds[chosen], ordinary))
    radius = _RADIUS * float(np.sqrt((ordinary * metric.weights).var(axis=0).sum())) + 1e-6
    centre = points_in(metric, ordinary.mean(axis=0, keepdims=True))
    near = NearAnomalies(points_in(metric, anomalies), centre, centre, radius, (), unlabelled.fence, 0.0)
    if not settings.novelty:  # the training rows may hold many more of a known kind
        unlike = near.closeness(measure_scaled(rows)) < _ALIKE
        if np.count_nonzero(is_ordinary & unlike) >= len(rows) / 4:
            scores, rows, ordinary = scores[unlike], rows[unlike], rows[is_ordinary & unlike][:_ORDINARY_ROWS]
    contrasted = known.anomalies[known.representatives(_MOST_CONTRASTED)]
    near = near._replace(contrast=_contrast(metric, contrasted, anomalies, ordinary))
    ranks = np.searchsorted(np.sort(scores), unlabelled.score(measure_scaled(anomalies))) / len(scores)
    return _weighed(near, np.array(near.terms(scores, measure_scaled(rows))), ranks, settings.alpha2)


def _weighed(near: NearAnomalies, terms: np.ndarray, ranks: np.ndarray, alpha2: float | str) -> NearAnomalies:
    """Set the weights, from the terms of the reference rows and the known anomalies' ranks among them."""
    # The better the score ranks the known anomalies by itself, the more it is trusted with the unknown kinds.
    rank = (ranks.sum() + _PRIOR_RANK) / (len(ranks) + 1)
    trust = max(2 * rank - 1, 0) ** 2
    share = np.interp(trust, (0, 1), _ALPHA2) if alpha2 == "auto" else float(alpha2)
    weights = np.array([share, 1 - share, (1 - share) * _CLOSENESS])
    weights[:2] /= [middle_and_spread(term)[1] for term in terms[:2]]
    middle, spread = middle_and_spread(weights @ terms)
    excesses = (weights @ terms - middle) / spread
    limit = 10 * np.log(fence(np.exp(np.clip(excesses / 10, -30, 30)), _REACH))
    limit = spread * past_the_tail(excesses, max(limit, 1))
    descent = np.interp(trust, (0, 1), _DESCENT) * np.log(max(near.threshold, 1.1))
    return near._replace(weights=tuple(map(float, [*weights / limit, -middle / limit - 1])), descent=float(descent))


def _standing_out(anomalies: np.ndarray, kinds: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Column weights, from where each kind ranks among the ordinary rows. Ranks keep one wild cell from deciding."""
    places = [
        np.searchsorted(column, cells) + np.searchsorted(column, cells, side="right")
        for column, cells in zip(np.sort(ordinary.T, axis=1), anomalies.T, strict=True)
    ]
    ranks = np.array(places) / len(ordinary) - 1
    _, members, sizes = np.unique(kinds, return_inverse=True, return_counts=True)
    totals = np.zeros((len(sizes), len(ranks)))
    np.add.at(totals, members, ranks.T)
    shifts = 3 * (totals**2 / sizes[:, None]).sum(axis=0) / len(kinds)
    return np.sqrt((shifts + _LEAST_WEIGHT**2) / np.maximum(ordinary.var(axis=0), 0.05))


def _contrast(metric: Metric, contrasted: np.ndarray, anomalies: np.ndarray, ordinary: np.ndarray) -> Forest:
    """Fisher's discriminant over the distances to some anomalies and some ordinary rows.

    Its factors sum to 0, so it levels off far from them all.
    """
    reach = _FARTHEST * metric.weights

    def placed(rows: np.ndarray) -> np.ndarray:
        return np.clip(rows * metric.weights, -reach, reach).astype(np.float64)

    points = placed(np.vstack([contrasted, ordinary[:_LANDMARKS]]))
    between = distances_between(points, points)
    unit = np.median(between[len(contrasted) :, len(contrasted) :]) or between.max() or 1.0
    of_points, of_anomalies, of_ordinary = (
        (distances - distances.mean(axis=1, keepdims=True)) / unit
        for distances in (
            between,
            distances_between(placed(anomalies), points),
            distances_between(placed(ordinary), points),
        )
    )
    scatter = np.cov(of_ordinary.T, ddof=0) + _SPREAD_OF_ANOMALIES * np.cov(of_anomalies.T, ddof=0)
    roughness = of_points.mean(axis=0) - of_points + 1e-4 * np.eye(len(points))
    factors = np.linalg.solve(scatter + _SMOOTHING * roughness, of_anomalies.mean(axis=0) - of_ordinary.mean(axis=0))
    return point_forest(metric, points, (factors - factors.mean()) / unit)
