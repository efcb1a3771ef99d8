"""Grow trees on rows of coordinates."""

from typing import NamedTuple

import numpy as np

from hiforest.forest.arrays import FloatRows, Floats, IntBlocks, IntRows, Ints
from hiforest.forest.compiling import kernel, step
from hiforest.forest.space import Metric
from hiforest.forest.threads import in_chunks
from hiforest.forest.tiles import GROVE, PIECE
from hiforest.forest.trees import COLUMN, END, FIRST, LEAF, LEFT, MIDDLE, TEST, THRESHOLD, Forest, average_path
from hiforest.forest.vectors import load, splat, store

# What growing notes of a leaf: its depth, its number of rows, and the run of the tree's rows that gives its centroid.
_DEPTH, _SIZE, _FROM, _TO = range(4)
_MOST_BLURRED = 0.02  # the share of splits that narrow keys may fail to resolve


class Plan(NamedTuple):
    trees: int
    rows: int  # for each tree
    depth: int
    columns: int  # for each tree
    bootstrap: bool
    fewest_split: int  # a node with fewer rows is a leaf
    candidates: int  # a node splits the widest of this many random columns
    centroid_rows: int  # a leaf takes the centroid of the deepest node above it with this many rows; 0 for none
    key_bits: int  # the narrowest keys to try
    seed: int


class _Pool(NamedTuple):
    coordinates: FloatRows
    columns: Ints  # those that vary
    key_gain: Floats


class _Trees(NamedTuple):
    """Room for the largest possible trees."""

    rows: IntRows  # each tree's rows of the pool, which end up in the order of its leaves
    nodes: IntBlocks
    splits: IntBlocks
    leaves: IntBlocks
    counts: IntRows  # leaves, and splits that the keys could not resolve


