"""What the back ends share of the way from scaled cells to the sums over trees, in whole-array steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hiforest.forest.space import PROJECTED, Metric, on_grid, residual
from hiforest.forest.trees import Forest
from hiforest.model.missing import completed
from hiforest.model.scorer import Ground, Measure

TreeSums = Callable[[Any, Forest], tuple[Any, Any, Any]]  # from coordinates to PATH, DISTANCE and NEAREST
_IS_RESIDUAL = np.arange(PROJECTED) == PROJECTED - 1


def measure_cells(ground: Ground, scaled: Any, tree_sums: TreeSums) -> Measure:
    """`scaled` has NaN for missing cells."""
    incomplete, donors = np.isnan(np.sum(scaled, axis=1)), scaled.constant(ground.donors)
    scaled = scaled.changed(incomplete, lambda rows: completed(rows, donors, ground.forest.metric))
    peak = np.max(np.abs(scaled), axis=1)

    def sums_of(forest: Forest, needed: Any = None) -> list[Any]:
        return [sums.astype(np.float64) for sums in (*tree_sums(coordinates(scaled, forest.metric), forest), peak)]

    return sums_of


def coordinates(scaled: Any, metric: Metric) -> Any:
    weighted = scaled * metric.weights
    if not len(metric.projection):
        return weighted
    rounded = on_grid(weighted)
    # In float64, since a library may take a shortcut with a product of float32 matrices.
    projected = on_grid(rounded.astype(np.float64) @ metric.projection).astype(np.float32)
    lengths = (np.sum(rows * rows, axis=1, keepdims=True) for rows in (rounded, projected))
    return np.where(_IS_RESIDUAL, residual(*lengths), projected)
