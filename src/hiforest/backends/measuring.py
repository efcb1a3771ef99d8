"""What the back ends share of the way from scaled cells to the sums over trees, in whole-array steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hiforest.forest.measuring import DISTANCE, NEAREST, PATH, PEAK, RESIDUAL
from hiforest.forest.space import PROJECTED, Metric, on_grid, residual, sided
from hiforest.forest.trees import Forest
from hiforest.model.missing import completed
from hiforest.model.scorer import Ground, Measure

TreeSums = Callable[[Any, Forest], tuple[Any, Any, Any]]  # from coordinates to PATH, DISTANCE and NEAREST
_IS_RESIDUAL = np.arange(PROJECTED) == PROJECTED - 1


def measure_cells(ground: Ground, scaled: Any, tree_sums: TreeSums) -> Measure:
    """`scaled` has NaN for missing cells."""
    incomplete, donors = np.isnan(np.sum(scaled, axis=1)), scaled.constant(ground.donors)
    scaled = scaled.changed(incomplete, lambda rows: completed(rows, donors, ground.forest.metric))
    return lambda forest, needed=None: _Sums(scaled, forest, tree_sums)


class _Sums:
    """Most forests are asked for only some of their sums, so each is finished when it is asked for."""

    def __init__(self, scaled: Any, forest: Forest, tree_sums: TreeSums) -> None:
        coordinates, residuals = _placed(scaled, forest.metric)
        paths, distances, nearest = tree_sums(coordinates, forest)
        self._finish = {
            PATH: lambda: paths,
            DISTANCE: lambda: distances,
            NEAREST: lambda: nearest,
            PEAK: lambda: np.max(sided(scaled, *forest.metric.alarms), axis=1),
            RESIDUAL: lambda: paths * 0 if residuals is None else np.max(residuals.astype(np.float32), axis=1),
        }

    def __getitem__(self, which: int) -> Any:
        return self._finish[which]().astype(np.float64)


def _placed(scaled: Any, metric: Metric) -> tuple[Any, Any]:
    """The coordinates, and after a projection a column of the residuals."""
    weighted = scaled * metric.weights
    if not len(metric.projection):
        return weighted, None
    rounded = on_grid(weighted).astype(np.float64)  # in which sums on the grid are exact, in any order
    projected = on_grid(rounded @ metric.projection)
    residuals = residual(*(np.sum(rows * rows, axis=1, keepdims=True) for rows in (rounded, projected)))
    return np.where(_IS_RESIDUAL, residuals, projected).astype(np.float32), residuals
