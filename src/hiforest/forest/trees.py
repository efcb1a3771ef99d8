"""A grown forest, as flat arrays."""

from typing import NamedTuple

import numpy as np

from hiforest.forest.arrays import FloatRows, Floats, IntRows, Ints, check_arrays, require
from hiforest.forest.space import Metric
from hiforest.forest.tiles import GROVE

# The fields of a node. Its right child follows its left one. A leaf is its own left child, with an infinite threshold.
COLUMN, THRESHOLD, LEFT, LEAF = range(4)
# The fields of a split: the first leaf under it, the first under its right child, the first after it, and its test.
FIRST, MIDDLE, END, TEST = range(4)
# A test holds a COLUMN, and then the least key that goes right.


class Forest(NamedTuple):
    """Tree t owns the leaves `starts[t]:starts[t + 1]`, numbered left to right from 0.

    A row goes right where `coordinate >= threshold`. `nodes` states that for a walk from the root. `splits` and
    `tests` state the same for a sweep, on keys: `rint(coordinate * key_gain) - key_shift`, clipped to `key_bits`
    bits. With 32 bits, a key is the coordinate's own bits, rearranged to rise with it.
    """

    metric: Metric
    starts: Ints
    nodes: IntRows  # tree t's root is row 2 * starts[t]; THRESHOLD holds the bits of a float32
    splits: IntRows  # tree t's begin at row starts[t], parents first; its last row is unused
    tests: IntRows  # a batch's lie in the same rows as its splits, by column; TEST counts from the first
    batch: int  # trees whose tests are run together
    depth: int
    key_bits: int
    key_gain: Floats  # powers of two
    key_shift: Floats  # even numbers
    paths: Floats  # for each leaf, its path length
    centroids: FloatRows  # for each leaf; no columns in a plain isolation forest
    factors: Floats  # for each leaf, a factor on the distance to its centroid; or none

    @property
    def tree_count(self) -> int:
        return len(self.starts) - 1

    def check(self) -> None:
        check_arrays(self)
        sizes, leaves, width = np.diff(self.starts).astype(np.int64), len(self.paths), len(self.key_gain)
        require(
            len(sizes) > 0
            and self.starts.min() >= 0
            and self.starts[0] == 0
            and self.starts[-1] == leaves
            and sizes.min() > 0
            and self.nodes.shape == (2 * leaves, 4)
            and self.splits.shape == (leaves, 4)
            and self.tests.shape == (leaves, 2)
            and 0 < self.batch < 2**31
            and self.batch % GROVE == 0
            and self.centroids.shape in ((leaves, 0), (leaves, width))
            and len(self.factors) in (0, leaves)
            and self.key_shift.shape == (width,)
            and width == self.metric.width
            and self.key_bits in (8, 16, 32)
            and 0 <= self.depth < sizes.max(),
            "the forest's arrays do not fit together",
        )
        size_at_split, size_at_node = np.repeat(sizes, sizes), np.repeat(sizes, 2 * sizes)
        batch_sizes = np.add.reduceat(sizes, np.arange(0, len(sizes), self.batch))
        indexes = [
            (self.nodes[:, COLUMN], width),
            (self.nodes[:, LEFT], 2 * size_at_node - 1),
            (self.nodes[:, LEAF], size_at_node),
            (self.splits[:, :TEST], size_at_split[:, None] + 1),
            (self.splits[:, TEST], np.repeat(batch_sizes, batch_sizes)),
            (self.tests[:, COLUMN], width),
        ]
        require(
            all(((index >= 0) & (index < end)).all() for index, end in indexes),
            "a tree points outside the forest",
        )


def point_forest(metric: Metric, points: np.ndarray, factors: np.ndarray | None = None) -> Forest:
    """A tree of one leaf for each row of coordinates, so that measuring gives the distances to those points."""
    count = len(points)
    nodes = np.zeros((2 * count, 4), np.int32)
    nodes[:, THRESHOLD] = np.float32(np.inf).view(np.int32)
    return Forest(
        metric=metric,
        starts=np.arange(count + 1, dtype=np.int32),
        nodes=nodes,
        splits=np.zeros((count, 4), np.int32),
        tests=np.zeros((count, 2), np.int32),
        batch=GROVE,
        depth=0,
        key_bits=8,
        key_gain=np.ones(metric.width, np.float32),
        key_shift=np.zeros(metric.width, np.float32),
        paths=np.zeros(count, np.float32),
        centroids=np.ascontiguousarray(points, np.float32),
        factors=np.empty(0, np.float32) if factors is None else factors.astype(np.float32),
    )


def average_path(rows: np.ndarray | int) -> np.ndarray:
    """c(n): the mean depth of a row in a random tree grown to the end on n rows."""
    counts = np.arange(1, np.max(rows) + 1)
    harmonic_below = np.cumsum(1 / counts) - 1 / counts
    return (2 * harmonic_below - 2 * (counts - 1) / counts)[np.asarray(rows) - 1]
