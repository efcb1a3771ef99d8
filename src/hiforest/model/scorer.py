"""What scoring needs, and the formulas that turn sums over trees into scores.

The formulas use only operators and NumPy functions, so that every back end can run them on its own arrays.
"""

import math
from functools import reduce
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
RESEMBLING = 0.5  # above this closeness, a known anomaly is nearer than the ordinary rows
_UNDAMPED = 0.65
_MATCH = 0.75  # closeness counts from here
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


class Terms(NamedTuple):
    """What speaks for a row being an anomaly."""

    oddness: Any  # the logarithm of the unlabelled score
    isolation: Any
    contrast: Any
    match: Any

    def weighed(self, rule: tuple[float, ...]) -> Any:
        return sum((term * weight for term, weight in zip(self, rule[:-1], strict=True) if weight), rule[-1])


class NearAnomalies(NamedTuple):
    """Likeness to known anomalies, with columns weighted by how those stand out."""

    anomalies: Forest
    centre: Forest  # of the ordinary rows
    contrast: Forest  # anomalies and ordinary rows, whose distances times their factors sum to a discriminant
    radius: float  # added to the distance from the centre, since ordinary rows are not at it
    rules: tuple[tuple[float, ...], ...]  # weights of the Terms and of 1; any sum above 0 makes an outlier
    threshold: float
    descent: float  # how fast, in logarithms, the score falls with a sum below 0
    damping: float  # the share that counts of an unlabelled score's part past the threshold

    def closeness(self, measure: Measure) -> Any:
        """1 at a known anomaly, and a half where the ordinary rows are as near as any."""
        off_centre = measure(self.centre)[NEAREST]
        ordinary = np.sqrt(off_centre * off_centre + self.radius**2)
        return ordinary / (ordinary + measure(self.anomalies)[NEAREST])

    def supervised(self, parts: Parts, measure: Measure) -> Any:
        return self.closeness(measure)

    def damped_and_terms(self, scores: Any, isolation: Any, measure: Measure) -> tuple[Any, Terms]:
        """An outlier stays one, but unless it resembles a known anomaly it gives way to those that do."""
        closeness = self.closeness(measure)
        resemblance = minimum(maximum((closeness - RESEMBLING) / (_UNDAMPED - RESEMBLING), 0.0), 1.0)
        share = resemblance * (1 - self.damping) + self.damping
        damped = minimum(scores, (scores - self.threshold) * share + self.threshold)
        # Far out, the discriminant is a difference of huge sums, and the score needs no help.
        contrast = where(damped < _FAR * self.threshold, measure(self.contrast)[DISTANCE], 0.0)
        match = maximum(np.log((1.02 - _MATCH) / (1.02 - closeness)), 0.0)
        return damped, Terms(np.log(maximum(damped, _TINY)), isolation, contrast, match)

    def applied(self, scores: Any, parts: Parts, measure: Measure) -> Any:
        damped, terms = self.damped_and_terms(scores, parts.isolation, measure)
        excess = reduce(maximum, map(terms.weighed, self.rules))
        raised = where(excess > 0, excess * _GAIN + 1, np.exp(minimum(excess, 0.0) * self.descent))
        return maximum(damped, raised * self.threshold)

    def check(self) -> None:
        require(
            self.rules
            and all(len(rule) == len(Terms._fields) + 1 and any(rule[:-1]) for rule in self.rules)
            and np.isfinite([*np.ravel(self.rules), self.radius, self.threshold, self.descent]).all()
            and 0 < self.damping <= 1,
            "the rules for known anomalies do not fit together",
        )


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
        require(
            all(len(forest.metric.weights) == len(self.ground.scaling.centre) for forest in forests if forest)
            and np.isfinite(numbers).all(),
            "the parts of the score do not fit together",
        )
