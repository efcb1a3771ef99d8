"""Choose the rows that a model is fitted on, and refuse a fit that is too large."""

import numpy as np

from hiforest.model.metric import MOST_UNPROJECTED
from hiforest.model.settings import Settings

_POOL_ROWS = 4096
_HELD_OUT_ROWS = 10_000
SAMPLE_ROWS = _POOL_ROWS + _HELD_OUT_ROWS
MOST_FEATURES = 100_000
MOST_SAMPLED_CELLS = 2**26
MOST_LEAF_CELLS = 2**31


def sample_sizes(columns: int, settings: Settings, tree_rows: int) -> tuple[int, int]:
    """How many rows the trees draw from, and how many more are held out to set the threshold."""
    _check_size(columns, settings, tree_rows)
    pool_rows = max(_POOL_ROWS, 4 * tree_rows, settings.n_estimators * tree_rows // 16)
    # Very wide tables get a smaller sample, so that memory stays bounded.
    shrink = min(1.0, MOST_SAMPLED_CELLS / (pool_rows + _HELD_OUT_ROWS) / max(columns, 1))
    return max(int(pool_rows * shrink), tree_rows), max(int(_HELD_OUT_ROWS * shrink), 500)


def _check_size(columns: int, settings: Settings, tree_rows: int) -> None:
    if columns > MOST_FEATURES:
        raise ValueError(f"The table has {columns:,} columns, and the limit is {MOST_FEATURES:,}.")
    centroid = {"plain": 0, "robust": min(columns, MOST_UNPROJECTED), "paper": columns}[settings.scoring]
    if settings.n_estimators * tree_rows * (20 + centroid) > MOST_LEAF_CELLS:
        raise ValueError(
            f"{settings.n_estimators:,} trees of {tree_rows:,} rows could take over 8 GB: use fewer or smaller trees."
        )


def draw_rows(
    rows: int, wanted: int, weights: np.ndarray | None, exclude: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Positions in the table, in random order. A heavy row may be drawn more than once."""
    if weights is not None:
        weights = np.array(weights, np.float64)
        weights[exclude] = 0
        if not np.isfinite(weights).all() or (weights < 0).any() or np.count_nonzero(weights) < 2:
            raise ValueError("Sample weights must be finite and not negative, and at least two must be above zero.")
        if np.ptp(np.delete(weights, exclude)):
            count, totals = min(wanted, int(np.count_nonzero(weights))), np.cumsum(weights / weights.max())
            steps = (np.arange(count) + random.random()) * (totals[-1] / count)
            return random.permutation(np.searchsorted(totals, steps))
    drawn = random.choice(rows, min(wanted, rows), replace=False)
    return drawn + np.searchsorted(exclude - np.arange(len(exclude)), drawn, side="right")
