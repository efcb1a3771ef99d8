"""The processor's back end: the sums over trees for an array of features."""

from __future__ import annotations  # or each call would evaluate its closure's

import math
from typing import Any

import numpy as np

from hiforest.forest.filling import fill_gaps
from hiforest.forest.measuring import MEASURES, PEAK, coordinates_of, measure
from hiforest.forest.space import Metric, no_scaling
from hiforest.forest.threads import serial_products
from hiforest.forest.tiles import BLOCK
from hiforest.forest.trees import Forest
from hiforest.model.missing import REFINEMENTS
from hiforest.model.scorer import Ground, Measure

_PROBED_ROWS = 16


def complete_cells(ground: Ground, features: np.ndarray) -> np.ndarray:
    """The scaled cells, with none missing."""
    scaled = coordinates_of(features, ground.scaling)
    return complete_in_place(scaled, ground.donors, ground.forest.metric)


def complete_in_place(scaled: np.ndarray, donors: np.ndarray, metric: Metric) -> np.ndarray:
    missing = np.isnan(scaled)
    if missing.any():
        incomplete = np.flatnonzero(missing.any(axis=1))
        rows = scaled.take(incomplete, axis=0)
        with serial_products:
            fill_gaps(rows, donors, metric, REFINEMENTS)
        scaled[incomplete] = rows
    return scaled


def measure_features(ground: Ground, features: np.ndarray) -> Measure:
    # Incomplete rows go through the trees twice, unless they are common enough to look for them first.
    if len(features) > BLOCK and np.isnan(features[:_PROBED_ROWS]).any(axis=1).mean() > 0.25:
        return measure_scaled(complete_cells(ground, features))
    filled = None  # the incomplete rows, completed once for all forests

    def sums_of(forest: Forest, needed: np.ndarray | None = None) -> np.ndarray:
        nonlocal filled
        if needed is not None:
            sums, rows = np.ones((MEASURES, len(features))), np.flatnonzero(needed)
            sums[:, rows] = measure_features(ground, features[rows])(forest)
            return sums
        sums = measure(features, ground.scaling, forest)
        incomplete = np.isnan(sums[PEAK])
        if np.count_nonzero(incomplete):
            filled = filled or measure_scaled(complete_cells(ground, features[incomplete]))
            sums[:, incomplete] = filled(forest)
        return sums

    return sums_of


def measure_row(ground: Ground, row: np.ndarray) -> Measure:
    """For a matrix of one row. Its measures are numbers, since arithmetic on arrays takes longer than the trees."""

    def sums_of(forest: Forest, needed: Any = True) -> list[float]:
        sums = measure(row, ground.scaling, forest).ravel().tolist() if needed else [1.0] * MEASURES
        return measure_features(ground, row)(forest).ravel().tolist() if math.isnan(sums[PEAK]) else sums

    return sums_of


def measure_scaled(scaled: np.ndarray) -> Measure:
    return lambda forest, needed=None: measure(scaled, no_scaling(scaled.shape[1]), forest)
