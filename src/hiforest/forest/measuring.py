"""The scoring kernel: for each row, the sums over the trees."""

import threading
from typing import NamedTuple

import numpy as np

from hiforest.forest.arrays import DoubleRows, FloatRows, Floats, IntRows, aligned_empty
from hiforest.forest.compiling import kernel, step
from hiforest.forest.placing import Rows, as_rows, project_rows, weigh_rows
from hiforest.forest.space import Metric, Scaling, weighted_metric
from hiforest.forest.summing import ROW_SUMS, SPARE, add_grove, clear_sums, folded_sums
from hiforest.forest.sweeping import TABLE, pack_keys, run_tests, sweep, transpose_bits
from hiforest.forest.tiles import BLOCK, GROUP, GROVE, LEAF_STRIDE, LINE, PIECE, smaller
from hiforest.forest.trees import Forest, point_forest
from hiforest.forest.vectors import Pointer, at, load, reinterpret, splat, store
from hiforest.forest.walking import walk

# What is measured of a row: the sum of its path lengths, the sum and the least of its distances to centroids,
# its most alarming scaled cell, and what a projection leaves over (0 without one).
PATH, DISTANCE, NEAREST, PEAK, RESIDUAL = range(5)
MEASURES = 5
_NO_LEAVES, _NO_COORDINATES = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)
_MOST_WORDS_KEPT = 2**20


class _Scratch(threading.local):
    """Each thread keeps its working memory, since fresh pages cost more than scoring a small table."""

    words = np.empty(0, np.float32)


_SCRATCH = _Scratch()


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
    sums, words = np.empty((MEASURES, len(features))), _SCRATCH.words
    while needed := _measure(as_rows(features), scaling, forest, sums, leaves, coordinates, words):
        words = aligned_empty((needed,), np.float32)
        if needed <= _MOST_WORDS_KEPT:
            _SCRATCH.words = words
    return sums


class _Room(NamedTuple):
    """Where a block's working arrays lie. Those of a fixed size come first."""

    peaks: Pointer
    lengths: Pointer
    spare: Pointer
    sums: Pointer
    leaves: Pointer
    tables: Pointer
    coordinates: Pointer
    cells: Pointer  # before a projection
    keys: Pointer
    outcomes: Pointer
    masks: Pointer


@step
def _sweep_sizes(starts: Pointer, trees: int, batch: int, key_bits: int) -> tuple[int, int, int]:
    """The bits that hold both a key and a leaf's number, and the most leaves in a tree and in a batch."""
    bits, in_tree, in_batch = key_bits, 0, 0
    for tree in range(trees):
        own, batched = starts[tree + 1] - starts[tree], starts[smaller(tree + batch, trees)] - starts[tree]
        in_tree, in_batch = own if own > in_tree else in_tree, batched if batched > in_batch else in_batch
    while in_tree > 1 << bits:
        bits *= 2
    return bits, in_tree, in_batch


