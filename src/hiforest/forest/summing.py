"""Add what the leaves of a grove's trees hold to the sums of a block of rows.

Each row has a total path, and two vectors with a lane for each tree of a grove: total distances and least distances.
"""

import numpy as np

from hiforest.forest.arrays import FloatRows, Floats
from hiforest.forest.compiling import step
from hiforest.forest.room import ROW_SUMS, Room
from hiforest.forest.tiles import GROUP, GROVE, LEAF_STRIDE, LINE, NARROW, PIECE, smaller
from hiforest.forest.vectors import (
    Pointer,
    at,
    first_lanes,
    gather,
    keep_apart,
    lane_minimum,
    lane_sum,
    load,
    load_runs,
    look_up,
    multiply_add,
    repeat,
    row_sums,
    splat,
    store,
)


@step
def clear_sums(room: Room, rows: int) -> None:
    for row in range(rows):
        room.paths[row] = 0
        store(room.sums, row * ROW_SUMS, splat(0, np.float32, GROVE))
        store(room.sums, row * ROW_SUMS + GROVE, splat(np.inf, np.float32, GROVE))


@step
def folded_sums(room: Room, row: int) -> tuple[float, float, float]:
    own = at(room.sums, row * ROW_SUMS)
    return room.paths[row], lane_sum(load(own, 0, GROVE)), lane_minimum(load(own, GROVE, GROVE))


@step
def _square_distances(centroids: Pointer, width: int, narrow: bool, first: int, rows: int, room: Room) -> None:
    keep_apart()
    for row in range(0, rows, LINE):
        for tree in range(GROVE):
            store(room.offsets, tree * GROUP + row, load(room.leaves, tree * LEAF_STRIDE + first + row, LINE) * width)
    for row in range(rows if narrow else 0):
        reached, own = load_runs(room.offsets, row, GROUP, GROVE, 1), at(room.coordinates, (first + row) * PIECE)
        halves = repeat(load(own, 0, NARROW), GROVE) - gather(centroids, reached, NARROW)
        store(room.squares, row * GROVE, row_sums(halves * halves))
    for row in range(0 if narrow else rows):
        reached, own = load_runs(room.offsets, row, GROUP, GROVE, 1), at(room.coordinates, (first + row) * width)
        gaps = repeat(load(own, 0, PIECE), GROVE) - gather(centroids, reached, PIECE)
        squares, column = gaps * gaps, PIECE
        while column < width:
            gaps = repeat(load(own, column, PIECE), GROVE) - gather(at(centroids, column), reached, PIECE)
            squares, column = multiply_add(gaps, gaps, squares), column + PIECE
        store(room.squares, row * GROVE, row_sums(squares))


@step
def add_grove(
    paths: Pointer, centroids: FloatRows, factors: Floats, narrow: bool, trees: int, rows: int, room: Room
) -> None:
    """The roots of a piece of rows are taken while its paths are looked up, since the two wait for different units."""
    keep_apart()
    width, leaves, sums = centroids.shape[1], room.leaves, room.sums
    for first in range(0, rows, GROUP):
        members = smaller(GROUP, rows - first)
        if width:
            _square_distances(at(centroids, 0), width, narrow, first, members, room)
        for piece in range(first, first + members, PIECE):
            total = splat(0, np.float32, PIECE)
            for lane in range(GROVE):
                if lane < trees:
                    total = total + look_up(paths, at(leaves, lane * LEAF_STRIDE + piece))
                row = piece + lane
                if width and row < rows:
                    distances, own = np.sqrt(load(room.squares, (row - first) * GROVE, GROVE)), at(sums, row * ROW_SUMS)
                    if factors.shape[0]:
                        distances = distances * gather(factors, load_runs(leaves, row, LEAF_STRIDE, GROVE, 1), 1)
                    store(own, 0, load(own, 0, GROVE) + first_lanes(distances, trees, 0))
                    # Without the sum this is a masked store, which is slow on AMD.
                    store(own, GROVE, np.minimum(load(own, GROVE, GROVE), first_lanes(distances, trees, np.inf)) + 0.0)
            store(room.paths, piece, load(room.paths, piece, PIECE) + total)
