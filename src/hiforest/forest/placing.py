"""From a group of the caller's rows, in any memory order, to rows of coordinates."""

from typing import NamedTuple

import numpy as np

from hiforest.forest.arrays import FloatRows, StridedDoubles, StridedFloats
from hiforest.forest.compiling import step
from hiforest.forest.space import PROJECTED, Metric, bent, on_grid, residual, sided, standardised
from hiforest.forest.tiles import GROUP, PIECE, smaller
from hiforest.forest.vectors import (
    Pointer,
    at,
    convert,
    lane_maximum,
    lane_sum,
    load,
    load_runs,
    multiply_add,
    prefetch,
    splat,
    store,
    store_runs,
    transposed,
)

_NO_SINGLES, _NO_DOUBLES = np.empty((0, 0), np.float32), np.empty((0, 0))
PROJECTED_TOGETHER = 3  # rows whose sums just fit 16 registers
_STRIP = 128  # rows of a projection that stay in the first-level cache


class Rows(NamedTuple):
    """One of the two is empty: a kernel then needs only one signature."""

    singles: StridedFloats
    doubles: StridedDoubles


def as_rows(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not features.flags.aligned:
        features = features.copy()
    if features.dtype == np.float32:
        return features, _NO_DOUBLES
    return _NO_SINGLES, features.astype(np.float64, copy=False)


@step
def read_rows(
    features: np.ndarray, first: int, rows: int, centre: Pointer, gain: Pointer, cells: Pointer, width: int
) -> None:
    """Fill `cells` with standardised rows, padded with zeros."""
    down, across = features.strides[0] // features.itemsize, features.strides[1] // features.itemsize
    source, columns = at(features, first * down), features.shape[1]
    whole_rows, whole_columns = 0, columns & -PIECE
    if across == 1:
        whole_rows = rows
        for row in range(rows):
            for column in range(0, whole_columns, PIECE):
                piece = convert(load(source, row * down + column, PIECE), np.float64)
                piece = standardised(piece, load(centre, column, PIECE), load(gain, column, PIECE))
                store(cells, row * width + column, convert(piece, np.float32))
    elif down == 1:
        whole_rows = rows & -PIECE
        for column in range(0, whole_columns, PIECE):
            for row in range(0, whole_rows, PIECE):
                corner = at(cells, row * width + column)
                for i in range(PIECE):
                    prefetch(source, (column + i) * across + row + GROUP)
                    piece = convert(load(source, (column + i) * across + row, PIECE), np.float64)
                    piece = standardised(piece, centre[column + i], gain[column + i])
                    store(corner, i * width, convert(piece, np.float32))
                store_runs(corner, 0, width, transposed(load_runs(corner, 0, width, PIECE, PIECE)), PIECE)
    for row in range(rows):
        for column in range(whole_columns, width, PIECE):
            store(cells, row * width + column, splat(0, np.float32, PIECE))
        for column in range(whole_columns if row < whole_rows else 0, columns):
            cell = convert(load(source, row * down + column * across, 1), np.float64)
            store(cells, row * width + column, convert(standardised(cell, centre[column], gain[column]), np.float32))


@step
def weigh_rows(cells: Pointer, rows: int, bends: FloatRows, metric: Metric, peaks: Pointer, lengths: Pointer) -> None:
    """Bend and weigh in place. Note each row's peak, which is NaN if a cell is missing, and its squared length."""
    weights, width, alarms = metric.weights, metric.weights.shape[0], metric.alarms
    for row in range(rows):
        squares = largest = splat(0, np.float32, PIECE)
        for column in range(0, width, PIECE):
            piece = load(cells, row * width + column, PIECE)
            if bends.shape[0]:
                piece = bent(piece, load(bends, column, PIECE), load(bends, width + column, PIECE))
            alarm = sided(piece, load(alarms, column, PIECE), load(alarms, width + column, PIECE))
            largest = np.maximum(largest, alarm)
            piece = piece * load(weights, column, PIECE)
            if metric.projection.shape[0]:
                piece = on_grid(piece)
            store(cells, row * width + column, piece)
            squares = multiply_add(piece, piece, squares)
        length = lane_sum(squares)
        lengths[row], peaks[row] = length, lane_maximum(largest) if length == length else length


@step
def project_rows(cells: Pointer, rows: int, lengths: Pointer, projection: FloatRows, coordinates: Pointer) -> None:
    """Replace each squared length with the residual. Rows are read and written up to a multiple of three."""
    width = projection.shape[0]
    for strip in range(0, width, _STRIP):
        for row in range(0, rows, PROJECTED_TOGETHER):
            source, sums = at(cells, row * width), at(coordinates, row * PROJECTED)
            first = second = third = splat(0, np.float32, PROJECTED)
            if strip:
                first, second = load(sums, 0, PROJECTED), load(sums, PROJECTED, PROJECTED)
                third = load(sums, 2 * PROJECTED, PROJECTED)
            for column in range(strip, smaller(strip + _STRIP, width)):
                directions = load(projection, column * PROJECTED, PROJECTED)
                first = multiply_add(source[column], directions, first)
                second = multiply_add(source[width + column], directions, second)
                third = multiply_add(source[2 * width + column], directions, third)
            store(sums, 0, first)
            store(sums, PROJECTED, second)
            store(sums, 2 * PROJECTED, third)
    for row in range(rows):
        projected = on_grid(load(coordinates, row * PROJECTED, PROJECTED))
        store(coordinates, row * PROJECTED, projected)
        left_over = residual(load(lengths, row, 1), splat(lane_sum(projected * projected), np.float32, 1))
        store(coordinates, (row + 1) * PROJECTED - 1, left_over)
        store(lengths, row, left_over)
