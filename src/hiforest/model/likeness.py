"""Learn, from known anomalies, how to tell rows that are like them."""

import numpy as np

from hiforest.forest.measuring import DISTANCE
from hiforest.forest.space import weighted_metric
from hiforest.forest.trees import point_forest
from hiforest.model.contrast import learn_contrast
from hiforest.model.cpu import measure_scaled
from hiforest.model.kin import kin_among
from hiforest.model.labels import Known, Reference, points_in
from hiforest.model.rules import with_rules
from hiforest.model.scorer import Measure, NearAnomalies, Parts, Scorer, Terms
from hiforest.model.settings import Settings

_ORDINARY_ROWS = 2048
_MOST_LANDMARKS = 128
_LEAST_WEIGHT = 0.3
_OWN_SPREAD = 0.1  # so that a column in which the anomalies lie far out does not drown the others
_RADIUS = 0.55
_FARTHEST = 1e4
_DAMPING = 0.03


def learn_near_anomalies(
    unlabelled: Scorer, known: Known, reference: Reference, settings: Settings
) -> tuple[NearAnomalies, Measure]:
    """Also gives what measures the reference rows as held-out ones."""
    scores = reference.scores(unlabelled)
    is_ordinary = scores <= max(unlabelled.fence, scores.min())
    flagged = 1 - float(is_ordinary.mean())
    chosen = known.representatives()
    anomalies, ordinary = known.anomalies[chosen], reference.rows[is_ordinary][:_ORDINARY_ROWS]
    metric = weighted_metric(_standing_out(anomalies, known.kinds[chosen], ordinary))
    radius = _RADIUS * float(np.sqrt((ordinary * metric.weights).var(axis=0).sum())) + 1e-6
    centre = points_in(metric, ordinary.mean(axis=0, keepdims=True))

    def weighted(rows: np.ndarray) -> np.ndarray:
        return (np.clip(rows, -_FARTHEST, _FARTHEST) * metric.weights).astype(np.float64)

    landmarks = weighted(known.anomalies[known.representatives(_MOST_LANDMARKS)])
    if not settings.novelty:
        is_ordinary[is_ordinary] = ~kin_among(weighted(reference.rows[is_ordinary]), landmarks, radius)
    fitted, flattery = np.flatnonzero(is_ordinary)[:_ORDINARY_ROWS], np.zeros(len(scores))
    points, factors, flattery[fitted] = learn_contrast(
        landmarks, weighted(anomalies), weighted(reference.rows[fitted]), trusted=settings.novelty
    )
    contrast = point_forest(metric, points, factors)
    near = NearAnomalies(points_in(metric, anomalies), centre, contrast, radius, (), unlabelled.fence, 0.0, _DAMPING)

    measure = measure_scaled(anomalies)
    parts = unlabelled.ground.parts(measure(unlabelled.ground.forest))
    _, of_anomalies = near.damped_and_terms(unlabelled.score_parts(parts, measure), parts.isolation, measure)
    held_out = _held_out(reference.rows, near, flattery)
    _, of_reference = near.damped_and_terms(scores, Parts(*reference.held_out).isolation, held_out)
    near = with_rules(near, Terms(*np.array(of_reference)[:, is_ordinary]), of_anomalies, flagged, settings)
    return near, held_out


def _held_out(rows: np.ndarray, near: NearAnomalies, flattery: np.ndarray) -> Measure:
    """Measures the rows as if the discriminant had not been fitted to them, and only once for rules and p-values."""
    measure = measure_scaled(rows)
    measured = {id(forest): measure(forest) for forest in (near.contrast, near.centre, near.anomalies)}
    measured[id(near.contrast)][DISTANCE] += flattery
    return lambda forest, needed=None: measured[id(forest)] if id(forest) in measured else measure(forest)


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
    departures = np.minimum(((anomalies - ordinary.mean(axis=0, dtype=np.float64)) ** 2).mean(axis=0), _FARTHEST)
    variances = ordinary.var(axis=0) + _OWN_SPREAD * departures
    return np.sqrt((shifts + _LEAST_WEIGHT**2) / np.maximum(variances, 0.05))
