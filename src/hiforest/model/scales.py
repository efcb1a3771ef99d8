"""Learn each feature's centre, unit and bends."""

import numpy as np

from hiforest.forest.space import LIMIT, Scaling, standardised
from hiforest.forest.tiles import padded

_CLIP = 10  # a deviation counts for at most this many usual ones
_FEWEST_DEPARTURES = 3
_TAIL, _TAIL_END = 0.95, 4.5  # each side is bent until this share of its cells lies within this many units
_RARITY_POWER = 0.35
_LONE_CELL = 0.6
_SKEW_POWER = 0.5
_RARE = 0.05
_FLAG = 1
_LARGEST = np.finfo(np.float64).max / 4


def min_max_scaling(features: np.ndarray) -> Scaling:
    """The published scaling. A cell that is as good as infinite takes no part."""
    robust = robust_scaling(features, np.zeros(features.shape[1], bool), bend=False)
    centre, gain = robust.centre[: features.shape[1]], robust.gain[: features.shape[1]]
    with np.errstate(over="ignore"):
        finite = np.where(np.abs(standardised(features, centre, gain)) < LIMIT, features, centre)
        low, extent = finite.min(axis=0), np.ptp(finite, axis=0)
    return _scaling(low, np.where(extent > 0, extent, 1), np.empty((0, len(low))))


def robust_scaling(features: np.ndarray, bounded: np.ndarray, *, bend: bool) -> Scaling:
    """The unit is the mean departure from the median, of the cells that depart, with gross ones clipped."""
    ordered = np.array(features.T, np.float64, order="C")
    ordered[np.abs(ordered) > _LARGEST] = np.nan
    ordered.sort(axis=1)
    rows = ordered.shape[1]
    present = rows - np.count_nonzero(np.isnan(ordered), axis=1)
    centre = np.nan_to_num(_at(ordered, (present - 1) // 2))
    lowest, highest = ordered[:, 0], _at(ordered, present - 1)
    flags = bounded | ((lowest == 0) & (highest == 1) & ((ordered > 0).sum(axis=1) == (ordered == 1).sum(axis=1)))
    ordered -= centre[:, None]
    below, above = np.count_nonzero(ordered < 0, axis=1), np.count_nonzero(ordered > 0, axis=1)
    sides = np.array([below, above])

    def side_quantiles(share: float) -> np.ndarray:
        ranks = np.floor((sides - 1) * share).astype(int)
        found = np.array([-_at(ordered, below - 1 - ranks[0]), _at(ordered, present - above + ranks[1])])
        return np.where(sides > 0, found, 0)

    tails, usual = side_quantiles(_TAIL), side_quantiles(0.5)
    # A side with a few cells may hold nothing but gross ones.
    usual_departure = np.where(sides >= np.maximum(sides.sum(axis=0) / 5, 1), usual, np.inf).min(axis=0)
    longer = np.where(sides >= np.maximum(sides.sum(axis=0) / 5, 1), usual, 0).max(axis=0)
    departures = np.minimum(np.abs(ordered), _CLIP * longer[:, None]) / np.maximum(below + above, 1)[:, None]
    unit = np.nansum(departures, axis=1) if (present < rows).any() else departures.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        unit = np.where(unit > 0, unit * (usual_departure / longer) ** _SKEW_POWER, 0)
    unit[flags] = _FLAG

    departing = np.maximum(below + above, 1) / rows
    unknown = ~flags & (below + above < min(_FEWEST_DEPARTURES, rows // 2))
    rare = (departing < _RARE) & ~unknown
    # A constant has no unit. Where rare departures are usual, it takes theirs; elsewhere any change is a large one.
    borrowed = np.median(unit[rare]) if rare.any() else 0.0
    unit[unknown] = np.maximum(np.maximum(np.abs(centre[unknown]) * 2.0**-22, 2.0**-22), borrowed)
    # The rarer a departure, the more it weighs, but never enough to make an outlier alone.
    unit /= np.minimum(departing**-_RARITY_POWER, max(_LONE_CELL * np.sqrt(departing.sum()), 0.5))

    bends = np.empty((0, len(unit)))
    if bend:
        ends = np.clip(tails / unit, _TAIL_END, LIMIT)
        needed = np.where((sides >= 20) & ~unknown, ((ends / _TAIL_END) ** 2 - 1) / ends, 0)
        bends = needed * [[-1], [1]] if needed.any() else bends
    return _scaling(centre, unit, bends)


def _at(ordered: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return ordered[np.arange(len(ordered)), np.clip(ranks, 0, ordered.shape[1] - 1)]


def _scaling(centre: np.ndarray, unit: np.ndarray, bends: np.ndarray) -> Scaling:
    width = padded(len(centre))
    scaling = Scaling(np.zeros(width), np.ones(width), np.zeros((len(bends), width), np.float32))
    scaling.centre[: len(centre)], scaling.bends[:, : len(centre)] = centre, bends
    scaling.gain[: len(centre)] = 1 / np.clip(unit, 1 / _LARGEST, _LARGEST)
    return scaling
