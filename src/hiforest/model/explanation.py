"""Share out a row's score among its features."""

import numpy as np

from hiforest.forest.measuring import coordinates_of, leaves_of
from hiforest.forest.space import no_scaling, sided
from hiforest.forest.totals import mean_centroids
from hiforest.forest.trees import Forest
from hiforest.model.cpu import complete_cells, measure_scaled
from hiforest.model.scorer import Scorer


def feature_shares(scorer: Scorer, features: np.ndarray) -> np.ndarray:
    """Rows x features, each row summing to 1. A missing cell has no share."""
    scaled, forest = complete_cells(scorer.ground, features), scorer.ground.forest
    present = np.zeros(scaled.shape, bool)
    present[:, : features.shape[1]] = ~np.isnan(features)

    def shares_of(amounts: np.ndarray) -> np.ndarray:
        amounts = (amounts.astype(np.float64) + 1e-30) * present
        return amounts / np.maximum(amounts.sum(axis=1, keepdims=True), 1e-300)

    if not forest.centroids.shape[1]:
        return shares_of(_score_drops(scorer, scaled, features.shape[1]))[:, : features.shape[1]]
    measure = measure_scaled(scaled)
    parts = scorer.ground.parts(measure(forest))
    shares = shares_of(_gaps(forest, scaled) ** 2)
    if scorer.peak_gain:
        peaks = sided(scaled, *forest.metric.alarms) * scorer.peak_gain
        spiked = scorer.alarm(parts.peak, scorer.peak_gain) > scorer.blend.of(parts)
        shares[spiked] = shares_of(np.where(peaks > 1, peaks**2, 0))[spiked]
    if near := scorer.near_anomalies:
        unlabelled = scorer._replace(near_anomalies=None).score_parts(parts, measure)
        own = np.minimum(unlabelled / np.maximum(scorer.score_parts(parts, measure), 1e-30), 1)[:, None]
        departures = scaled * near.centre.metric.weights - near.centre.centroids
        shares = own * shares + (1 - own) * shares_of(departures**2)
    return shares[:, : features.shape[1]]


def _gaps(forest: Forest, scaled: np.ndarray) -> np.ndarray:
    """For each feature, how far a row lies from the mean of the centroids that it is measured against."""
    scaling, metric = no_scaling(scaled.shape[1]), forest.metric
    coordinates = coordinates_of(scaled, scaling, metric)
    gaps = coordinates - mean_centroids(leaves_of(scaled, scaling, forest), forest.centroids)
    if not len(metric.projection):
        return gaps
    left_out = scaled * metric.weights - coordinates @ metric.projection.T
    unusual = np.maximum(gaps[:, -1:], 0) / np.maximum(coordinates[:, -1:], 1e-9)
    return gaps @ metric.projection.T + left_out * unusual


def _score_drops(scorer: Scorer, scaled: np.ndarray, count: int) -> np.ndarray:
    """A plain forest has no centroids: see how far the score falls with each feature at its centre."""
    scores, drops = scorer.score(measure_scaled(scaled)), np.zeros(scaled.shape)
    for feature in range(count):
        cells = scaled[:, feature].copy()
        scaled[:, feature] = 0
        drops[:, feature] = np.maximum(scores - scorer.score(measure_scaled(scaled)), 0)
        scaled[:, feature] = cells
    return drops
