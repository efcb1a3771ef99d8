"""The scoring kernel: for each row, the sums over the trees."""

from typing import NamedTuple

import numpy as np
from numba import types

from hiforest.forest.arrays import DoubleRows, FloatRows, IntRows
from hiforest.forest.compiling import kernel, step
from hiforest.forest.placing import PROJECTED_TOGETHER, Rows, as_rows, project_rows, read_rows, weigh_rows
from hiforest.forest.space import Metric, Scaling, weighted_metric
from hiforest.forest.summing import add_distances, add_paths
from hiforest.forest.sweeping import TABLE, pack_keys, run_tests, sweep, transpose_bits
from hiforest.forest.tiles import BLOCK, GROUP, GROVE, LEAF_STRIDE, LINE, PIECE
from hiforest.forest.trees import Forest, point_forest
from hiforest.forest.vectors import Pointer, at, lane_minimum, lane_sum, load, reinterpret, splat, store
from hiforest.forest.walking import walk

# What is measured of a row: the sum of its path lengths, the sum and the least of its distances to centroids,
# its most alarming scaled cell, and what a projection leaves over (0 without one).
PATH, DISTANCE, NEAREST, PEAK, RESIDUAL = range(5)
MEASURES = 5
_NO_LEAVES, _NO_COORDINATES = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)


def measure(features: np.ndarray, scaling: Scaling, forest: Forest) -> np.ndarray:
    """The measures x rows. Where a cell is missing, PEAK is NaN and the others mean nothing."""
    sums = np.empty((MEASURES, len(features)))
    _measure(as_rows(features), scaling, forest, sums, _NO_LEAVES, _NO_COORDINATES)
    return sums


def leaves_of(features: np.ndarray, scaling: Scaling, forest: Forest) -> np.ndarray:
    """Trees x rows: the leaves that the rows reach, numbered through the whole forest."""
    leaves, sums = np.empty((forest.tree_count, len(features)), np.int32), np.empty((MEASURES, len(features)))
    _measure(as_rows(features), scaling, forest._replace(centroids=_NO_COORDINATES), sums, leaves, _NO_COORDINATES)
    return leaves


def coordinates_of(features: np.ndarray, scaling: Scaling, metric: Metric | None = None) -> np.ndarray:
    """Without a metric, these are the scaled cells, NaN where missing."""
    metric = metric or weighted_metric(np.ones(len(scaling.centre)))
    coordinates, sums = np.empty((len(features), metric.width), np.float32), np.empty((MEASURES, len(features)))
    _measure(as_rows(features), scaling, point_forest(metric, coordinates[:0]), sums, _NO_LEAVES, coordinates)
    return coordinates


@step
def _smaller(a: int, b: int) -> int:
    return a if a < b else b


