"""Fill missing cells as `model.missing.completed` does, but work on those cells alone.

Every sum is exact, so the two give the same bits.
"""

import numpy as np

from hiforest.forest.arrays import DoubleRows, FloatRows, Floats, Ints
from hiforest.forest.compiling import kernel, step
from hiforest.forest.space import PROJECTED, Metric, weighed_on_grid
from hiforest.forest.tiles import PIECE, padded
from hiforest.forest.vectors import Pointer, at, convert, lane_sum, load, multiply_add, splat, store

_CELLS_AT_ONCE = 2**16


def fill_gaps(scaled: np.ndarray, donors: np.ndarray, metric: Metric, refinements: int) -> None:
    """In place, in contiguous rows."""
    donors, width = np.resize(donors, (padded(len(donors)), donors.shape[1])), donors.shape[1]
    candidates = weighed_on_grid(donors, metric.weights).T.astype(np.float64, order="C")
    squares, projection = np.vstack([candidates**2, (candidates**2).sum(axis=0)]), metric.projection.astype(np.float64)
    factors = np.hstack([-2 * candidates, projection]) if len(projection) else -2 * candidates
    chunk, gaps = 1 + _CELLS_AT_ONCE // max(width, len(donors)), np.empty(width, np.int32)
    for first in range(0, len(scaled), chunk):
        rows = scaled[first : first + chunk]
        present = np.empty(rows.shape)
        _weigh_present(rows, metric.weights, present)
        _fill(rows, present @ factors, squares, donors, metric.weights, projection, refinements, gaps)


@kernel
def _weigh_present(rows: FloatRows, weights: Floats, present: DoubleRows) -> None:
    width, zeros = rows.shape[1], splat(0, np.float32, PIECE)
    for row in range(0, rows.size, width):
        for column in range(0, width, PIECE):
            piece = load(rows, row + column, PIECE)
            piece = np.maximum(zeros, piece) + np.minimum(zeros, piece)  # NaN becomes 0
            store(present, row + column, convert(weighed_on_grid(piece, load(weights, column, PIECE)), np.float64))


@step
def _nearest_donor(costs: Pointer, squares: DoubleRows, gaps: Pointer, count: int) -> int:
    """The last row of `squares` is the sum of the others."""
    donors = squares.shape[1]
    for donor in range(0, donors, PIECE):
        piece = load(costs, donor, PIECE) + load(squares, squares.size - donors + donor, PIECE)
        for gap in range(count):
            piece = piece - load(squares, gaps[gap] * donors + donor, PIECE)
        store(costs, donor, piece)
    nearest, least = 0, np.inf
    for donor in range(donors):
        if costs[donor] < least:
            nearest, least = donor, costs[donor]
    return nearest


@kernel
def _fill(
    rows: FloatRows,
    products: DoubleRows,
    squares: DoubleRows,
    donors: FloatRows,
    weights: Floats,
    projection: DoubleRows,
    refinements: int,
    gaps: Ints,
) -> None:
    """A row's products are those of its present cells: with each donor, times -2, and then with each direction."""
    width = rows.shape[1]
    for row in range(rows.shape[0]):
        cells, own, count = at(rows, row * width), at(products, row * products.shape[1]), 0
        for column in range(width):
            at(gaps, 0)[count] = column
            count += cells[column] != cells[column]
        donor = at(donors, _nearest_donor(own, squares, at(gaps, 0), count) * width)
        for gap in range(count):
            cells[gaps[gap]] = donor[gaps[gap]]
        for _ in range(refinements if projection.shape[0] else 0):
            projected = load(own, squares.shape[1], PROJECTED)
            for gap in range(count):
                cell = lane_sum(weighed_on_grid(load(cells, gaps[gap], 1), load(weights, gaps[gap], 1)))
                projected = multiply_add(cell, load(projection, gaps[gap] * PROJECTED, PROJECTED), projected)
            for gap in range(count):
                rebuilt = np.float32(lane_sum(projected * load(projection, gaps[gap] * PROJECTED, PROJECTED)))
                cells[gaps[gap]] = rebuilt / weights[gaps[gap]]
