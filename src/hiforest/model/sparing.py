"""Keep real groups of rows that score high only because they are few, or unlike the bulk."""

import numpy as np

from hiforest.forest.measuring import NEAREST
from hiforest.model.clusters import as_points, far_from, find_clusters, smallest_cluster
from hiforest.model.cpu import measure_scaled
from hiforest.model.metric import distances_between
from hiforest.model.scorer import Parts, Scorer
from hiforest.model.threshold import threshold_for_share

_STUDIED_ROWS = 2000
_NEIGHBOURS = 8
_CLOSE, _FAIRLY_CLOSE = 0.35, 0.7  # as shares of the distance that makes an outlier
_MOST_RAISE = 8
_LOST = 0.02


def sparing_groups(scorer: Scorer, robust: bool, scaled: np.ndarray, parts: Parts, rows: int) -> Scorer:
    """`scaled` is a shuffled sample of a table of `rows` rows, and `parts` are its parts of the score."""
    measure = measure_scaled(scaled)
    scores = scorer.score_parts(parts, measure)
    clusters = find_clusters(scaled, scores, scorer.fence, scorer.ground.forest.metric, rows)
    if not robust:  # a published score stays as it is, so the threshold gives way
        return _raised(scorer, scores[measure(clusters)[NEAREST] < 1]) if clusters else scorer
    scorer = scorer._replace(clusters=clusters)
    # The alarms follow the threshold, and so are left out.
    scores = scorer._replace(peak_gain=0.0, residual_gain=0.0).score_parts(parts, measure)[:_STUDIED_ROWS]
    return _raised(scorer, scores[_diffuse_population(scorer, scaled[:_STUDIED_ROWS], scores)])


def _raised(scorer: Scorer, scores: np.ndarray) -> Scorer:
    return scorer._replace(fence=max(scorer.fence, threshold_for_share(scores, _LOST))) if len(scores) else scorer


def _diffuse_population(scorer: Scorer, scaled: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Flagged rows that no ball holds, yet that have close company, if there are enough of them. Scatter has none."""
    flagged = np.flatnonzero((scores > scorer.fence) & (scores < _MOST_RAISE * scorer.fence))
    enough = smallest_cluster(len(scores), len(scores))
    if len(flagged) < enough or not (scores <= scorer.fence).any():
        return flagged[:0]
    weights = scorer.ground.forest.metric.weights
    points = as_points(scaled, weights)
    distances = distances_between(points[flagged], points)
    neighbours = np.argpartition(distances, _NEIGHBOURS)[:, : _NEIGHBOURS + 1]
    spacing = np.take_along_axis(distances, neighbours, 1).sum(axis=1) / _NEIGHBOURS
    spacing *= scorer.blend.centroid / scorer.fence
    frozen = np.all([points[nth] == points[flagged] for nth in neighbours.T], axis=0)
    far = far_from(points[scores <= scorer.fence], points[flagged], weights)
    sentinel = frozen.all(axis=1) | (frozen & far).any(axis=1)
    if np.count_nonzero(~sentinel & (spacing < _CLOSE)) < enough:
        return flagged[:0]
    return flagged[~sentinel & (spacing < _FAIRLY_CLOSE)]
