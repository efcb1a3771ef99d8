"""Find the small real clusters among the rows that score high, and cover them with balls.

A real cluster has enough rows, and varies in the columns that set it apart. Besides, it is either a separate group not
much wider than the data, or about as densely packed as ordinary rows are. Junk and scatter fail one of these.
"""

from typing import NamedTuple

import numpy as np

from hiforest.forest.space import Metric, weighted_metric
from hiforest.forest.trees import Forest, point_forest

_STUDIED_ROWS = 6000
_SEEDS, _ORDINARY_SEEDS = 32, 9
_SMALL_SHARE, _SMALL_ROWS, _LEAST_SHARE, _FEWEST_ROWS = 0.025, 500, 0.005, 11
_LARGEST_SHARE = 0.3
_HIGH_QUANTILE = 0.9
_PURITY, _PACKED_PURITY = 0.6, 0.92
_WIDEST, _LOOSEST = 3.9, 2.7
_GROWING_REACH, _REACH = 3.0, 4.5  # interquartile ranges past the median distance from the centre


class _Sample(NamedTuple):
    points: np.ndarray
    squares: np.ndarray
    flagged: np.ndarray
    high: np.ndarray  # the flagged rows, and those nearest to being flagged
    size: int  # of the smallest cluster

    def distances_from(self, members: np.ndarray) -> np.ndarray:
        centre = self.points[members].mean(axis=0)
        return np.sqrt(np.maximum(self.squares - 2 * (self.points @ centre) + centre @ centre, 0))

    def around(self, members: np.ndarray) -> np.ndarray:
        return np.argpartition(self.distances_from(members), self.size - 1)[: self.size]

    def variance(self, members: np.ndarray) -> float:
        return float(self.points[members].var(axis=0).sum())


def as_points(scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted rows, near enough for their squares to keep the others' digits."""
    return np.clip(scaled, -1e6, 1e6).astype(np.float64) * weights


def smallest_cluster(sampled: int, rows: int) -> int:
    """In rows of a sample from a table of `rows` rows."""
    return max(round(min(_SMALL_SHARE, max(_SMALL_ROWS / rows, _LEAST_SHARE)) * sampled), _FEWEST_ROWS)


def far_from(ordinary: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which cells are far enough out to be a sentinel value, if they repeat."""
    return (cells - ordinary.mean(axis=0)) ** 2 > 100 * ordinary.var(axis=0) + (8 * weights) ** 2


def find_clusters(scaled: np.ndarray, scores: np.ndarray, threshold: float, metric: Metric, rows: int) -> Forest | None:
    """`scaled` is a shuffled sample of a table of `rows` rows."""
    scores = scores[:_STUDIED_ROWS]
    size = smallest_cluster(len(scores), rows)
    flagged = scores > threshold
    if not size / 5 <= np.count_nonzero(flagged) < len(scores) or 4 * size > len(scores):
        return None
    points = as_points(scaled[:_STUDIED_ROWS], metric.weights)
    high = flagged | (scores > np.quantile(scores[~flagged], _HIGH_QUANTILE))
    sample = _Sample(points, np.einsum("ij,ij->i", points, points), flagged, high, size)
    ordinary = np.flatnonzero(~high)
    variance = sample.variance(np.flatnonzero(~flagged))
    local_variance = np.median([sample.variance(sample.around(seed)) for seed in ordinary[:_ORDINARY_SEEDS, None]])

    centres, radii, untried = [], [], flagged.copy()
    misses_left = 4 + 4 * int(np.count_nonzero(flagged)) // size  # enough to hit a cluster among the other flagged rows
    for _ in range(_SEEDS):
        if not untried.any() or not misses_left:
            break
        seed = np.flatnonzero(untried)[:1]
        near = sample.around(seed)
        members = _separate_group(sample, seed, flagged)
        if len(members) < size and high[near].mean() > 1 - _PURITY:  # the trees may know a part of it
            members = _separate_group(sample, seed, high)
        if not len(members) or sample.variance(members) > _WIDEST**2 * variance:
            packed = high[near].mean() > _PACKED_PURITY and sample.variance(near) <= _LOOSEST**2 * local_variance
            members = near if packed else near[:0]
        untried[seed] = False
        if (
            len(members)
            and (radius := _radius(sample, members))
            and _varies(points[members], points[ordinary], metric.weights)
        ):
            centres.append(points[members].mean(axis=0))
            radii.append(radius)
            untried[sample.distances_from(members) < 0.8 * radius] = False
        else:
            untried[near] = False
            misses_left -= 1
    return point_forest(weighted_metric(metric.weights), np.array(centres), 1 / np.array(radii)) if centres else None


def _separate_group(sample: _Sample, seed: np.ndarray, joinable: np.ndarray) -> np.ndarray:
    """The joinable rows around a peak of their density, if they end there and have no ordinary rows at their heart."""
    candidates = np.flatnonzero(joinable)
    among = sample._replace(points=sample.points[candidates], squares=sample.squares[candidates])
    among = among._replace(size=min(3 * sample.size // 4, len(candidates)))
    members = among.around(among.around(np.searchsorted(candidates, seed)))
    for _ in range(12):
        distances = among.distances_from(members)
        reach = _reach(distances[members], _GROWING_REACH)
        members, before = np.flatnonzero(distances <= reach), members
        if np.array_equal(members, before):
            break
    members = candidates[members]
    distances = sample.distances_from(members)
    heart = distances <= np.quantile(distances[members], 0.85)
    members = np.union1d(members, np.flatnonzero(heart & sample.high))
    pure = sample.high[heart].mean() >= _PURITY
    ends = np.count_nonzero(sample.flagged & (distances > reach) & (distances < 1.6 * reach)) <= len(members) / 6
    return members if pure and ends and len(members) <= _LARGEST_SHARE * len(distances) else seed[:0]


def _radius(sample: _Sample, members: np.ndarray) -> float:
    """Of a ball that stops short of the ordinary rows; 0 if that holds too few."""
    distances = sample.distances_from(members)
    others = np.sort(np.delete(distances, members))
    radius = min(_reach(distances[members], _REACH), float(others[min(2 * len(members), len(others) - 1)]))
    inside = np.count_nonzero(distances[members] <= min(radius, _reach(distances[members], _GROWING_REACH)))
    return radius if inside >= 0.9 * sample.size else 0.0


def _reach(distances: np.ndarray, ranges: float) -> float:
    low, middle, high = np.sort(distances)[[len(distances) // 4, len(distances) // 2, 3 * len(distances) // 4]]
    return float(middle + ranges * min(high - low, 2.8 * (middle - low)))  # strays may hold the upper quartile


def _varies(group: np.ndarray, ordinary: np.ndarray, weights: np.ndarray) -> bool:
    """A far block with no spread is a sentinel value."""
    centre = np.median(group, axis=0)
    frozen = (group == centre).mean(axis=0) > 0.7
    return not (frozen.all() or (frozen.any() and (frozen & far_from(ordinary, centre, weights)).any()))
