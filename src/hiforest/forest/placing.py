"""Read a group of rows from the caller's array, in any memory order, and give their coordinates as tiles."""

from typing import Any, NamedTuple

import numpy as np

from hiforest.forest.arrays import Doubles, FloatRows, Floats, StridedDoubles, StridedFloats
from hiforest.forest.compiling import step
from hiforest.forest.space import PROJECTED, Metric, Scaling, bent, on_grid, residual, sided, standardised
from hiforest.forest.tiles import GROUP, PIECE, TILE, for_each_row, row_maxima, row_sums
from hiforest.forest.vectors import (
    convert,
    interleave,
    load,
    load_runs,
    multiply_add,
    splat,
    store,
    store_runs,
)

_NO_SINGLES, _NO_DOUBLES = np.empty((0, 0), np.float32), np.empty((0, 0))


class Rows(NamedTuple):
    """One of the two is empty: a kernel then needs only one signature."""

    singles: StridedFloats
    doubles: StridedDoubles


def as_rows(features: np.ndarray) -> Rows:
    if not features.flags.aligned:
        features = features.copy()
    if features.dtype == np.float32:
        return Rows(features, _NO_DOUBLES)
    return Rows(_NO_SINGLES, features.astype(np.float64, copy=False))


@step
def _read_tile(features: np.ndarray, row: int, column: int, spare: np.ndarray) -> Any:
    down, across = features.strides[0] // features.itemsize, features.strides[1] // features.itemsize
    rows, columns = min(len(features) - row, GROUP), min(features.shape[1] - column, PIECE)
    if rows * columns == TILE and across == 1:
        return convert(load_runs(features, row * down + column, down, GROUP, PIECE), np.float64)
    if rows * columns == TILE and down == 1:
        by_column = load_runs(features, row + column * across, across, PIECE, GROUP)
        return convert(interleave(interleave(interleave(by_column))), np.float64)
    store(spare, 0, splat(0.0, TILE))
    for j in range(columns):
        for i in range(rows):
            spare[i * PIECE + j] = features[np.uint64(row + i), np.uint64(column + j)]
    return load(spare, 0, TILE)


@step
def scale_group(rows: Rows, row: int, scaling: Scaling, metric: Metric, group: Floats, spare: Doubles) -> Any:
    """Fill `group` with weighted cells. Return each row's squared length, and its largest scaled cell or NaN."""
    squares = peaks = splat(np.float32(0), TILE)
    for column in range(0, len(scaling.centre), PIECE):
        if len(rows.singles):
            features = _read_tile(rows.singles, row, column, spare)
        else:
            features = _read_tile(rows.doubles, row, column, spare)
        centre, gain = for_each_row(scaling.centre, column), for_each_row(scaling.gain, column)
        tile = convert(standardised(features, centre, gain), np.float32)
        if len(scaling.bends):
            above = for_each_row(scaling.bends, len(scaling.centre) + column)
            tile = bent(tile, for_each_row(scaling.bends, column), above)
        above = for_each_row(metric.alarms, len(scaling.centre) + column)
        peaks = np.maximum(peaks, sided(tile, for_each_row(metric.alarms, column), above))
        tile = tile * for_each_row(metric.weights, column)
        if len(metric.projection):
            tile = on_grid(tile)
        store(group, column * GROUP, tile)
        squares = multiply_add(tile, tile, squares)
    squared_lengths = row_sums(squares)
    return squared_lengths, row_maxima(peaks) + np.minimum(squared_lengths, 0.0)


@step
def project_group(scaled: np.ndarray, squared_lengths: Any, projection: FloatRows, group: np.ndarray) -> None:
    for row in range(0, GROUP, 4):
        first = second = third = fourth = splat(np.float32(0), PROJECTED)
        for piece in range(0, len(projection), PIECE):
            cells = scaled[np.uint64(piece * GROUP + row * PIECE) :]
            for j in range(PIECE):
                directions = load(projection, (piece + j) * PROJECTED, PROJECTED)
                first = multiply_add(cells[j], directions, first)
                second = multiply_add(cells[j + PIECE], directions, second)
                third = multiply_add(cells[j + 2 * PIECE], directions, third)
                fourth = multiply_add(cells[j + 3 * PIECE], directions, fourth)
        store_runs(group, row * PIECE, TILE, on_grid(first), PIECE)
        store_runs(group, (row + 1) * PIECE, TILE, on_grid(second), PIECE)
        store_runs(group, (row + 2) * PIECE, TILE, on_grid(third), PIECE)
        store_runs(group, (row + 3) * PIECE, TILE, on_grid(fourth), PIECE)
    squares = splat(np.float32(0), TILE)
    for column in range(0, PROJECTED, PIECE):
        tile = load(group, column * GROUP, TILE)
        squares = multiply_add(tile, tile, squares)
    store_runs(group, (PROJECTED - PIECE) * GROUP + PIECE - 1, PIECE, residual(squared_lengths, row_sums(squares)), 1)
