"""Find the small real clusters among the rows that score high.

Such a cluster is a group of enough rows that are one another's neighbours, that is not much wider than the data,
and that varies in the columns that set it apart. Junk fails one of these.
"""

import numpy as np

from hiforest.forest.space import Metric, weighted_metric
from hiforest.forest.trees import Forest, point_forest
from hiforest.model.threshold import fence

_SEEDS = 32
_PURITY = 0.6
_WIDEST = 3.6
_REACH = 2.0
_STUDIED_ROWS = 6000


def smallest_cluster(rows: int) -> float:
    """As a share of a table with this many rows."""
    return max(min(0.025, max(100 / rows, 0.005)), 11 / rows)


def find_clusters(scaled: np.ndarray, scores: np.ndarray, threshold: float, metric: Metric, rows: int) -> Forest | None:
    """`scaled` is a shuffled sample of a table of `rows` rows."""
    scores = scores[:_STUDIED_ROWS]
    size = max(round(smallest_cluster(rows) * len(scores)), 11)
    flagged = scores > threshold
    if np.count_nonzero(flagged) < size / 8 or 4 * size > len(scores):
        return None
    points = np.clip(scaled[:_STUDIED_ROWS], -1e9, 1e9).astype(np.float64) * metric.weights
    high = flagged | (scores > np.quantile(scores[~flagged], 0.85))
    ordinary = points[~flagged]
    middle, variances = ordinary.mean(axis=0), ordinary.var(axis=0)
    squares = np.einsum("ij,ij->i", points, points)

    def distances_from(centre: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(squares - 2 * (points @ centre) + centre @ centre, 0))

    def mode_near(centre: np.ndarray) -> np.ndarray | None:
        """The rows at the peak of density that `centre` climbs to, unless it drifts into ordinary rows."""
        for _ in range(4):
            members = np.argpartition(distances_from(centre), size - 1)[:size]
            if high[members].mean() < _PURITY:
                return None
            centre = points[members].mean(axis=0)
        return members

    def ball_around(members: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        centre, radius = points[members].mean(axis=0), 0.0
        for _ in range(12):
            candidate = points[members].mean(axis=0)
            distances = distances_from(candidate)
            reach = fence(distances[members], _REACH)
            inside = distances <= reach
            if radius and high[inside].mean() < _PURITY:
                break
            centre, radius, grown = candidate, reach, np.flatnonzero(inside & high)
            if len(grown) <= len(members):
                return centre, radius, grown
            members = grown
        return centre, radius, members

    centres, radii = [], []
    untried = flagged.copy()
    for _ in range(_SEEDS):
        if not untried.any():
            break
        seed = int(np.argmax(untried))
        untried[seed] = False
        core = mode_near(points[seed])
        if core is None:
            continue
        centre, radius, members = ball_around(core)
        untried[members] = False
        group = points[members]
        if len(members) < size or not radius:
            continue
        departure = (centre - middle) ** 2
        frozen = (group == np.median(group, axis=0)).mean(axis=0) > 0.9
        far_and_frozen = departure[frozen & (departure > 100 * variances + 25)].sum()
        narrow = group.var(axis=0).sum() <= _WIDEST**2 * variances.sum()
        if narrow and not far_and_frozen and not frozen.all():
            centres.append(centre)
            radii.append(radius)
    return point_forest(weighted_metric(metric.weights), np.array(centres), 1 / np.array(radii)) if centres else None
