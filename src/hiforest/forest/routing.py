"""Find the leaf that each row of a block reaches: by a sweep over a small tree's splits, or by a walk."""

import numpy as np

from hiforest.forest.compiling import step
from hiforest.forest.tiles import BLOCK, GROUP, PIECE, TILE, at, for_each_row
from hiforest.forest.trees import COLUMN, FIRST, KEY, LEAF, LEFT, MIDDLE, THRESHOLD, Forest
from hiforest.forest.vectors import (
    convert,
    interleave,
    lane_count,
    load,
    load_like,
    reinterpret,
    select,
    splat,
    store,
    store_runs,
)

_WORDS = 64  # 32-bit words of leaf numbers that a sweep keeps in registers


@step
def write_keys(forest: Forest, group: np.ndarray, row: int, keys: np.ndarray) -> None:
    """Store a group's keys, column by column."""
    if forest.key_bits == 8:
        _write_keys(forest, group, row, keys.view(np.int8))
    elif forest.key_bits == 16:
        _write_keys(forest, group, row, keys.view(np.int16))
    else:
        _write_keys(forest, group, row, keys)


@step
def _write_keys(forest: Forest, group: np.ndarray, row: int, keys: np.ndarray) -> None:
    limit = 1 << (8 * keys.itemsize - 1)
    for column in range(0, len(forest.key_gain), PIECE):
        tile = load(group, column * GROUP, TILE)
        if keys.itemsize < 4:
            tile = np.floor(tile * for_each_row(forest.key_gain, column)) - for_each_row(forest.key_shift, column)
            tile = np.minimum(np.maximum(tile, -limit), limit - 1)
        transposed = interleave(interleave(interleave(interleave(convert(tile, keys.dtype)))))
        store_runs(keys, column * BLOCK + row, BLOCK, transposed, GROUP)


@step
def sweep(forest: Forest, tree: int, keys: np.ndarray, rows: int, leaves: np.ndarray) -> None:
    """Try every split on every row, with no branch and no gather."""
    splits = forest.splits[forest.starts[tree] : forest.starts[tree + 1] - 1]
    if forest.key_bits == 8:
        _sweep(splits, keys.view(np.int8), np.int8, rows, leaves)
    elif forest.key_bits == 16:
        _sweep(splits, keys.view(np.int16), np.int16, rows, leaves)
    else:
        _sweep(splits, keys, np.int32, rows, leaves)


@step
def _sweep(splits: np.ndarray, keys: np.ndarray, lane: type, rows: int, leaves: np.ndarray) -> None:
    roots = reinterpret(splat(np.int32(0), _WORDS), lane)
    for row in range(0, rows, lane_count(roots)):
        leaf = roots
        for split in range(len(splits)):
            key = reinterpret(splat(splits[split, KEY], _WORDS), keys.dtype)
            first = reinterpret(splat(splits[split, FIRST], _WORDS), lane)
            middle = reinterpret(splat(splits[split, MIDDLE], _WORDS), lane)
            goes_right = load_like(keys, splits[split, COLUMN] * BLOCK + row, key) > key
            leaf = select((leaf == first) & goes_right, middle, leaf)
        store(leaves, row, convert(convert(leaf, np.int8), np.int32))


@step
def walk(forest: Forest, tree: int, tiles: np.ndarray, rows: int, leaves: np.ndarray) -> None:
    """Take all rows down one level at a time, so that their loads overlap."""
    nodes, width = forest.nodes[2 * forest.starts[tree] :], len(forest.key_gain)
    for row in range(rows):
        leaves[row] = 0
    for _ in range(forest.depth):
        for row in range(rows):
            node = np.uint32(leaves[row])
            coordinate = tiles[np.uint64(at(row, nodes[node, COLUMN], width))]
            leaves[row] = nodes[node, LEFT] + (coordinate >= np.int32(nodes[node, THRESHOLD]).view(np.float32))
    for row in range(rows):
        leaves[row] = nodes[np.uint32(leaves[row]), LEAF]
