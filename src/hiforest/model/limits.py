"""How far a single cell may go before it makes an outlier by itself, however ordinary the rest of its row is."""

import numpy as np

from hiforest.forest.measuring import coordinates_of
from hiforest.forest.space import Scaling
from hiforest.model.sides import Sides, ordered_columns, sides_of

_FEWEST_CELLS = 50
_THIN_SIDE_MARGIN = 6.0  # for a side with too few cells to show its tail
_LEAST_LIMIT, _CONSTANT_LIMIT = 3.0, 1.0
_TAIL_POWER, _LEAST_TAIL = 1.2, 2.2
_GAP, _SIGN_GAP = 1.6, 1.15
_MOST_BEYOND = 0.015


def learn_alarms(scaled: np.ndarray, scaling: Scaling) -> np.ndarray:
    """For each side of each column, 1 / limit."""
    sides = sides_of(ordered_columns(scaled))
    usual, high = sides.quantile(0.5), sides.quantile(0.9)
    # A bend shrinks the ratios between far cells.
    stretch = 0.5 + 0.5 / (1 + np.abs(scaling.bends) * high / 4) if len(scaling.bends) else 1.0
    limits = high * np.maximum((high / np.maximum(usual, 1e-9)).clip(max=10) ** _TAIL_POWER, _LEAST_TAIL) ** stretch
    least = _LEAST_LIMIT + _THIN_SIDE_MARGIN * np.sqrt(20 / np.maximum(sides.counts, 20))
    limits = np.maximum(limits, least**stretch)
    limits = _past_the_tail(sides, limits, _GAP**stretch)
    if len(scaling.bends):
        limits[:, (sides.counts.sum(axis=0) == 0) & (scaling.bends[1] > 0)] = _CONSTANT_LIMIT

    # In a skewed quantity, such as a price, the short side ends at zero.
    zero = -coordinates_of(np.zeros((1, len(scaling.centre))), scaling)[0]
    quantity = (zero >= high[0]) & (high[1] > 2 * high[0]) & (sides.counts[1] >= _FEWEST_CELLS)
    if quantity.any():
        signed = _past_the_tail(sides, np.array([np.maximum(_SIGN_GAP * zero, 0.25), limits[1]]), _SIGN_GAP)
        limits[0] = np.where(quantity, np.minimum(signed[0], limits[0]), limits[0])
    return np.array([[-1], [1]] / limits, np.float32)


def _past_the_tail(sides: Sides, limits: np.ndarray, gap: np.ndarray | float) -> np.ndarray:
    """Move each limit out until a gap lies before it, and only a few cells beyond."""
    farthest = sides.quantile(1.0)
    if (farthest > limits).any():
        many = sides.beyond(limits) > max(_MOST_BEYOND * sides.departures.shape[1], 6)
        limits = np.where(many, farthest, limits)
    for _ in range(8):
        last = sides.nth(sides.counts - sides.beyond(limits) - 1) if (farthest > limits).any() else farthest
        if (gap * last <= limits).all():
            break
        limits = np.maximum(limits, gap * last)
    return limits