@step
def _lay_out(
    words: Pointer, rows: int, width: int, unprojected: int, bits: int, tests: int, leaves: int
) -> tuple[_Room, int]:
    """The room, with every array on a cache line, and its size in words."""
    reached = (2 + ROW_SUMS) * BLOCK + SPARE
    tables = reached + GROVE * LEAF_STRIDE
    coordinates = tables + 8 * TABLE
    cells = coordinates + ((rows + GROUP) * width + LINE & -LINE)
    keys = cells + GROUP * unprojected
    outcomes = keys + width * bits * LINE
    masks = outcomes + tests * LINE
    integers = reinterpret(words, np.int32)
    fixed = (
        words,
        at(words, BLOCK),
        at(words, 2 * BLOCK),
        at(words, 2 * BLOCK + SPARE),
        at(integers, reached),
        at(integers, tables),
    )
    sized = at(words, coordinates), at(words, cells), at(integers, keys), at(integers, outcomes), at(integers, masks)
    return _Room(*(fixed + sized)), masks + (leaves + 1) * LINE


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
    count, width = sums.shape[1], forest.key_gain.shape[0]
    starts, trees, projection = at(forest.starts, 0), forest.starts.shape[0] - 1, forest.metric.projection
    held = smaller(count, BLOCK)
    # The cycles that a block takes each way.
    swept = starts[trees] * (8 + forest.key_bits // 2) + 40 * forest.key_bits * width < 3 * held * trees * forest.depth
    bits, in_tree, in_batch = _sweep_sizes(starts, trees * swept, forest.batch, forest.key_bits)
    kept = (forest.centroids.shape[1] + coordinates.shape[0] > 0) | (not swept)  # or groups overwrite each other
    room, needed = _lay_out(at(words, 0), held * kept, width, projection.shape[0], bits * swept, in_batch, in_tree)
    if words.shape[0] < needed:
        return needed
    for first in range(0, count, BLOCK):
        size, group = smaller(BLOCK, count - first), BLOCK // bits
        for row in range(0, size, group):
            members, placed = smaller(group, size - row), at(room.coordinates, row * width * kept)
            cells = room.cells if projection.shape[0] else placed
            peaks, lengths = at(room.peaks, row), at(room.lengths, row)
            if rows.singles.shape[0]:
                weigh_rows(rows.singles, first + row, members, scaling, forest.metric, cells, peaks, lengths)
            else:
                weigh_rows(rows.doubles, first + row, members, scaling, forest.metric, cells, peaks, lengths)
            if projection.shape[0]:
                project_rows(cells, members, lengths, projection, placed)
            if swept:
                lines = at(room.keys, row // group * LINE)
                pack_keys(placed, width, at(forest.key_gain, 0), at(forest.key_shift, 0), forest.key_bits, bits, lines)
        for column in range(width * swept):
            transpose_bits(at(room.keys, column * bits * LINE), bits)
        clear_sums(room.sums, size)
        for grove in range(0, trees, GROVE):
            members = smaller(GROVE, trees - grove)
            if swept and grove % forest.batch == 0:
                tests, end = at(forest.tests, 2 * starts[grove]), starts[smaller(grove + forest.batch, trees)]
                run_tests(tests, end - starts[grove], room.keys, bits, forest.key_bits, room.tables, room.outcomes)
            for lane in range(GROVE):
                tree, reached = at(starts, grove + smaller(lane, members - 1)), at(room.leaves, lane * LEAF_STRIDE)
                if swept and lane < members:
                    sweep(
                        at(forest.splits, 0),
                        tree[0],
                        tree[1] - tree[0],
                        room.outcomes,
                        bits,
                        room.masks,
                        room.tables,
                        reached,
                    )
                else:  # every lane that is read must name a leaf
                    for row in range(0, size, LINE):
                        store(reached, row, splat(tree[0], np.int32, LINE))
            if forest.depth and not swept:
                walk(
                    at(forest.nodes, 0),
                    at(starts, grove),
                    members,
                    forest.depth,
                    room.coordinates,
                    width,
                    size,
                    room.leaves,
                )
            add_grove(
                at(forest.paths, 0),
                forest.centroids,
                forest.factors,
                members,
                room.leaves,
                room.coordinates,
                size,
                room.sums,
                room.spare,
            )
            for lane in range(members if leaves.shape[0] else 0):
                for row in range(size):
                    at(leaves, (grove + lane) * count + first)[row] = room.leaves[lane * LEAF_STRIDE + row]
        for row in range(size):
            own = at(sums, first + row)
            own[PATH * count], own[DISTANCE * count], own[NEAREST * count] = folded_sums(room.sums, row)
            own[PEAK * count] = room.peaks[row]
            own[RESIDUAL * count] = room.lengths[row] if projection.shape[0] else 0
        for place in range(0, size * width if coordinates.shape[0] else 0, PIECE):
            store(coordinates, first * width + place, load(room.coordinates, place, PIECE))
    return 0