def grow_forest(coordinates: np.ndarray, metric: Metric, plan: Plan, threads: int | None) -> Forest:
    """Thresholds lie on the grid of the narrowest keys that tell nearly all rows apart."""
    low, high = coordinates.min(axis=0).astype(np.float64), coordinates.max(axis=0).astype(np.float64)
    steps = 2.0 ** min(plan.key_bits, 16)
    gain = 2 ** np.floor(np.log2((steps - 2) / np.maximum(high - low, 1e-30)))
    # A float32 counts whole steps only up to 2^24.
    gain = np.minimum(gain, 2 ** np.floor(np.log2(2.0**22 / np.maximum(np.abs(low), 1e-30))))
    varying = np.flatnonzero(high > low).astype(np.int32)
    pool = _Pool(coordinates, varying, gain.astype(np.float32))
    room = min(plan.rows, 2 ** min(plan.depth, 31))
    shapes = (plan.rows,), (2 * room, 4), (room, 4), (room, 4), (2,)
    trees = _Trees(*(np.zeros((plan.trees, *shape), np.int32) for shape in shapes))
    chunk = max(1, 8192 // plan.rows)
    in_chunks(lambda part: _grow(pool, plan, part.start, part.stop, trees), plan.trees, chunk, threads)
    sizes, blurred = trees.counts.T
    if plan.key_bits < 32 and blurred.sum() > _MOST_BLURRED * sizes.sum():
        return grow_forest(coordinates, metric, plan._replace(key_bits=2 * plan.key_bits), threads)

    used = np.flatnonzero(np.arange(room) < sizes[:, None])
    leaves = trees.leaves.reshape(-1, 4).take(used, axis=0)
    starts = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    centroids = np.empty((len(leaves), coordinates.shape[1] if plan.centroid_rows else 0), np.float32)
    if plan.centroid_rows:
        _average(coordinates, trees.rows, starts, leaves, centroids)
    nodes, splits = trees.nodes.reshape(-1, 8).take(used, axis=0).reshape(-1, 4), trees.splits.reshape(-1, 4).take(used, axis=0)
    shift = np.floor(low * gain).astype(np.float32)
    columns, thresholds = nodes.take(np.repeat(2 * starts[:-1], sizes) + splits[:, TEST], axis=0)[:, :LEFT].T
    if plan.key_bits < 32:
        keys = np.minimum(thresholds.view(np.float32) * gain[columns] - shift[columns], steps).astype(np.int32)
    else:
        keys = (thresholds.view(np.float32) + 0).view(np.int32)
        keys ^= keys >> 31 | np.int32(-(2**31))
    import os
    batch = GROVE * max(1, round(max(int(os.environ.get("BT", 1024)), 16 * len(gain)) / sizes.mean() / GROVE))
    batches = np.repeat(np.arange(plan.trees) // batch, sizes)
    order = np.argsort(batches * len(gain) + columns)
    splits[order, TEST] = np.arange(len(order)) - starts[batches * batch]
    return Forest(
        metric=metric,
        starts=starts,
        nodes=nodes,
        splits=splits,
        tests=np.column_stack([columns[order], keys[order]]),
        batch=batch,
        depth=int(leaves[:, _DEPTH].max()),
        key_bits=plan.key_bits,
        key_gain=pool.key_gain,
        key_shift=shift,
        paths=(leaves[:, _DEPTH] + average_path(leaves[:, _SIZE])).astype(np.float32),
        centroids=centroids,
        factors=np.empty(0, np.float32),
    )


@step
def _uniform(state: np.ndarray) -> float:
    """SplitMix64. Each tree has its own stream, so threads cannot change it."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53


@step
def _draw(items: np.ndarray, drawn: int, state: np.ndarray) -> int:
    """One step of a shuffle: move a random item from `drawn` onward to that place."""
    other = drawn + int(_uniform(state) * (len(items) - drawn))
    items[drawn], items[other] = items[other], items[drawn]
    return items[drawn]


@step
def _choose_split(pool: _Pool, plan: Plan, rows: Ints, columns: Ints, state: np.ndarray) -> tuple[int, float, int]:
    """A column (-1 if none can be split), a threshold, and how many columns the keys could not resolve."""
    best, best_low, best_high, found, blurred = -1, 0.0, 0.0, 0, 0
    for drawn in range(len(columns)):
        column = np.uint64(_draw(columns, drawn, state))
        low = high = pool.coordinates[np.uint32(rows[0]), column]
        for i in range(1, len(rows)):
            value = pool.coordinates[np.uint32(rows[i]), column]
            low, high = value if value < low else low, value if value > high else high
        if low == high:
            continue
        if plan.key_bits < 32 and np.floor(low * pool.key_gain[column]) == np.floor(high * pool.key_gain[column]):
            blurred = 1
            continue
        if high - low > best_high - best_low:
            best, best_low, best_high = np.int64(column), np.float64(low), np.float64(high)
        found += 1
        if found == plan.candidates:
            break
    if best < 0:
        return -1, 0.0, blurred
    if plan.key_bits == 32:
        threshold = np.float64(np.float32(best_high - _uniform(state) * (best_high - best_low)))
        return best, threshold if threshold > best_low else best_high, blurred
    gain = np.float64(pool.key_gain[best])
    last = np.floor(best_high * gain)
    return best, (last - np.floor(_uniform(state) * (last - np.floor(best_low * gain)))) / gain, blurred


@step
def _partition(pool: _Pool, rows: Ints, column: int, threshold: float) -> int:
    left = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        rows[i] = rows[left]
        rows[left] = row
        left += np.uint64(pool.coordinates[np.uint32(row), np.uint64(column)] < threshold)
    return np.int64(left)


@step
def _grow_tree(
    pool: _Pool, plan: Plan, trees: _Trees, tree: int, columns: Ints, stack: IntRows, state: np.ndarray
) -> None:
    rows, nodes, splits, leaves = trees.rows[tree], trees.nodes[tree], trees.splits[tree], trees.leaves[tree]
    node, begin, end, depth, centroid_begin, centroid_end = 0, 0, plan.rows, 0, 0, plan.rows
    pending = leaf = split = 0
    while True:
        if end - begin >= plan.centroid_rows:
            centroid_begin, centroid_end = begin, end
        column, threshold = -1, np.inf
        if end - begin >= plan.fewest_split and depth < plan.depth:
            column, threshold, blurred = _choose_split(pool, plan, rows[begin:end], columns, state)
            trees.counts[tree, 1] += blurred
        if column >= 0:
            middle = begin + _partition(pool, rows[begin:end], column, threshold)
            nodes[node, COLUMN], nodes[node, LEFT] = column, 2 * split + 1
            nodes[node, THRESHOLD] = np.float32(threshold).view(np.int32)
            splits[split, FIRST], splits[split, END], splits[split, TEST] = leaf, stack[pending - 1, 0] if pending else -1, node
            later = stack[pending]
            later[0], later[1], later[2], later[3], later[4] = (
                split,
                end,
                depth + 1,
                centroid_begin,
                centroid_end,
            )
            node, end, depth, pending, split = 2 * split + 1, middle, depth + 1, pending + 1, split + 1
            continue
        nodes[node, THRESHOLD], nodes[node, LEFT], nodes[node, LEAF] = (
            np.float32(np.inf).view(np.int32),
            node,
            leaf,
        )
        leaves[leaf, _DEPTH], leaves[leaf, _SIZE] = depth, end - begin
        leaves[leaf, _FROM], leaves[leaf, _TO] = centroid_begin, centroid_end
        leaf += 1
        if pending == 0:
            trees.counts[tree, 0] = leaf
            for i in range(split):
                splits[i, END] = splits[splits[i, END], MIDDLE] if splits[i, END] >= 0 else leaf
            return
        pending -= 1
        later = stack[pending]
        node, begin, end, depth, centroid_begin, centroid_end = (
            2 * later[0] + 2,
            end,
            later[1],
            later[2],
            later[3],
            later[4],
        )
        splits[later[0], MIDDLE] = leaf


@kernel
def _grow(pool: _Pool, plan: Plan, first: int, last: int, trees: _Trees) -> None:
    count = len(pool.coordinates)
    state, stack = np.empty(1, np.uint64), np.empty((min(plan.depth, plan.rows) + 1, 5), np.int32)
    drawn_by, columns = np.zeros(count, np.int32), np.empty(len(pool.columns), np.int32)
    for tree in range(first, last):
        state[0] = plan.seed
        state[0] = np.uint64(_uniform(state) * 2.0**53) + (np.uint64(tree) << np.uint64(32))
        # Floyd's sampling, whose cost does not depend on the size of the pool.
        for i in range(plan.rows):
            top = count - 1 if plan.bootstrap else count - plan.rows + i
            row = int(_uniform(state) * (top + 1))
            row = top if drawn_by[row] == tree + 1 and not plan.bootstrap else row
            trees.rows[tree, i], drawn_by[row] = row, tree + 1
        for i in range(len(columns)):
            columns[i] = pool.columns[i]
        for drawn in range(plan.columns if plan.columns < len(columns) else 0):
            _draw(columns, drawn, state)
        _grow_tree(pool, plan, trees, tree, columns[: plan.columns], stack, state)


@kernel
def _average(coordinates: FloatRows, rows: IntRows, starts: Ints, leaves: IntRows, centroids: FloatRows) -> None:
    width = coordinates.shape[1]
    for tree in range(len(rows)):
        for leaf in range(starts[tree], starts[tree + 1]):
            members = rows[tree, leaves[leaf, _FROM] : leaves[leaf, _TO]]
            for column in range(0, width, PIECE):
                # Summed about one member, so that identical rows are exactly their own centroid.
                origin, total = (
                    load(coordinates, members[0] * width + column, PIECE),
                    splat(0, np.float32, PIECE),
                )
                for i in range(1, len(members)):
                    total = total + (load(coordinates, members[i] * width + column, PIECE) - origin)
                store(centroids, leaf * width + column, origin + total / len(members))
