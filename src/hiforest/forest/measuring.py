"""The scoring kernel: for each row, the sums over the trees."""

import numpy as np

from hiforest.forest.arrays import DoubleRows, FloatRows, Floats, IntRows
from hiforest.forest.compiling import kernel
from hiforest.forest.placing import Rows, as_rows, bend_rows, project_rows, read_rows, weigh_rows
from hiforest.forest.room import SCRATCH, lay_out
from hiforest.forest.space import Metric, Scaling, weighted_metric
from hiforest.forest.summing import add_grove, clear_sums, folded_sums
from hiforest.forest.sweeping import pack_keys, run_tests, sweep, sweep_sizes, transpose_bits
from hiforest.forest.tiles import BLOCK, GROUP, GROVE, LEAF_STRIDE, LINE, NARROW, PIECE, smaller
from hiforest.forest.trees import Forest, point_forest
from hiforest.forest.vectors import at, load, splat, store
from hiforest.forest.walking import walk

# What is measured of a row: the sum of its path lengths, the sum and the least of its distances to centroids,
# its most alarming scaled cell, and what a projection leaves over (0 without one).
PATH, DISTANCE, NEAREST, PEAK, RESIDUAL = range(5)
MEASURES = 5
_NO_LEAVES, _NO_COORDINATES = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)


def measure(features: np.ndarray, scaling: Scaling, forest: Forest) -> np.ndarray:
    """The measures x rows. Where a cell is missing, PEAK is NaN and the others mean nothing."""
    return _run(features, scaling, forest, _NO_LEAVES, _NO_COORDINATES)


def leaves_of(features: np.ndarray, scaling: Scaling, forest: Forest) -> np.ndarray:
    """Trees x rows: the leaves that the rows reach, numbered through the whole forest."""
    leaves = np.empty((forest.tree_count, len(features)), np.int32)
    _run(features, scaling, forest._replace(centroids=_NO_COORDINATES), leaves, _NO_COORDINATES)
    return leaves


def coordinates_of(features: np.ndarray, scaling: Scaling, metric: Metric | None = None) -> np.ndarray:
    """Without a metric, these are the scaled cells, NaN where missing."""
    metric = metric or weighted_metric(np.ones(len(scaling.centre)))
    coordinates = np.empty((len(features), metric.width), np.float32)
    _run(features, scaling, point_forest(metric, coordinates[:0]), _NO_LEAVES, coordinates)
    return coordinates


def _run(features: np.ndarray, scaling: Scaling, forest: Forest, leaves: IntRows, coordinates: FloatRows) -> np.ndarray:
    sums, words = np.empty((MEASURES, len(features))), SCRATCH.words
    while needed := _measure(as_rows(features), scaling, forest, sums, leaves, coordinates, words):
        words = SCRATCH.enlarged(needed)
    return sums


@kernel
def _measure(
    rows: Rows,
    scaling: Scaling,
    forest: Forest,
    sums: DoubleRows,
    leaves: IntRows,
    coordinates: FloatRows,
    words: Floats,
) -> int:
    """Fill `sums`, and `leaves` and `coordinates` unless empty. If `words` is too small, only say how many it takes."""
    count, width, trees = sums.shape[1], forest.key_gain.shape[0], forest.starts.shape[0] - 1
    starts, nodes, splits, paths = at(forest.starts, 0), at(forest.nodes, 0), at(forest.splits, 0), at(forest.paths, 0)
    held, key_bits, projection = smaller(count, BLOCK), forest.key_bits, forest.metric.projection
    narrow = rows.singles.shape[1] + rows.doubles.shape[1] <= NARROW and not projection.shape[0]
    # The cycles that routing a block takes each way.
    swept = starts[trees] * (10 + key_bits // 2) + 40 * key_bits * width < 5 * held * trees * forest.depth
    leaf_bits, in_tree, in_batch = sweep_sizes(starts, trees * swept, forest.batch)
    kept = (forest.centroids.shape[1] + coordinates.shape[0] > 0) | (not swept)  # or groups overwrite each other
    placed_lines, cell_lines = (held * kept + GROUP) * width // LINE + 1, GROUP * projection.shape[0] // LINE
    room, needed = lay_out(at(words, 0), placed_lines, cell_lines, width * key_bits * swept, in_batch, in_tree + 1)
    if words.shape[0] < needed:
        return needed

    for first in range(0, count, BLOCK):
        size, group = smaller(BLOCK, count - first), BLOCK // key_bits
        for row in range(0, size, group):
            members, placed = smaller(group, size - row), at(room.coordinates, row * width * kept)
            cells = room.cells if projection.shape[0] else placed
            peaks, lengths = at(room.peaks, row), at(room.lengths, row)
            if rows.singles.shape[0]:
                read_rows(rows.singles, first + row, members, scaling, cells)
            else:
                read_rows(rows.doubles, first + row, members, scaling, cells)
            bend_rows(cells, members, scaling.bends)
            weigh_rows(cells, members, forest.metric, peaks, lengths)
            if projection.shape[0]:
                project_rows(cells, members, lengths, projection, placed)
            if swept:
                lines = at(room.keys, row // group * LINE)
                pack_keys(placed, width, at(forest.key_gain, 0), at(forest.key_shift, 0), key_bits, lines)
        for column in range(width * swept):
            transpose_bits(at(room.keys, column * key_bits * LINE), key_bits)

        clear_sums(room, size)
        for grove in range(0, trees, GROVE):
            members = smaller(GROVE, trees - grove)
            if swept and grove % forest.batch == 0:
                start, end = starts[grove], starts[smaller(grove + forest.batch, trees)]
                run_tests(at(forest.tests, 2 * start), end - start, key_bits, room)
            for lane in range(GROVE):
                tree, reached = grove + smaller(lane, members - 1), at(room.leaves, lane * LEAF_STRIDE)
                if swept and lane < members:
                    sweep(splits, starts[tree], starts[tree + 1] - starts[tree], leaf_bits, key_bits, room, reached)
                else:  # every lane must name a leaf
                    for row in range(0, size, LINE):
                        store(reached, row, splat(starts[tree], np.int32, LINE))
            if forest.depth and not swept:
                walk(nodes, at(starts, grove), members, forest.depth, room.coordinates, width, size, room.leaves)
            add_grove(paths, forest.centroids, forest.factors, narrow, members, size, room)
            for lane in range(members if leaves.shape[0] else 0):
                for row in range(size):
                    at(leaves, (grove + lane) * count + first)[row] = room.leaves[lane * LEAF_STRIDE + row]

        for row in range(size):
            own = at(sums, first + row)
            own[PATH * count], own[DISTANCE * count], own[NEAREST * count] = folded_sums(room, row)
            own[PEAK * count] = room.peaks[row]
            own[RESIDUAL * count] = room.lengths[row] if projection.shape[0] else 0
        for place in range(0, size * width if coordinates.shape[0] else 0, PIECE):
            store(coordinates, first * width + place, load(room.coordinates, place, PIECE))
    return 0
