"""Grow trees on rows of coordinates."""

import math
from typing import Any, NamedTuple

import numpy as np

from hiforest.forest.arrays import FloatRows, Floats, IntBlocks, IntRows, Ints
from hiforest.forest.compiling import kernel, step
from hiforest.forest.space import Metric
from hiforest.forest.sweeping import rising
from hiforest.forest.threads import in_chunks
from hiforest.forest.tiles import GROVE, PIECE, smaller
from hiforest.forest.trees import COLUMN, END, FIRST, LEAF, LEFT, MIDDLE, TEST, THRESHOLD, Forest, average_path
from hiforest.forest.vectors import Pointer, at, load, reinterpret, repeat, splat, store

# What growing notes of a leaf: its depth, its number of rows, and the run of the tree's rows that gives its centroid.
_DEPTH, _SIZE, _FROM, _TO = range(4)
_AVERAGED = _SIZE  # in a node's span, the node whose rows give its centroid
# A batch of trees has enough tests to pay for each column's tables, and few enough for their outcomes to stay in cache.
_BATCH_TESTS, _BATCH_TESTS_PER_COLUMN = 2048, 16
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
    splits: IntBlocks  # TEST is the split's node
    leaves: IntBlocks
    counts: IntRows  # leaves, and splits that the keys could not resolve


