"""Put features on one scale and keep their principal components."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from hiforest.analysis.features import scaled
from hiforest.model.typical import finite_quantiles

_RANGE = (0.005, 0.995)
_CATEGORY_RANGE = 3.0  # gives an even yes/no column about the spread that a bell-shaped one gets


class Reduction(NamedTuple):
    middle: np.ndarray
    scale: np.ndarray
    mean: np.ndarray  # of the scaled features
    axes: np.ndarray  # components x features

    def apply(self, features: np.ndarray) -> np.ndarray:
        return (scaled(features, self.middle, self.scale) - self.mean) @ self.axes.T


def learn_reduction(features: np.ndarray, bounded: np.ndarray, components: int, seed: int = 0) -> Reduction:
    """PCA of features divided by their range, so that no unit matters. A missing cell counts as the median.

    Dividing by the standard deviation would blow up nearly constant columns and shrink those that hold
    well-separated clusters.
    """
    lowest, low, middle, high, highest = finite_quantiles(features.T, [0, _RANGE[0], 0.5, _RANGE[1], 1])
    with np.errstate(over="ignore"):
        scale = np.where(high > low, high - low, highest - lowest)
    scale = np.where(bounded, _CATEGORY_RANGE, np.where(scale > 0, scale, 1.0))
    centred = scaled(features, middle, scale)
    mean = centred.mean(axis=0)
    centred -= mean
    _, _, axes = randomized_svd(centred, min(components, *centred.shape), random_state=seed)
    return Reduction(middle, scale, mean, axes)
