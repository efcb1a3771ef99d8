"""Weigh the parts of the score against each other."""

import numpy as np

from hiforest.forest.arrays import aligned
from hiforest.model.cpu import measure_scaled
from hiforest.model.fences import automatic_fence, robust_fence, with_alarms
from hiforest.model.labels import MOST_POINTS, Known, Reference, learn_leaf_anomalies, points_in
from hiforest.model.likeness import learn_near_anomalies
from hiforest.model.scorer import Blend, Ground, Parts, Scorer
from hiforest.model.settings import Settings
from hiforest.model.threshold import middle_and_spread

_ALPHA1 = 0.2


def unlabelled_scorer(ground: Ground, settings: Settings, reference: Reference, held_out: Parts) -> Scorer:
    if settings.scoring == "paper":
        return _published(Scorer(ground, Blend(0.0, 0.0, 0.0), 0.0), settings, reference)
    if settings.scoring == "plain":
        return Scorer(ground, Blend(1.0, 0.0, 0.0), min(automatic_fence(held_out.isolation, settings), 0.99))
    alpha1 = _ALPHA1 if settings.alpha1 == "auto" else float(settings.alpha1)
    isolation = alpha1 / middle_and_spread(held_out.isolation)[1]
    centroid = (1 - alpha1) / middle_and_spread(held_out.centroid)[1]
    typical = middle_and_spread(Blend(isolation, centroid, 0.0).of(held_out))[0] or 1.0
    blend = Blend(isolation / typical, centroid / typical, 0.0)
    scorer = Scorer(ground, blend, robust_fence(ground, blend, settings, reference, held_out))
    return scorer if alpha1 == 1 else with_alarms(scorer, held_out)


def labelled_scorer(
    scorer: Scorer, settings: Settings, reference: Reference, known: Known
) -> tuple[Scorer, np.ndarray]:
    """Also gives the reference rows' held-out scores."""
    forest, held_out = scorer.ground.forest, None
    scorer = scorer._replace(normals=None, leaf_anomalies=None, near_anomalies=None)
    if len(known.anomalies) and settings.scoring == "paper":
        scorer = scorer._replace(leaf_anomalies=learn_leaf_anomalies(forest, known.anomalies))
        scorer = _published(scorer, settings, reference)
    elif len(known.anomalies):
        near, held_out = learn_near_anomalies(scorer, known, reference, settings)
        scorer = scorer._replace(near_anomalies=near)
    if len(known.normals):
        scorer = scorer._replace(normals=points_in(forest.metric, known.normals[-MOST_POINTS:]))
    return aligned(scorer), reference.scores(scorer, held_out)


def _published(scorer: Scorer, settings: Settings, reference: Reference) -> Scorer:
    """Each score is min-max scaled on the training rows, leaving out those with an infinite cell."""
    measure, labels = measure_scaled(reference.rows), scorer.leaf_anomalies
    parts = scorer.ground.parts(measure(scorer.ground.forest))
    scores = np.array([parts.isolation, parts.centroid, scorer.supervised(parts, measure)])
    finite = scores[:, parts.isolation < 1] if (parts.isolation < 1).any() else scores
    low, extent = finite.min(axis=1), np.ptp(finite, axis=1)
    alpha1 = (0.2 if labels else 0.3) if settings.alpha1 == "auto" else float(settings.alpha1)
    alpha2 = 1.0 if not labels else 0.7 if settings.alpha2 == "auto" else float(settings.alpha2)
    weights = [alpha2 * alpha1, alpha2 * (1 - alpha1), 1 - alpha2] / np.where(extent > 0, extent, 1)
    blend = Blend(float(weights[0]), float(weights[1]), -float(weights @ low))
    scorer = scorer._replace(blend=blend, leaf_anomalies=labels and labels._replace(weight=float(weights[2])))
    above_zero = np.maximum(reference.scores(scorer) - blend.offset, 0)
    return scorer._replace(fence=automatic_fence(above_zero, settings) + blend.offset)
