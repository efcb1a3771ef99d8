"""From features to the coordinates in which trees split and distances are measured.

Every step rounds alike on any processor, so that no back end sends a row down another branch: the formulas use
only basic IEEE operations, and a projection adds up multiples of a power of two, which is exact in any order.
"""

from typing import Any, NamedTuple

import numpy as np

from hiforest.forest.arrays import Doubles, FloatRows, Floats, check_arrays, require
from hiforest.forest.compiling import formula
from hiforest.forest.tiles import PIECE

LIMIT = 2.0**50  # about 1e15 spreads from the centre: as good as infinite, yet its square fits a float32
PROJECTED = 32  # coordinates after a projection; the last is the residual
GRID = 32.0  # steps per unit, of what goes into a projection and what comes out
PROJECTION_GRID = 1024.0
_REACH = 4096.0


class Scaling(NamedTuple):
    """From features to scaled cells. Arrays run over the features, padded to a multiple of PIECE."""

    centre: Doubles
    gain: Doubles
    bends: FloatRows  # below the centre (negative) and above it; no rows if every column is linear

    def check(self) -> None:
        check_arrays(self)
        width = len(self.centre)
        require(
            width % PIECE == 0
            and len(self.gain) == width
            and self.bends.shape in ((0, width), (2, width))
            and np.isfinite([self.centre, self.gain, *self.bends]).all()
            and (self.bends[:1] <= 0).all()
            and (self.bends[1:] >= 0).all(),
            "the column scales do not fit together",
        )


class Metric(NamedTuple):
    """From scaled cells to a forest's coordinates."""

    weights: Floats
    projection: FloatRows  # features x PROJECTED, or no rows
    alarms: FloatRows  # what a scaled cell is multiplied by for the peak: below the centre (negative) and above it

    @property
    def width(self) -> int:
        return PROJECTED if len(self.projection) else len(self.weights)

    def check(self) -> None:
        check_arrays(self)
        require(
            len(self.weights) % PIECE == 0
            and self.projection.shape in ((0, PROJECTED), (len(self.weights), PROJECTED))
            and ((self.weights > 0) & (self.weights < 1e3)).all()
            and (np.abs(self.projection) <= 1).all()
            and self.alarms.shape == (2, len(self.weights))
            and np.isfinite(self.alarms).all()
            and (self.alarms[0] <= 0).all()
            and (self.alarms[1] >= 0).all(),
            "the column weights and their projection do not fit together",
        )


def no_scaling(width: int) -> Scaling:
    """For rows that are scaled already."""
    return Scaling(np.zeros(width), np.ones(width), np.empty((0, width), np.float32))


def weighted_metric(weights: np.ndarray) -> Metric:
    alarms = np.repeat(np.array([[-1], [1]], np.float32), len(weights), axis=1)
    return Metric(weights.astype(np.float32), np.empty((0, PROJECTED), np.float32), alarms)


@formula
def standardised(features: Any, centre: Any, gain: Any) -> Any:
    """In float64, so that no origin or unit loses digits. Back ends round the result to float32."""
    return np.minimum(np.maximum((features - centre) * gain, -LIMIT), LIMIT)


@formula
def sided(values: Any, below: Any, above: Any) -> Any:
    """Each value's size, weighted by its side of the centre."""
    return np.maximum(values * below, values * above)


@formula
def bent(values: Any, below: Any, above: Any) -> Any:
    """4 ((1 + b v)^(1/4) - 1) / b, in a form that holds at b = 0: linear near the centre, a fourth root far out."""
    root = np.sqrt(sided(values, below, above) + 1.0)
    return values * 4.0 / ((root + 1.0) * (np.sqrt(root) + 1.0))


@formula
def on_grid(values: Any) -> Any:
    return np.rint(values * GRID) * (1 / GRID)


@formula
def weighed_on_grid(cells: Any, weights: Any) -> Any:
    """Small enough that sums of their products are exact in float64."""
    return on_grid(np.minimum(np.maximum(cells * weights, -_REACH), _REACH))


@formula
def residual(squared_length: Any, squared_projection: Any) -> Any:
    return np.sqrt(np.maximum(squared_length - squared_projection, 0.0))
