"""Put features on one scale and keep their principal components."""

from typing import NamedTuple

import numpy as np

from hiforest.analysis.features import scaled
from hiforest.model.cells import DATE
from hiforest.model.columns import Columns
from hiforest.model.containers import row_slices
from hiforest.model.typical import finite_quantiles

_RANGE = (0.005, 0.995)
_CATEGORY_RANGE = 3.0  # gives an even yes/no column about the spread that a bell-shaped one gets
_DONORS = 128
_SPARE_DIRECTIONS, _POWER_STEPS = 10, 6


class Reduction(NamedTuple):
    middle: np.ndarray
    scale: np.ndarray
    donors: np.ndarray  # scaled rows, from which missing cells are filled
    mean: np.ndarray  # of the scaled features
    axes: np.ndarray  # components x features

    def apply(self, features: np.ndarray) -> np.ndarray:
        return (_complete(features, self.middle, self.scale, self.donors) - self.mean) @ self.axes.T


def learn_reduction(features: np.ndarray, columns: Columns, components: int, seed: int = 0) -> Reduction:
    """PCA of features divided by their range, so that no unit matters.

    Dividing by the standard deviation would blow up nearly constant columns and shrink those that hold
    well-separated clusters.
    """
    lowest, low, middle, high, highest = finite_quantiles(features.T, [0, _RANGE[0], 0.5, _RANGE[1], 1])
    with np.errstate(over="ignore"):
        scale = np.where(high > low, high - low, highest - lowest)
    scale = np.where(columns.bounded, _CATEGORY_RANGE, np.where(scale > 0, scale, 1.0))
    dates = unused_dates(columns)
    scale[dates] = np.inf
    shuffled = np.random.default_rng(seed).permutation(len(features))
    fullest = shuffled[np.argsort(np.isnan(features).sum(axis=1)[shuffled], kind="stable")[:_DONORS]]
    donors = scaled(features[fullest], middle, scale)
    centred = _complete(features, middle, scale, donors)
    mean = centred.mean(axis=0)
    centred -= mean
    axes = _principal_axes(centred, min(components, int(np.sum(~dates))), seed)
    return Reduction(middle, scale, donors, mean, axes)


def unused_dates(columns: Columns) -> np.ndarray:
    """The features that are dates as such, which would only cut a log into its earlier and later rows.

    The time between two dates is used, and so are dates that have hardly anything beside them.
    """
    start, end = columns.sources.T
    dates = (start == end) & (np.array(columns.kinds) == DATE)[start]
    return dates & (np.count_nonzero(~dates) >= 2)


def _complete(features: np.ndarray, middle: np.ndarray, scale: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """Scaled rows, their missing cells taken from the nearest donor. The median may belong to another cluster."""
    rows, missing = scaled(features, middle, scale), np.isnan(features)
    for part in row_slices(np.flatnonzero(missing.any(axis=1)), max(donors.shape)):
        # Squared distances over the cells that are present, less the row's own square. Missing cells are 0.
        distances = ~missing[part] @ (donors**2).T - 2 * rows[part] @ donors.T
        rows[part] += missing[part] * donors[distances.argmin(axis=1)]
    return rows


def _principal_axes(centred: np.ndarray, count: int, seed: int) -> np.ndarray:
    """By subspace iteration, which takes less time than loading scikit-learn for it would."""
    basis = np.random.default_rng(seed).normal(size=(centred.shape[1], count + _SPARE_DIRECTIONS))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    axes = np.linalg.svd(centred @ basis, full_matrices=False).Vh[:count] @ basis.T
    return axes * np.copysign(1, (axes**3).sum(axis=1, keepdims=True))  # so that like samples give like maps
