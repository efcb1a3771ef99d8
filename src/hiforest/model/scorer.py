"""What scoring needs, and the formulas that turn sums over trees into scores.

The formulas use only operators and NumPy functions, so that every back end can run them on its own arrays.
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from hiforest.forest.arrays import FloatRows, check_arrays, require
from hiforest.forest.measuring import DISTANCE, NEAREST, PATH, PEAK, RESIDUAL
from hiforest.forest.space import LIMIT, Scaling
from hiforest.forest.trees import Forest
from hiforest.model.elementwise import exp, maximum, minimum, where

CLUSTER_CEILING = 0.8  # a row at the centre of a small cluster scores at most this share of the threshold
_TINY = 1e-30
_ALARM_SLOPE = 0.1  # an alarm settles the verdict, and leaves the ranking mostly to the distance
_FAR = 30  # thresholds
_MATCH = 0.75  # closeness counts from here
_COPY = 1.8  # a match this good is an outlier, whatever else holds
_GAIN = 3.0


class Measure(Protocol):
    """A back end: for a forest, the float64 PATH, DISTANCE, NEAREST, PEAK and RESIDUAL of the rows being scored.

    It may skip the rows outside `needed`, and give them 1.
    """

    def __call__(self, forest: Forest, needed: Any = None) -> Any: ...


class Parts(NamedTuple):
    isolation: Any
    centroid: Any
    peak: Any
    residual: Any


class Ground(NamedTuple):
    """The trees, and what brings a row to them."""

    scaling: Scaling
    donors: FloatRows
    forest: Forest
    path_unit: float  # c(rows of a tree)
    nearest_share: float  # the weight of the nearest centroid, against the mean over the trees

    def parts(self, sums: Any) -> Parts:
        trees = self.forest.tree_count
        # A cell as good as infinite is cut off before the first split.
        isolation = where(sums[PEAK] < LIMIT, exp(sums[PATH] * (-math.log(2) / trees / self.path_unit)), 1.0)
        centroid = sums[DISTANCE] * ((1 - self.nearest_share) / trees)
        if self.nearest_share:
            centroid = centroid + sums[NEAREST] * self.nearest_share
        return Parts(isolation, centroid, sums[PEAK], sums[RESIDUAL])

    def check(self) -> None:
        check_arrays(self)
        width = len(self.scaling.centre)
        require(
            len(self.forest.metric.weights) == self.donors.shape[1] == width
            and len(self.donors)
            and self.path_unit > 0,
            "the forest does not match the columns",
        )


class Blend(NamedTuple):
    isolation: float
    centroid: float
    offset: float

    def of(self, parts: Parts) -> Any:
        return parts.isolation * self.isolation + parts.centroid * self.centroid + self.offset


class LeafAnomalies(NamedTuple):
    """The published supervised score."""

    forest: Forest  # the same trees; a leaf that holds known anomalies has their centroid, and a path and factor of 1
    weight: float

    def supervised(self, parts: Parts, measure: Measure) -> Any:
        sums = measure(self.forest)
        ratio = parts.centroid * sums[PATH] / maximum(sums[DISTANCE], _TINY)
        return where(sums[DISTANCE] > 0, ratio, 0.0)

    def applied(self, scores: Any, parts: Parts, measure: Measure) -> Any:
        return scores + self.supervised(parts, measure) * self.weight


class NearAnomalies(NamedTuple):
    """Likeness to known anomalies, with columns weighted by how those stand out."""

    anomalies: Forest
    centre: Forest  # of the ordinary rows
    contrast: Forest  # anomalies and ordinary rows, whose distances times their factors sum to a discriminant
    radius: float  # added to the distance from the centre, since ordinary rows are not at it
    weights: tuple[float, ...]  # of the three terms and of 1: the sum is -1 for a typical row, and 0 at the threshold
    threshold: float
    descent: float  # how far below the threshold, in logarithms, a typical row is raised to

    def closeness(self, measure: Measure) -> Any:
        """1 at a known anomaly, and a half where the ordinary rows are as near as any."""
        off_centre = measure(self.centre)[NEAREST]
        ordinary = np.sqrt(off_centre * off_centre + self.radius**2)
        return ordinary / (ordinary + measure(self.anomalies)[NEAREST])

    def supervised(self, parts: Parts, measure: Measure) -> Any:
        return self.closeness(measure)

    def terms(self, scores: Any, measure: Measure) -> tuple[Any, Any, Any]:
        # Far out, the discriminant is a difference of huge sums, and the score needs no help.
        contrast = where(scores < _FAR * self.threshold, measure(self.contrast)[DISTANCE], 0.0)
        match = maximum(np.log((1.02 - _MATCH) / (1.02 - self.closeness(measure))), 0.0)
        return np.log(maximum(scores, _TINY)), contrast, match

    def applied(self, scores: Any, parts: Parts, measure: Measure) -> Any:
        """Labels only raise a score, so what was an outlier without them stays one."""
        oddness, contrast, match = self.terms(scores, measure)
        excess = oddness * self.weights[0] + contrast * self.weights[1] + match * self.weights[2] + self.weights[3]
        if self.weights[2]:
            excess = maximum(excess, match - _COPY)
        raised = where(excess > 0, excess * _GAIN + 1, np.exp(minimum(excess, 0.0) * self.descent))
        return maximum(scores, raised * self.threshold)


class Scorer(NamedTuple):
    ground: Ground
    blend: Blend
    fence: float  # the automatic threshold
    # A peak or a residual that passes 1 / its gain makes an outlier by itself. 0 turns the rule off.
    peak_gain: float = 0.0
    residual_gain: float = 0.0
    clusters: Forest | None = None  # small real clusters: their centres, with 1 / radius as the factor
    normals: Forest | None = None  # rows confirmed to be normal
    leaf_anomalies: LeafAnomalies | None = None
    near_anomalies: NearAnomalies | None = None

    @property
    def labels(self) -> LeafAnomalies | NearAnomalies | None:
        return self.leaf_anomalies or self.near_anomalies

    def score(self, measure: Measure) -> Any:
        return self.score_parts(self.ground.parts(measure(self.ground.forest)), measure)

    def supervised(self, parts: Parts, measure: Measure) -> Any:
        """0 for every row, without known anomalies."""
        return self.labels.supervised(parts, measure) if self.labels else parts.isolation * 0

    def alarm(self, measured: Any, gain: float) -> Any:
        return where(
            measured > 1 / gain, measured * (_ALARM_SLOPE * gain * self.fence) + (1 - _ALARM_SLOPE) * self.fence, 0.0
        )

    def score_parts(self, parts: Parts, measure: Measure) -> Any:
        scores = self.blend.of(parts)
        if self.peak_gain:
            scores = maximum(scores, self.alarm(parts.peak, self.peak_gain))
        if self.residual_gain:
            scores = maximum(scores, self.alarm(parts.residual, self.residual_gain))
        if self.clusters:
            reach = measure(self.clusters, scores > CLUSTER_CEILING * self.fence)[NEAREST]
            ceiling = (reach * (1 - CLUSTER_CEILING) + CLUSTER_CEILING) * self.fence
            scores = where(reach < 1, minimum(scores, ceiling), scores)
        if self.labels:
            scores = self.labels.applied(scores, parts, measure)
        if self.normals:
            # A confirmed row counts as one more centroid, for the rows that are nearer to it than to their own.
            nearness = minimum(measure(self.normals)[NEAREST] / maximum(parts.centroid, _TINY), 1.0)
            floor = minimum(scores, self.blend.offset + (self.fence - self.blend.offset) / 2)
            scores = where(nearness < 1, floor + (scores - floor) * nearness * nearness, scores)
        return scores

    def check(self) -> None:
        near, leaf = self.near_anomalies, self.leaf_anomalies
        forests = [self.clusters, self.normals, leaf and leaf.forest, *(near[:3] if near else ())]
        numbers = [*self.blend, self.fence, self.peak_gain, self.residual_gain]
        numbers += [*near.weights, near.radius, near.threshold, near.descent] if near else []
        require(
            all(len(forest.metric.weights) == len(self.ground.scaling.centre) for forest in forests if forest)
            and (near is None or len(near.weights) == 4)
            and np.isfinite(numbers).all(),
            "the parts of the score do not fit together",
        )
