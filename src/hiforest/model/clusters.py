"""Find the small real clusters among the rows that score high.

Such a cluster is a group of enough rows around a centre of their own, that is not much wider than the data, and that
varies in the columns that set it apart. Junk fails one of these.
"""

from typing import NamedTuple

import numpy as np

from hiforest.forest.space import Metric, weighted_metric
from hiforest.forest.trees import Forest, point_forest

_STUDIED_ROWS = 6000
_SEEDS = 24
_SMALL_SHARE, _SMALL_ROWS, _LEAST_SHARE, _FEWEST_ROWS = 0.025, 500, 0.005, 11
_LARGEST_SHARE = 0.3
_HIGH_QUANTILE = 0.9
_PURITY = 0.6
_WIDEST = 3.7
_GROWING_REACH, _REACH = 3.0, 4.5  # interquartile ranges past the median distance from the centre


class _Sample(NamedTuple):
    points: np.ndarray
    squares: np.ndarray
    high: np.ndarray  # the flagged rows, and those nearest to being flagged

    def distances_from(self, members: np.ndarray) -> np.ndarray:
        centre = self.points[members].mean(axis=0)
        return np.sqrt(np.maximum(self.squares - 2 * (self.points @ centre) + centre @ centre, 0))


def find_clusters(scaled: np.ndarray, scores: np.ndarray, threshold: float, metric: Metric, rows: int) -> Forest | None:
    """`scaled` is a shuffled sample of a table of `rows` rows."""
    scores = scores[:_STUDIED_ROWS]
    size = max(round(min(_SMALL_SHARE, max(_SMALL_ROWS / rows, _LEAST_SHARE)) * len(scores)), _FEWEST_ROWS)
    flagged = scores > threshold
    if not size / 12 <= np.count_nonzero(flagged) < len(scores) or 4 * size > len(scores):
        return None
    points = np.clip(scaled[:_STUDIED_ROWS], -1e6, 1e6).astype(np.float64) * metric.weights
    high = flagged | (scores > np.quantile(scores[~flagged], _HIGH_QUANTILE))
    sample, ordinary = _Sample(points, np.einsum("ij,ij->i", points, points), high), points[~high]
    middle, variances = ordinary.mean(axis=0), ordinary.var(axis=0)
    centres, radii, untried = [], [], flagged.copy()
    for _ in range(_SEEDS):
        if not untried.any():
            break
        seed = int(np.argmax(untried))
        members = _group_near(sample, seed, size)
        untried[seed] = untried[members] = False
        if size <= len(members) <= _LARGEST_SHARE * len(points) and _is_real(points[members], middle, variances):
            distances = sample.distances_from(members)
            centres.append(points[members].mean(axis=0))
            radii.append(max(_reach(distances[members], _REACH), 1e-6))
            untried[distances <= radii[-1]] = False
    if not centres:
        return None
    return point_forest(weighted_metric(metric.weights), np.array(centres), 1 / np.array(radii))


def _group_near(sample: _Sample, seed: int, size: int) -> np.ndarray:
    """Climb to a peak of density, then take in the high rows around it. Empty if the peak is among ordinary rows."""
    members = np.array([seed])
    for _ in range(3):
        members = np.argpartition(sample.distances_from(members), size - 1)[:size]
    if sample.high[members].mean() < _PURITY:
        return members[:0]
    joinable = sample.high.copy()
    # The centre of the nearer half, since the farthest members may be strays.
    distances = sample.distances_from(members[np.argsort(sample.distances_from(members)[members])[: size // 2 + 1]])
    members = members[distances[members] <= _reach(distances[members], _GROWING_REACH)]
    joinable[members] = True
    for _ in range(12):
        distances = sample.distances_from(members)
        grown = np.flatnonzero(joinable & (distances <= _reach(distances[members], _GROWING_REACH)))
        if np.array_equal(grown, members):
            break
        members = grown
    inner = distances <= np.quantile(distances[members], 0.85)
    return members if joinable[inner].mean() >= _PURITY else members[:0]


def _reach(distances: np.ndarray, ranges: float) -> float:
    low, middle, high = np.sort(distances)[[len(distances) // 4, len(distances) // 2, 3 * len(distances) // 4]]
    return float(middle + ranges * min(high - low, 2.8 * (middle - low)))  # strays may hold the upper quartile


def _is_real(group: np.ndarray, middle: np.ndarray, variances: np.ndarray) -> bool:
    frozen = (group == np.median(group, axis=0)).mean(axis=0) > 0.9
    far = (group.mean(axis=0) - middle) ** 2 > 100 * variances + 25
    narrow = group.var(axis=0).sum() <= _WIDEST**2 * variances.sum()
    return bool(narrow and not (frozen & far).any() and not frozen.all())
