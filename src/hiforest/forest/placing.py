"""From a group of the caller's rows, in any memory order, to rows of coordinates."""

from typing import Any, NamedTuple

import numpy as np

from hiforest.forest.arrays import FloatRows, StridedDoubles, StridedFloats
from hiforest.forest.compiling import step
from hiforest.forest.space import PROJECTED, Metric, Scaling, bent, on_grid, residual, sided, standardised
from hiforest.forest.tiles import GROUP, PIECE, smaller
from hiforest.forest.vectors import (
    Pointer,
    any_lane,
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
_AHEAD = 512  # cells between the one read and the one asked of memory
_EXACT_SQUARES, _EXACT_PROJECTION = 2.0**14, 2.0**17  # squared lengths below which float32 sums on the grid are exact
_STRIP = 128  # rows of a projection that stay in the first-level cache


class Rows(NamedTuple):
    """One of the two is empty: a kernel then needs only one signature."""

    singles: StridedFloats
    doubles: StridedDoubles


def as_rows(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not features.flags.aligned:
        features = features.copy()
    if features.dtype == _NO_SINGLES.dtype:
        return features, _NO_DOUBLES
    return _NO_SINGLES, features.astype(np.float64, copy=False)


@step
def _standardised(source: Pointer, centre: Any, gain: Any) -> Any:
    return convert(standardised(convert(load(source, 0, PIECE), np.float64), centre, gain), np.float32)


@step
def _read_scattered(
    source: Pointer, rows: int, columns: int, down: int, across: int, centre: Pointer, gain: Pointer, cells: Pointer
) -> None:
    """Standardise the cells that do not lie in whole pieces side by side, and pad each row with zeros."""
    whole_rows, whole_columns, width = rows if across == 1 else 0, columns & -PIECE, columns + PIECE - 1 & -PIECE
    if across != 1 and down == 1:
        whole_rows = rows & -PIECE
        for column in range(0, whole_columns, PIECE):
            for row in range(0, whole_rows, PIECE):
                corner = at(cells, row * width + column)
                for i in range(PIECE):
                    run = at(source, (column + i) * across + row)
                    prefetch(run, GROUP)
                    store(corner, i * width, _standardised(run, centre[column + i], gain[column + i]))
                store_runs(corner, 0, width, transposed(load_runs(corner, 0, width, PIECE, PIECE)), PIECE)
    for row in range(rows):
        if whole_columns < width:
            store(cells, row * width + whole_columns, splat(0, np.float32, PIECE))
        for column in range(whole_columns if row < whole_rows else 0, columns):
            cell = convert(load(source, row * down + column * across, 1), np.float64)
            store(cells, row * width + column, convert(standardised(cell, centre[column], gain[column]), np.float32))


@step
def weigh_rows(
    features: np.ndarray,
    first: int,
    rows: int,
    scaling: Scaling,
    metric: Metric,
    cells: Pointer,
    peaks: Pointer,
    lengths: Pointer,
) -> None:
    """Fill `cells` with weighted cells. Note each row's peak, NaN if a cell is missing, and its squared length."""
    down, across = features.strides[0] // features.itemsize, features.strides[1] // features.itemsize
    centre, gain, bends, alarms = at(scaling.centre, 0), at(scaling.gain, 0), scaling.bends, metric.alarms
    width, side_by_side = scaling.centre.shape[0], features.shape[1] & -PIECE if across == 1 else 0
    _read_scattered(at(features, first * down), rows, features.shape[1], down, across, centre, gain, cells)
    for row in range(rows):
        source, target = at(features, (first + row) * down), at(cells, row * width)
        squares = largest = splat(0, np.float32, PIECE)
        for column in range(0, width, PIECE):
            if column < side_by_side:
                prefetch(source, column + _AHEAD)
                piece = _standardised(at(source, column), load(centre, column, PIECE), load(gain, column, PIECE))
            else:
                piece = load(target, column, PIECE)
            if bends.shape[0]:
                below, above = load(bends, column, PIECE), load(bends, width + column, PIECE)
                if any_lane(above - below):  # its roots take longer than all the rest
                    piece = bent(piece, below, above)
            alarm = sided(piece, load(alarms, column, PIECE), load(alarms, width + column, PIECE))
            largest, piece = np.maximum(largest, alarm), piece * load(metric.weights, column, PIECE)
            if metric.projection.shape[0]:
                piece = on_grid(piece)
            store(target, column, piece)
            squares = multiply_add(piece, piece, squares)
        length = lane_sum(squares)
        lengths[row], peaks[row] = length, lane_maximum(largest) if length == length else length


@step
def project_rows(cells: Pointer, rows: int, lengths: Pointer, projection: FloatRows, coordinates: Pointer) -> None:
    """Replace each squared length with the residual. Rows go in pairs, so one more may be written."""
    width = projection.shape[0]
    for strip in range(0, width, _STRIP):
        for row in range(0, rows, 2):
            one, other = at(cells, row * width), at(cells, smaller(row + 1, rows - 1) * width)
            sums = at(coordinates, row * PROJECTED)
            first = second = splat(0, np.float32, PROJECTED)
            if strip:
                first, second = load(sums, 0, PROJECTED), load(sums, PROJECTED, PROJECTED)
            for column in range(strip, smaller(strip + _STRIP, width)):
                directions = load(projection, column * PROJECTED, PROJECTED)
                first = multiply_add(one[column], directions, first)
                second = multiply_add(other[column], directions, second)
            store(sums, 0, first)
            store(sums, PROJECTED, second)
    for row in range(rows):
        projected = convert(load(coordinates, row * PROJECTED, PROJECTED), np.float64)
        length, own = np.float64(lengths[row]), at(cells, row * width)
        # The residual is a difference of nearly equal sums, so those of a far row are done again in float64.
        if length >= _EXACT_SQUARES:
            squares = splat(0, np.float64, PIECE)
            for column in range(0, width, PIECE):
                piece = convert(load(own, column, PIECE), np.float64)
                squares = multiply_add(piece, piece, squares)
            length = lane_sum(squares)
        if length >= _EXACT_PROJECTION:
            projected = splat(0, np.float64, PROJECTED)
            for column in range(width):
                wide = convert(load(projection, column * PROJECTED, PROJECTED), np.float64)
                projected = multiply_add(own[column], wide, projected)
        projected = on_grid(projected)
        store(coordinates, row * PROJECTED, convert(projected, np.float32))
        left_over = residual(splat(length, np.float64, 1), lane_sum(projected * projected))
        store(lengths, row, convert(left_over, np.float32))
        coordinates[(row + 1) * PROJECTED - 1] = lengths[row]
