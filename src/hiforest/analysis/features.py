"""A table as one matrix of numbers, for methods that take nothing else."""

from collections.abc import Callable

import numpy as np

from hiforest.model.typical import finite_quantiles

_FARTHEST = 1e6  # in units of the scale: far enough to be off any map, near enough to square


def subsample(rows: int, most: int, seed: int = 0) -> np.ndarray:
    """The sorted positions of at most `most` rows."""
    return np.sort(np.random.default_rng(seed).choice(rows, min(most, rows), replace=False))


def scaled(features: np.ndarray, middle: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Finite values, with each missing cell at the middle."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.nan_to_num(((features - middle) / scale).clip(-_FARTHEST, _FARTHEST), copy=False)


def standardiser(features: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function that centres each column on its median and divides it by its standard deviation."""
    (middle,) = finite_quantiles(features.T, [0.5])
    with np.errstate(over="ignore", invalid="ignore"):
        deviation = np.where(np.isfinite(features), features, middle).std(axis=0)
    scale = np.where(deviation > 0, np.nan_to_num(deviation), 1.0)
    return lambda rows: scaled(rows, middle, scale)