def grow_forest(coordinates: np.ndarray, metric: Metric, plan: Plan, threads: int | None) -> Forest:
    """Thresholds lie halfway between the narrowest keys that tell nearly all rows apart.

    So none is at 0, a column's centre, where many rows would change sides with their last digit.
    """
    low, high = coordinates.min(axis=0).astype(np.float64), coordinates.max(axis=0).astype(np.float64)
    gain = 2 ** np.floor(np.log2((2.0 ** min(plan.key_bits, 16) - 3) / np.maximum(high - low, 1e-30)))
    # A float32 counts whole steps only up to 2^24.
    gain = np.minimum(gain, 2 ** np.floor(np.log2(2.0**22 / np.maximum(np.abs(low), 1e-30)))).astype(np.float32)
    trees = _grown(_Pool(coordinates, np.flatnonzero(high > low).astype(np.int32), gain), plan, threads)
    sizes, blurred = trees.counts.T
    if plan.key_bits < 32 and blurred.sum() > _MOST_BLURRED * sizes.sum():
        return grow_forest(coordinates, metric, plan._replace(key_bits=2 * plan.key_bits), threads)

    used = np.flatnonzero(np.arange(trees.leaves.shape[1]) < sizes[:, None])
    nodes = trees.nodes.reshape(-1, 8).take(used, axis=0).reshape(-1, 4)
    splits, leaves = (each.reshape(-1, 4).take(used, axis=0) for each in (trees.splits, trees.leaves))
    starts = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    centroids = np.empty((len(leaves), coordinates.shape[1] if plan.centroid_rows else 0), np.float32)
    if plan.centroid_rows:
        _average(coordinates, trees.rows, starts, leaves, centroids)

    columns, thresholds = nodes.take(np.repeat(2 * starts[:-1], sizes) + splits[:, TEST], axis=0)[:, :LEFT].T
    shift = 2 * np.floor(low * gain / 2).astype(np.float32)
    keys = _keys(thresholds.view(np.float32), gain[columns], shift[columns], plan.key_bits)
    batch = GROVE * math.ceil(max(_BATCH_TESTS, _BATCH_TESTS_PER_COLUMN * len(gain)) / sizes.mean() / GROVE)
    batch_starts = np.repeat(starts[np.arange(plan.trees) // batch * batch], sizes).astype(np.int64)
    order = np.argsort(batch_starts * len(gain) + columns, stable=True)
    splits[order, TEST] = np.arange(len(order)) - batch_starts
    return Forest(
        metric=metric,
        starts=starts,
        nodes=nodes,
        splits=splits,
        tests=np.column_stack([columns[order], keys[order]]),
        batch=batch,
        depth=int(leaves[:, _DEPTH].max()),
        key_bits=plan.key_bits,
        key_gain=gain,
        key_shift=shift,
        paths=(leaves[:, _DEPTH] + average_path(leaves[:, _SIZE])).astype(np.float32),
        centroids=centroids,
        factors=np.empty(0, np.float32),
    )


def _keys(thresholds: np.ndarray, gains: np.ndarray, shifts: np.ndarray, key_bits: int) -> np.ndarray:
    if key_bits < 32:
        return np.minimum(np.rint(thresholds * gains) - shifts, 2**key_bits - 1).astype(np.int32)
    return rising((thresholds + 0).view(np.int32))


def _grown(pool: _Pool, plan: Plan, threads: int | None) -> _Trees:
    room = min(plan.rows, 2 ** min(plan.depth, 31))
    shapes = (plan.rows,), (2 * room, 4), (room, 4), (room, 4), (2,)
    trees = _Trees(*(np.zeros((plan.trees, *shape), np.int32) for shape in shapes))

    def grow(part: slice) -> None:
        sizes = len(pool.coordinates), len(pool.columns), 8 * room, plan.rows + 1, 2
        _grow(pool, plan, part.start, part.stop, trees, _Notes(*(np.zeros(size, np.int32) for size in sizes)))

    in_chunks(grow, plan.trees, max(1, 8192 // plan.rows), threads)
    return trees


class _Notes(NamedTuple):
    """One thread's working memory."""

    drawn_by: Ints  # for each row of the pool, 1 + the last tree that drew it
    columns: Ints
    spans: Ints  # for each node: its depth, the node that gives its centroid, and its run of the tree's rows
    ranks: Ints  # for each of the tree's rows, the leaves that begin before it
    state: Ints  # 64 random bits


@step
def _uniform(state: Pointer) -> float:
    """SplitMix64. Each tree has its own stream, so threads cannot change it."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53


@step
def _draw(items: Pointer, count: int, drawn: int, state: Pointer) -> int:
    """One step of a shuffle: move a random item from `drawn` onward to that place."""
    other = drawn + np.int64(_uniform(state) * (count - drawn))
    items[drawn], items[other] = items[other], items[drawn]
    return items[drawn]


@step
def _choose_split(
    pool: _Pool, plan: Plan, rows: Pointer, size: int, columns: Pointer, state: Pointer
) -> tuple[int, Any, int]:
    """A column (-1 if none can be split), a threshold, and 1 if the keys could not resolve some column."""
    best, best_low, best_high, found, blurred = -1, 0.0, 0.0, 0, 0
    width, choices, gains = (
        pool.coordinates.shape[1],
        smaller(plan.columns, pool.columns.shape[0]),
        at(pool.key_gain, 0),
    )
    for drawn in range(choices):
        column = _draw(columns, choices, drawn, state)
        cells = at(pool.coordinates, column)
        low = high = cells[rows[0] * width]
        for i in range(1, size):
            value = cells[rows[i] * width]
            low, high = value if value < low else low, value if value > high else high
        if low == high:
            continue
        if plan.key_bits < 32 and np.rint(low * gains[column]) == np.rint(high * gains[column]):
            blurred = 1
            continue
        if high - low > best_high - best_low:
            best, best_low, best_high = column, low, high
        found += 1
        if found == plan.candidates:
            break
    if best < 0:
        return best, np.inf, blurred
    share, last = _uniform(state), np.rint(best_high * gains[best])
    if plan.key_bits < 32:
        key = last - np.int64(share * (last - np.rint(best_low * gains[best])))
        halfway = np.float32((key - 0.5) / gains[best])  # belongs to the even key
        return best, np.nextafter(halfway, np.float32(np.inf)) if np.int64(key) & 1 else halfway, blurred
    threshold = np.float32(best_high - share * (best_high - best_low))
    return best, threshold if threshold > best_low else best_high, blurred


@step
def _split_nodes(
    pool: _Pool, plan: Plan, rows: Pointer, columns: Pointer, state: Pointer, nodes: Pointer, spans: Pointer
) -> tuple[int, int]:
    """Grow a tree level by level. Return its number of nodes, and how many of them the keys could not resolve."""
    spans[_DEPTH], spans[_AVERAGED], spans[_FROM], spans[_TO] = 0, 0, 0, plan.rows
    number, count, all_blurred = 0, 1, 0
    while number < count:
        node, span = at(nodes, 4 * number), at(spans, 4 * number)
        size, column, threshold = span[_TO] - span[_FROM], -1, np.inf
        if size >= plan.centroid_rows:
            span[_AVERAGED] = number
        if size >= plan.fewest_split and span[_DEPTH] < plan.depth:
            column, threshold, blurred = _choose_split(pool, plan, at(rows, span[_FROM]), size, columns, state)
            all_blurred += blurred
        node[LEFT], reinterpret(node, np.float32)[THRESHOLD] = number, threshold
        if column >= 0:
            middle, cells = np.int64(span[_FROM]), at(pool.coordinates, column)
            for i in range(span[_FROM], span[_TO]):
                row = rows[i]
                rows[i], rows[middle] = rows[middle], row
                middle += cells[row * pool.coordinates.shape[1]] < threshold
            children = at(spans, 4 * count)
            store(children, 0, repeat(load(span, 0, 4), 2))
            children[_DEPTH] = children[4 + _DEPTH] = span[_DEPTH] + 1
            children[_TO] = children[4 + _FROM] = middle
            node[COLUMN], node[LEFT], count = column, count, count + 2
        number += 1
    return count, all_blurred


@step
def _number_leaves(
    nodes: Pointer, spans: Pointer, count: int, ranks: Pointer, splits: Pointer, leaves: Pointer
) -> None:
    """From left to right, which is the order of their rows."""
    for row in range(spans[_TO] + 1):
        ranks[row] = 0
    for number in range(count):
        ranks[spans[4 * number + _FROM] + 1] = 1
    for row in range(spans[_TO]):
        ranks[row + 1] += ranks[row]
    for number in range(count):
        node, span = at(nodes, 4 * number), at(spans, 4 * number)
        if node[LEFT] == number:
            node[LEAF] = ranks[span[_FROM]]
            leaf = at(leaves, 4 * node[LEAF])
            store(leaf, 0, load(spans, 4 * span[_AVERAGED], 4))
            leaf[_DEPTH], leaf[_SIZE] = span[_DEPTH], span[_TO] - span[_FROM]
        else:
            split = at(splits, node[LEFT] // 2 * 4)
            split[FIRST], split[MIDDLE] = ranks[span[_FROM]], ranks[spans[4 * node[LEFT] + _TO]]
            split[END], split[TEST] = ranks[span[_TO]], number


@kernel
def _grow(pool: _Pool, plan: Plan, first: int, last: int, trees: _Trees, notes: _Notes) -> None:
    pooled, varying, room = pool.coordinates.shape[0], pool.columns.shape[0], 4 * trees.leaves.shape[1]
    drawn_by, columns, spans = at(notes.drawn_by, 0), at(notes.columns, 0), at(notes.spans, 0)
    state = reinterpret(at(notes.state, 0), np.uint64)
    for tree in range(first, last):
        rows, nodes, counts = (
            at(trees.rows, tree * plan.rows),
            at(trees.nodes, 2 * tree * room),
            at(trees.counts, 2 * tree),
        )
        state[0] = plan.seed
        state[0] = np.int64(_uniform(state) * 2.0**53) + (tree << 32)
        # Floyd's sampling, whose cost does not depend on the size of the pool.
        for i in range(plan.rows):
            top = pooled - 1 if plan.bootstrap else pooled - plan.rows + i
            row = np.int64(_uniform(state) * (top + 1))
            row = top if drawn_by[row] == tree + 1 and not plan.bootstrap else row
            rows[i], drawn_by[row] = row, tree + 1
        for i in range(varying):
            columns[i] = at(pool.columns, 0)[i]
        for drawn in range(plan.columns if plan.columns < varying else 0):
            _draw(columns, varying, drawn, state)
        count, counts[1] = _split_nodes(pool, plan, rows, columns, state, nodes, spans)
        counts[0] = count // 2 + 1
        splits, leaves = at(trees.splits, tree * room), at(trees.leaves, tree * room)
        _number_leaves(nodes, spans, count, at(notes.ranks, 0), splits, leaves)


@kernel
def _average(coordinates: FloatRows, rows: IntRows, starts: Ints, leaves: IntRows, centroids: FloatRows) -> None:
    width = coordinates.shape[1]
    for tree in range(rows.shape[0]):
        for leaf in range(starts[tree], starts[tree + 1]):
            span = at(leaves, 4 * leaf)
            members, size = at(rows, tree * rows.shape[1] + span[_FROM]), span[_TO] - span[_FROM]
            for column in range(0, width, PIECE):
                # Summed about one member, so that identical rows are exactly their own centroid.
                origin, total = load(coordinates, members[0] * width + column, PIECE), splat(0, np.float32, PIECE)
                for i in range(1, size):
                    total = total + (load(coordinates, members[i] * width + column, PIECE) - origin)
                store(centroids, leaf * width + column, origin + total / size)
