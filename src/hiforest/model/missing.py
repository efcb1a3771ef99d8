"""Complete a row's missing cells from the ordinary row that its other cells resemble most."""

from typing import Any

import numpy as np

from hiforest.forest.space import Metric, weighed_on_grid

_DONORS = 128
REFINEMENTS = 3


def choose_donors(scaled: np.ndarray) -> np.ndarray:
    """From shuffled rows, the most complete ones. A cell that they lack too takes its column's centre."""
    gaps = np.count_nonzero(np.isnan(scaled[: 8 * _DONORS]), axis=1)
    return np.nan_to_num(scaled[np.argsort(gaps, kind="stable")[:_DONORS]])


def completed(scaled: Any, donors: np.ndarray, metric: Metric) -> Any:
    """Products are taken on a grid in float64, where they are exact, so every back end picks the same donor."""

    def exact(cells: Any) -> Any:
        return weighed_on_grid(cells, metric.weights).astype(np.float64)

    missing, candidates = np.isnan(scaled), exact(donors).T
    costs = np.logical_not(missing).astype(np.float64) @ candidates**2
    costs = costs - exact(np.where(missing, np.float32(0), scaled)) @ (2 * candidates)
    filled = np.where(missing, np.take(donors, np.argmin(costs, axis=1), axis=0), scaled)
    # A donor's cells break a wide table's correlations a little, which the residual would notice.
    projection = metric.projection.astype(np.float64)
    for _ in range(REFINEMENTS if len(projection) else 0):
        rebuilt = (exact(filled) @ projection @ projection.T).astype(np.float32)
        filled = np.where(missing, rebuilt / metric.weights, scaled)
    return filled
