"""Add a grove's path lengths and distances to the sums of a block of rows."""

import numpy as np

from hiforest.forest.arrays import FloatRows, Floats
from hiforest.forest.compiling import step
from hiforest.forest.tiles import GROVE, LEAF_STRIDE, PIECE, TILE
from hiforest.forest.vectors import (
    Pointer,
    at,
    first_lanes,
    gather,
    load,
    load_runs,
    multiply_add,
    reinterpret,
    repeat,
    row_sums,
    splat,
    store,
)


@step
def add_paths(paths: Pointer, leaves: Pointer, trees: int, rows: int, sums: Pointer) -> None:
    for row in range(0, rows, PIECE):
        total = load(sums, row, PIECE)
        for tree in range(trees):
            total = total + gather(paths, load_runs(leaves, tree * LEAF_STRIDE + row, 1, PIECE, 1), 1, 1)
        store(sums, row, total)


@step
def add_distances(
    centroids: FloatRows, factors: Floats, leaves: Pointer, trees: int, coordinates: Pointer, rows: int, sums: Pointer
) -> None:
    """Each row has two vectors in `sums`, of totals and of minima, with a lane for each tree of a grove."""
    width = centroids.shape[1]
    for row in range(rows):
        reached, squares = load_runs(leaves, row, LEAF_STRIDE, GROVE, 1), splat(0, np.float32, TILE)
        for column in range(0, width, PIECE):
            piece = repeat(load(coordinates, row * width + column, PIECE), GROVE)
            gaps = piece - gather(at(centroids, column), reached, width, PIECE)
            squares = multiply_add(gaps, gaps, squares)
        distances = np.sqrt(row_sums(squares))
        if factors.shape[0]:
            distances = distances * gather(factors, reached, 1, 1)
        own = at(sums, 2 * GROVE * row)
        store(own, 0, load(own, 0, GROVE) + first_lanes(distances, trees, 0))
        # Distances order as their bits do. A minimum of floats would become a masked store, which is slow on AMD.
        least, bits = reinterpret(own, np.int32), reinterpret(first_lanes(distances, trees, np.inf), np.int32)
        store(least, GROVE, np.minimum(load(least, GROVE, GROVE), bits))