@kernel
def _measure(
    rows: Rows, scaling: Scaling, forest: Forest, sums: DoubleRows, all_leaves: IntRows, all_coordinates: FloatRows
) -> None:
    count, width, trees, starts = sums.shape[1], forest.key_gain.shape[0], forest.starts.shape[0] - 1, at(forest.starts, 0)
    features, projected = scaling.centre.shape[0], forest.metric.projection.shape[0] > 0
    held = _smaller(count, BLOCK)
    largest = batched = 0
    for tree in range(trees if forest.depth else 0):
        size, run = starts[tree + 1] - starts[tree], starts[_smaller(tree + forest.batch, trees)] - starts[tree]
        largest, batched = size if size > largest else largest, run if run > batched else batched
    bits = forest.key_bits
    while largest > 1 << bits:
        bits *= 2
    swept = starts[trees] * (8 + bits // 2) + 40 * bits * width < 3 * held * trees * forest.depth
    group = BLOCK // bits
    kept = not swept or forest.centroids.shape[1] > 0 or all_coordinates.shape[0] > 0
    
    c_size = ((held + GROUP + 2 * PROJECTED_TOGETHER) * width + LINE) & -LINE
    w_size = ((GROUP + PROJECTED_TOGETHER) * features + LINE) & -LINE if projected else 0
    k_size = width * bits * LINE if swept else 0
    o_size = batched * LINE if swept else 0
    m_size = (largest + 1) * LINE if swept else 0
    total = c_size + w_size + k_size + o_size + m_size + 8 * TABLE + 32 * LINE + GROVE * LEAF_STRIDE + 19 * BLOCK + LINE
    memory = malloc(4 * total)
    coordinates = aligned(memory)
    weighted = at(coordinates, c_size)
    peaks = at(weighted, w_size)
    lengths = at(peaks, BLOCK)
    paths = at(lengths, BLOCK)
    distances = at(paths, BLOCK)
    keys = reinterpret(at(distances, 16 * BLOCK), np.int32)
    outcomes = at(keys, k_size)
    masks = at(outcomes, o_size)
    tables = at(masks, m_size)
    planes = at(tables, 8 * TABLE)
    leaves = at(planes, 32 * LINE)
    centre, gain = at(scaling.centre, 0), at(scaling.gain, 0)
    for first in range(0, count, BLOCK):
        size = _smaller(BLOCK, count - first)
        for row in range(0, size, group):
            members, placed = _smaller(group, size - row), at(coordinates, row * width if kept else 0)
            cells = weighted if projected else placed
            if rows.singles.shape[0]:
                read_rows(rows.singles, first + row, members, centre, gain, cells, features)
            else:
                read_rows(rows.doubles, first + row, members, centre, gain, cells, features)
            weigh_rows(cells, members, scaling.bends, forest.metric, at(peaks, row), lengths)
            if projected:
                project_rows(cells, members, lengths, forest.metric.projection, placed)
            for i in range(members):
                at(sums, RESIDUAL * count + first + row)[i] = placed[(i + 1) * width - 1] if projected else 0
            if swept:
                pack_keys(placed, width, at(forest.key_gain, 0), at(forest.key_shift, 0), forest.key_bits, bits, at(keys, row // group * LINE))
        for column in range(width if swept else 0):
            transpose_bits(at(keys, column * bits * LINE), bits)
        for row in range(0, size, PIECE):
            store(paths, row, splat(0, np.float32, PIECE))
        for row in range(size):
            store(distances, 2 * GROVE * row, splat(0, np.float32, GROVE))
            store(distances, 2 * GROVE * row + GROVE, splat(np.inf, np.float32, GROVE))
        for grove in range(0, trees, GROVE):
            members = _smaller(GROVE, trees - grove)
            if swept and grove % forest.batch == 0:
                run = starts[_smaller(grove + forest.batch, trees)] - starts[grove]
                run_tests(at(forest.tests, 2 * starts[grove]), run, keys, bits, forest.key_bits // 4, tables, outcomes)
            for lane in range(GROVE):
                tree, reached = grove + _smaller(lane, members - 1), at(leaves, lane * LEAF_STRIDE)
                if swept and lane < members:
                    sweep(forest.splits, starts[tree], starts[tree + 1] - starts[tree], outcomes, bits, masks, planes, reached)
                else:
                    for row in range(0, size, LINE):
                        store(reached, row, splat(starts[tree], np.int32, LINE))
            if not swept:
                walk(forest.nodes, at(starts, grove), members, forest.depth, coordinates, width, size, leaves)
            add_paths(forest.paths, leaves, members, size, paths)
            if forest.centroids.shape[1]:
                add_distances(forest.centroids, forest.factors, leaves, members, coordinates, size, distances)
            for lane in range(members if all_leaves.shape[0] else 0):
                for row in range(size):
                    at(all_leaves, (grove + lane) * count + first)[row] = leaves[lane * LEAF_STRIDE + row]
        for row in range(size):
            own = at(sums, first + row)
            own[PATH * count], own[PEAK * count] = paths[row], peaks[row]
            own[DISTANCE * count] = lane_sum(load(distances, 2 * GROVE * row, GROVE))
            own[NEAREST * count] = lane_minimum(load(distances, 2 * GROVE * row + GROVE, GROVE))
        for place in range(0, size * width if all_coordinates.shape[0] else 0, PIECE):
            store(all_coordinates, first * width + place, load(coordinates, place, PIECE))
    free(memory)


malloc = types.ExternalFunction("malloc", types.intp(types.intp))
free = types.ExternalFunction("free", types.void(types.intp))
from numba.extending import intrinsic
@intrinsic
def aligned(_, address):
    def emit(context, builder, signature, values):
        a = builder.and_(builder.add(values[0], values[0].type(63)), values[0].type(-64))
        return builder.inttoptr(a, context.get_value_type(signature.return_type))
    return types.CPointer(types.float32)(address), emit
