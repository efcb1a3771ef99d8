"""Add what the leaves of a grove's trees hold to the sums of a block of rows.

Each row has three vectors, with a lane for each tree of a grove: total paths, total distances and least distances.
"""

import numpy as np

from hiforest.forest.arrays import FloatRows, Floats
from hiforest.forest.compiling import step
from hiforest.forest.room import ROW_SUMS, Room
from hiforest.forest.tiles import GROUP, GROVE, LEAF_STRIDE, LINE, PIECE, smaller
from hiforest.forest.vectors import (
    Pointer,
    at,
    first_lanes,
    gather,
    lane_minimum,
    lane_sum,
    load,
    load_runs,
    multiply_add,
    repeat,
    row_sums,
    splat,
    store,
)


@step
def clear_sums(sums: Pointer, rows: int) -> None:
    for row in range(rows):
        store(sums, row * ROW_SUMS, splat(0, np.float32, LINE))
        store(sums, row * ROW_SUMS + 2 * GROVE, splat(np.inf, np.float32, GROVE))


@step
def folded_sums(sums: Pointer, row: int) -> tuple[float, float, float]:
    own = at(sums, row * ROW_SUMS)
    return lane_sum(load(own, 0, GROVE)), lane_sum(load(own, GROVE, GROVE)), lane_minimum(load(own, 2 * GROVE, GROVE))


@step
def _square_distances(centroids: Pointer, width: int, first: int, rows: int, room: Room) -> None:
    for row in range(0, rows, LINE):
        for tree in range(GROVE):
            store(room.offsets, tree * GROUP + row, load(room.leaves, tree * LEAF_STRIDE + first + row, LINE) * width)
    for row in range(rows):
        reached, own = load_runs(room.offsets, row, GROUP, GROVE, 1), at(room.coordinates, (first + row) * width)
        gaps = repeat(load(own, 0, PIECE), GROVE) - gather(centroids, reached, PIECE)
        squares, column = gaps * gaps, PIECE
        while column < width:
            gaps = repeat(load(own, column, PIECE), GROVE) - gather(at(centroids, column), reached, PIECE)
            squares, column = multiply_add(gaps, gaps, squares), column + PIECE
        store(room.squares, row * GROVE, row_sums(squares))


@step
def add_grove(paths: Pointer, centroids: FloatRows, factors: Floats, trees: int, rows: int, room: Room) -> None:
    """Square roots have a loop of their own, or the next row's loads would queue behind them."""
    width, leaves, sums = centroids.shape[1], room.leaves, room.sums
    for first in range(0, rows, GROUP):
        members = smaller(GROUP, rows - first)
        if width:
            _square_distances(at(centroids, 0), width, first, members, room)
        for row in range(members):
            reached, own = load_runs(leaves, first + row, LEAF_STRIDE, GROVE, 1), at(sums, (first + row) * ROW_SUMS)
            store(own, 0, load(own, 0, GROVE) + first_lanes(gather(paths, reached, 1), trees, 0))
            if width:
                distances = np.sqrt(load(room.squares, row * GROVE, GROVE))
                if factors.shape[0]:
                    distances = distances * gather(factors, reached, 1)
                store(own, GROVE, load(own, GROVE, GROVE) + first_lanes(distances, trees, 0))
                least = np.minimum(load(own, 2 * GROVE, GROVE), first_lanes(distances, trees, np.inf))
                store(own, 2 * GROVE, least + 0.0)  # without the sum this is a masked store, which is slow on AMD
