"""Weigh the parts of the score against each other, and set the automatic threshold."""

import numpy as np

from hiforest.forest.arrays import aligned
from hiforest.model.cpu import measure_scaled
from hiforest.model.labels import (
    MOST_POINTS,
    Known,
    Reference,
    learn_leaf_anomalies,
    points_in,
)
from hiforest.model.likeness import learn_near_anomalies
from hiforest.model.scorer import Blend, Ground, Parts, Scorer
from hiforest.model.settings import Settings
from hiforest.model.threshold import fence, middle_and_spread, past_the_tail, threshold_for_share

_ALPHA1 = 0.2
# A plain forest's scores crowd toward 1, so its fence stands nearer.
_REACH = {"robust": 2.0, "paper": 1.8, "plain": 1.2}
_ALARM_REACH = 2.0
_FLAGGED_IN_ONE_COLUMN = 0.003
_SPARSE = 0.15
_KEPT_IF_NORMAL = 0.99


def unlabelled_scorer(ground: Ground, settings: Settings, reference: Reference, held_out: Parts) -> Scorer:
    if settings.scoring == "paper":
        return _published(Scorer(ground, Blend(0.0, 0.0, 0.0), 0.0), settings, reference)
    if settings.scoring == "plain":
        return Scorer(ground, Blend(1.0, 0.0, 0.0), min(_automatic(held_out.isolation, settings), 0.99))
    alpha1 = _ALPHA1 if settings.alpha1 == "auto" else float(settings.alpha1)
    isolation = alpha1 / middle_and_spread(held_out.isolation)[1]
    centroid = (1 - alpha1) / middle_and_spread(held_out.centroid)[1]
    typical = middle_and_spread(Blend(isolation, centroid, 0.0).of(held_out))[0] or 1.0
    blend = Blend(isolation / typical, centroid / typical, 0.0)
    scores = blend.of(held_out)
    limit = _automatic(scores, settings)
    if np.count_nonzero(reference.rows) < 1.5 * len(reference.rows):
        # Where rows vary in about one column, leaves are so narrow that all else is far. The columns' limits judge.
        within = scores[held_out.peak <= max(held_out.peak.min(), 1)]
        limit = max(limit, threshold_for_share(within, _FLAGGED_IN_ONE_COLUMN))
    lone = Parts(np.median(held_out.isolation), _lone_departure(reference, ground), 0, 0)
    limit = max(limit, float(blend.of(lone)))
    if alpha1 == 1:
        return Scorer(ground, blend, limit)
    ordinary = Parts(*np.array(held_out)[:, scores <= max(limit, scores.min())])
    residual_gain = 1 / _residual_limit(ordinary) if len(ground.forest.metric.projection) else 0.0
    return Scorer(ground, blend, limit, 1 / _peak_limit(ordinary.peak), residual_gain)


def _lone_departure(reference: Reference, ground: Ground) -> float:
    """How far an ordinary value in a mostly constant column takes a row. That alone makes no outlier."""
    rows = reference.rows[:2048]
    counts = np.count_nonzero(rows, axis=0)
    sparse = (counts >= 10) & (counts < _SPARSE * len(rows))
    sizes = np.abs(rows[:, sparse]) * ground.forest.metric.weights[sparse]
    sizes = sizes[sizes > 0]
    return min(4 * float(np.median(sizes)), 1.2 * float(np.quantile(sizes, 0.97))) if len(sizes) else 0.0


def _peak_limit(peaks: np.ndarray) -> float:
    """Limits learnt from few rows are unsure, so there the rows' own peaks have more say."""
    reach = float(np.interp(len(peaks), (200, 1000), (_ALARM_REACH, 0.5)))
    return past_the_tail(peaks, max(fence(peaks, reach), 1))


def _residual_limit(ordinary: Parts) -> float:
    """A residual counts only where it is also large beside the distances."""
    least = max(2 * float(np.median(ordinary.residual)), float(np.median(ordinary.centroid)) / 3, 1)
    return past_the_tail(ordinary.residual, max(fence(ordinary.residual, _ALARM_REACH), least))


def labelled_scorer(scorer: Scorer, settings: Settings, reference: Reference, known: Known) -> Scorer:
    forest = scorer.ground.forest
    scorer = scorer._replace(normals=None, leaf_anomalies=None, near_anomalies=None)
    if len(known.anomalies) and settings.scoring == "paper":
        scorer = scorer._replace(leaf_anomalies=learn_leaf_anomalies(forest, known.anomalies))
        scorer = _published(scorer, settings, reference)
    elif len(known.anomalies):
        scorer = scorer._replace(near_anomalies=learn_near_anomalies(scorer, known, reference, settings))
    if len(known.normals):
        scorer = scorer._replace(normals=points_in(forest.metric, known.normals[-MOST_POINTS:]))
    return aligned(scorer)


def _automatic(scores: np.ndarray, settings: Settings) -> float:
    limit = past_the_tail(scores, fence(scores, _REACH[settings.scoring]))
    return max(limit, float(np.quantile(scores, _KEPT_IF_NORMAL))) if settings.novelty else limit


def _published(scorer: Scorer, settings: Settings, reference: Reference) -> Scorer:
    """Each score is min-max scaled on the training rows, leaving out those with an infinite cell."""
    measure, labels = measure_scaled(reference.rows), scorer.leaf_anomalies
    parts = scorer.ground.parts(measure(scorer.ground.forest))
    supervised = labels.supervised(parts, measure) if labels else np.zeros(len(reference.rows))
    scores = np.array([parts.isolation, parts.centroid, supervised])
    finite = scores[:, parts.isolation < 1] if (parts.isolation < 1).any() else scores
    low, extent = finite.min(axis=1), np.ptp(finite, axis=1)
    alpha1 = (0.2 if labels else 0.3) if settings.alpha1 == "auto" else float(settings.alpha1)
    alpha2 = 1.0 if not labels else 0.7 if settings.alpha2 == "auto" else float(settings.alpha2)
    weights = [alpha2 * alpha1, alpha2 * (1 - alpha1), 1 - alpha2] / np.where(extent > 0, extent, 1)
    blend = Blend(float(weights[0]), float(weights[1]), -float(weights @ low))
    scorer = scorer._replace(blend=blend, leaf_anomalies=labels and labels._replace(weight=float(weights[2])))
    above_zero = np.maximum(reference.scores(scorer) - blend.offset, 0)
    return scorer._replace(fence=_automatic(above_zero, settings) + blend.offset)
