"""The scoring kernel: for each row, the sums over the trees."""

import numpy as np

from hiforest.forest.arrays import FloatRows, Floats, IntRows, Ints
from hiforest.forest.compiling import kernel, step
from hiforest.forest.placing import Rows, as_rows, project_group, scale_group
from hiforest.forest.routing import sweep, walk, write_keys
from hiforest.forest.space import Metric, Scaling, weighted_metric
from hiforest.forest.tiles import BLOCK, GROUP, PIECE, TILE, aligned_floats, at, row_sums
from hiforest.forest.trees import MOST_SWEPT_LEAVES, Forest, point_forest
from hiforest.forest.vectors import gather, load, multiply_add, splat, store

# What is measured of a row: the sum of its path lengths, the sum and the least of its distances to centroids,
# its most alarming scaled cell, and what a projection leaves over (0 without one).
PATH, DISTANCE, NEAREST, PEAK, RESIDUAL = range(5)
MEASURES = 5
_FEWEST_SWEPT_ROWS = 8
_NO_LEAVES, _NO_COORDINATES = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)


def measure(features: np.ndarray, scaling: Scaling, forest: Forest) -> np.ndarray:
    """The measures x rows. Where a cell is missing, PEAK is NaN and the others mean nothing."""
    sums = np.empty((MEASURES, len(features)), np.float32)
    _measure(as_rows(features), scaling, forest, sums, _NO_LEAVES, _NO_COORDINATES)
    return sums


def leaves_of(features: np.ndarray, scaling: Scaling, forest: Forest) -> np.ndarray:
    """Trees x rows: the leaves that the rows reach, numbered through the whole forest."""
    leaves, sums = (
        np.empty((forest.tree_count, len(features)), np.int32),
        np.empty((MEASURES, len(features)), np.float32),
    )
    routes = forest._replace(centroids=_NO_COORDINATES)
    _measure(as_rows(features), scaling, routes, sums, leaves, _NO_COORDINATES)
    return leaves


def coordinates_of(features: np.ndarray, scaling: Scaling, metric: Metric | None = None) -> np.ndarray:
    """Without a metric, these are the scaled cells, NaN where missing."""
    metric = metric or weighted_metric(np.ones(len(scaling.centre)))
    coordinates, sums = (
        np.empty((len(features), metric.width), np.float32),
        np.empty((MEASURES, len(features)), np.float32),
    )
    _measure(as_rows(features), scaling, point_forest(metric, coordinates[:0]), sums, _NO_LEAVES, coordinates)
    return coordinates


@step
def _add_tree(forest: Forest, tree: int, tiles: Floats, rows: int, leaves: Ints, sums: Floats) -> None:
    start, width = forest.starts[tree], forest.centroids.shape[1]
    for row in range(0, rows, GROUP):
        paths = gather(forest.paths, start, leaves, row, GROUP, 1)
        store(sums, PATH * BLOCK + row, load(sums, PATH * BLOCK + row, GROUP) + paths)
    if width == 0:
        return
    for row in range(BLOCK if rows > GROUP else GROUP):
        leaves[BLOCK + row] = leaves[row] * width
    for row in range(0, rows, GROUP):
        squares = splat(np.float32(0), TILE)
        for column in range(0, width, PIECE):
            centroids = gather(forest.centroids, start * width + column, leaves, BLOCK + row, GROUP, PIECE)
            gaps = load(tiles, row * width + column * GROUP, TILE) - centroids
            squares = multiply_add(gaps, gaps, squares)
        distances = np.sqrt(row_sums(squares))
        if len(forest.factors):
            distances = distances * gather(forest.factors, start, leaves, row, GROUP, 1)
        store(sums, DISTANCE * BLOCK + row, load(sums, DISTANCE * BLOCK + row, GROUP) + distances)
        store(sums, NEAREST * BLOCK + row, np.minimum(load(sums, NEAREST * BLOCK + row, GROUP), distances))


@kernel
def _measure(
    rows: Rows,
    scaling: Scaling,
    forest: Forest,
    all_sums: FloatRows,
    all_leaves: IntRows,
    coordinates: FloatRows,
) -> None:
    count, width, projection = all_sums.shape[1], len(forest.key_gain), forest.metric.projection
    tiles = aligned_floats(min(count + GROUP, BLOCK) * width)
    keys, weighted = aligned_floats(BLOCK * width), aligned_floats(GROUP * len(projection))
    sums, leaves, spare = aligned_floats(4 * BLOCK), np.zeros(2 * BLOCK, np.int32), np.empty(TILE)
    for first in range(0, count, BLOCK):
        size = min(BLOCK, count - first)
        for row in range(0, size, GROUP):
            group = tiles[row * width :]
            cells = weighted if len(projection) else group
            squared_lengths, peaks = scale_group(rows, first + row, scaling, forest.metric, cells, spare)
            if len(projection):
                project_group(cells, squared_lengths, projection, group)
            if forest.depth:
                write_keys(forest, group, row, keys)
            store(sums, PATH * BLOCK + row, splat(np.float32(0), GROUP))
            store(sums, DISTANCE * BLOCK + row, splat(np.float32(0), GROUP))
            store(sums, NEAREST * BLOCK + row, splat(np.float32(np.inf), GROUP))
            store(sums, PEAK * BLOCK + row, peaks)
        for tree in range(len(forest.starts) - 1):
            if size >= _FEWEST_SWEPT_ROWS and forest.starts[tree + 1] - forest.starts[tree] <= MOST_SWEPT_LEAVES:
                sweep(forest, tree, keys, size, leaves)
            else:
                for row in range(size, min(size + GROUP, BLOCK)):
                    leaves[row] = 0
                walk(forest, tree, tiles, size, leaves)
            _add_tree(forest, tree, tiles, size, leaves, sums)
            if len(all_leaves):
                for row in range(size):
                    all_leaves[tree, np.uint64(first + row)] = forest.starts[tree] + leaves[row]
        for part in range(4):
            for row in range(size):
                all_sums[part, np.uint64(first + row)] = sums[part * BLOCK + row]
        for row in range(size):
            all_sums[RESIDUAL, first + row] = tiles[at(row, width - 1, width)] if len(projection) else 0
        if len(coordinates):
            for row in range(size):
                for column in range(0, width, PIECE):
                    store(
                        coordinates,
                        (first + row) * width + column,
                        load(tiles, at(row, column, width), PIECE),
                    )
