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
    keep_apart,
    lane_maximum,
    lane_sum,
    load,
    load_first,
    load_runs,
    multiply_add,
    prefetch,
    repeat,
    splat,
    store,
    store_runs,
    stretch,
    transposed,
)

_NO_SINGLES, _NO_DOUBLES = np.empty((0, 0), np.float32), np.empty((0, 0))
_AHEAD = 512  # cells between the one read and the one asked of memory
_EXACT_SQUARES, _EXACT_PROJECTION = 2.0**14, 2.0**17  # squared lengths below which float32 sums on the grid are exact
_HALF = PROJECTED // 2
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
def _standardised(cells: Any, centre: Any, gain: Any) -> Any:
    return convert(standardised(convert(cells, np.float64), centre, gain), np.float32)


@step
def _read_scattered(
    source: Pointer, rows: int, columns: int, down: int, across: int, centre: Pointer, gain: Pointer, cells: Pointer
) -> None:
    """Standardise the cells of rows that do not lie in one run, and pad each row with zeros."""
    whole_rows, whole_columns, width = 0, columns & -PIECE, columns + PIECE - 1 & -PIECE
    if down == 1:
        whole_rows = rows & -PIECE
        for column in range(0, whole_columns, PIECE):
            for row in range(0, whole_rows, PIECE):
                corner = at(cells, row * width + column)
                for i in range(PIECE):
                    run = at(source, (column + i) * across + row)
                    prefetch(run, GROUP)
                    store(corner, i * width, _standardised(load(run, 0, PIECE), centre[column + i], gain[column + i]))
                store_runs(corner, 0, width, transposed(load_runs(corner, 0, width, PIECE, PIECE)), PIECE)
    for row in range(rows):
        if whole_columns < width:
            store(cells, row * width + whole_columns, splat(0, np.float32, PIECE))
        for column in range(whole_columns if row < whole_rows else 0, columns):
            cell = convert(load(source, row * down + column * across, 1), np.float64)
            store(cells, row * width + column, convert(standardised(cell, centre[column], gain[column]), np.float32))


@step
def read_rows(features: np.ndarray, first: int, rows: int, scaling: Scaling, cells: Pointer) -> None:
    """Fill `cells` with standardised cells."""
    keep_apart()
    down, across = features.strides[0] // features.itemsize, features.strides[1] // features.itemsize
    centre, gain, source = at(scaling.centre, 0), at(scaling.gain, 0), at(features, first * down)
    width, columns = scaling.centre.shape[0], features.shape[1]
    if across != 1:
        _read_scattered(source, rows, columns, down, across, centre, gain, cells)
    whole = columns & -PIECE
    for row in range(rows if across == 1 else 0):
        for column in range(0, whole, PIECE):
            prefetch(source, row * down + column + _AHEAD)
            piece = load(source, row * down + column, PIECE)
            piece = _standardised(piece, load(centre, column, PIECE), load(gain, column, PIECE))
            store(cells, row * width + column, piece)
    for row in range(rows if across == 1 and whole < width else 0):
        piece = load_first(at(source, row * down + whole), columns - whole)
        store(cells, row * width + whole, _standardised(piece, load(centre, whole, PIECE), load(gain, whole, PIECE)))


@step
def bend_rows(cells: Pointer, rows: int, bends: FloatRows) -> None:
    """In a loop of its own, so that many pieces wait for their roots at once."""
    keep_apart()
    width = bends.shape[1]
    for row in range(0, rows * width if bends.shape[0] else 0, width):
        for column in range(0, width, PIECE):
            below, above = load(bends, column, PIECE), load(bends, width + column, PIECE)
            if any_lane(above - below):
                store(cells, row + column, bent(load(cells, row + column, PIECE), below, above))


@step
def weigh_rows(cells: Pointer, rows: int, metric: Metric, peaks: Pointer, lengths: Pointer) -> None:
    """Note each row's peak, NaN if a cell is missing, and its squared length."""
    keep_apart()
    width, alarms = metric.weights.shape[0], metric.alarms
    for row in range(rows):
        own = at(cells, row * width)
        squares = largest = splat(0, np.float32, PIECE)
        for column in range(0, width, PIECE):
            piece = load(own, column, PIECE)
            alarm = sided(piece, load(alarms, column, PIECE), load(alarms, width + column, PIECE))
            largest, piece = np.maximum(largest, alarm), piece * load(metric.weights, column, PIECE)
            if metric.projection.shape[0]:
                piece = on_grid(piece)
            store(own, column, piece)
            squares = multiply_add(piece, piece, squares)
        length = lane_sum(squares)
        lengths[row], peaks[row] = length, lane_maximum(largest) if length == length else length


@step
def _add_products(cells: Pointer, rows: int, width: int, directions: Pointer, sums: Pointer) -> None:
    """For half of the directions. Rows go four at a time, so three more may be read and written."""
    for strip in range(0, width, _STRIP):
        for row in range(0, rows, 4):
            own, totals = at(cells, row * width), load_runs(sums, row * PROJECTED, PROJECTED, 4, _HALF)
            for column in range(strip, smaller(strip + _STRIP, width)):
                factors = stretch(load_runs(own, column, width, 4, 1), _HALF)
                totals = multiply_add(factors, repeat(load(directions, column * PROJECTED, _HALF), 4), totals)
            store_runs(sums, row * PROJECTED, PROJECTED, totals, _HALF)


@step
def project_rows(cells: Pointer, rows: int, lengths: Pointer, projection: FloatRows, coordinates: Pointer) -> None:
    """Replace each squared length with the residual."""
    width = projection.shape[0]
    for row in range(rows):
        store(coordinates, row * PROJECTED, splat(0, np.float32, PROJECTED))
    for half in range(0, PROJECTED, _HALF):
        for column in range(width):
            if any_lane(load(projection, column * PROJECTED + half, _HALF)):  # many tables have few directions
                _add_products(cells, rows, width, at(projection, half), at(coordinates, half))
                break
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
