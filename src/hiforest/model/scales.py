"""Learn each feature's centre, unit and bends."""

import numpy as np

from hiforest.forest.space import LIMIT, Scaling, bent, standardised
from hiforest.forest.tiles import padded
from hiforest.model.sides import Sides, count_present, count_to, ordered_columns, pick, sides_of

_CLIP = 5  # a departure counts for at most this many usual ones
_RARITY_POWER = 0.35
_LONE_CELL = 0.7
_FEWEST_DEPARTURES = 5
_MOST_NOVEL_ROWS = 0.004
_FIRST_CHANGE_WEIGHT = 3
_DECADES, _DECADES_SKEW = 30, 5
_TAIL, _TAIL_END = 0.95, 4.5  # each side is bent until this share of its cells lies within this many units
_NO_UNIT, _CONSTANT_BEND = 2.0**-20, 40
_DECADES_WEIGHT = 0.5  # such a column's many levels would drown the others
_LARGEST = np.finfo(np.float64).max / 4
_BENT_ARGUMENTS = np.geomspace(1e-3, 1e24, 256)
_BENT_RATIOS = _BENT_ARGUMENTS / bent(_BENT_ARGUMENTS, 0.0, 1.0)


def min_max_scaling(features: np.ndarray) -> Scaling:
    """The published scaling. A cell that is as good as infinite takes no part."""
    robust = linear_scaling(features)
    centre, gain = robust.centre[: features.shape[1]], robust.gain[: features.shape[1]]
    with np.errstate(over="ignore"):
        finite = np.where(np.abs(standardised(features, centre, gain)) < LIMIT, features, centre)
        low, extent = finite.min(axis=0), np.ptp(finite, axis=0)
    return _scaling(low, np.where(extent > 0, extent, 1))


def linear_scaling(features: np.ndarray) -> Scaling:
    centre, sides = _about_median(_ordered(features))
    return _scaling(centre, _units(centre, sides, np.zeros(len(centre), bool), True))


def robust_scaling(features: np.ndarray, flags: np.ndarray, *, trusted: bool) -> Scaling:
    """Only rows that are `trusted` to hold no gross value may bend a tail, or give a unit to a near constant."""
    ordered = _ordered(features)
    spanning, floors, steps = _spanning_decades(ordered)
    ordered[spanning] = bent(standardised(ordered[spanning], floors[:, None], 1 / steps[:, None]), 0.0, 1.0)
    centre, sides = _about_median(ordered)
    unit = _units(centre, sides, flags, trusted)
    bends = np.zeros((2, len(unit)))
    if trusted:
        tails = np.clip(sides.quantile(_TAIL) / unit, _TAIL_END, LIMIT)
        needed = np.interp(tails / _TAIL_END, _BENT_RATIOS, _BENT_ARGUMENTS, left=0) / tails
        bends = np.where(sides.counts >= 20, needed, 0) * [[-1], [1]]
    unit[spanning] /= _DECADES_WEIGHT
    if trusted:  # how large a change in a constant is, nothing tells: so its size counts for little
        constant = (sides.counts.sum(axis=0) == 0) & (unit < _NO_UNIT * np.maximum(np.abs(centre), 1))
        bends[:, constant] = [[-_CONSTANT_BEND], [_CONSTANT_BEND]]
    # The same curve as above, in the form that the kernels take.
    centre[spanning], bends[0, spanning], bends[1, spanning] = floors, 0, unit[spanning]
    unit[spanning] *= steps
    return _scaling(centre, unit, bends if bends.any() else None)


def flag_features(features: np.ndarray) -> np.ndarray:
    """Those that hold both 0 and 1, and nothing else."""
    flags: np.ndarray = np.isin(np.nan_to_num(features[:16]), (0, 1)).min(axis=0)
    cells = features[:, flags]
    zeros, ones = cells == 0, cells == 1
    flags[flags] = (zeros | ones | np.isnan(cells)).all(axis=0) & zeros.any(axis=0) & ones.any(axis=0)
    return flags


def _ordered(features: np.ndarray) -> np.ndarray:
    """In float64, with cells that are as good as infinite taken for missing."""
    ordered = ordered_columns(features).astype(np.float64, copy=False)
    huge = np.flatnonzero(~(np.abs(ordered[:, [0, -1]]) <= _LARGEST).all(axis=1))
    ordered[huge] = np.sort(np.where(np.abs(ordered[huge]) <= _LARGEST, ordered[huge], np.nan), axis=1)
    return ordered


def _about_median(ordered: np.ndarray) -> tuple[np.ndarray, Sides]:
    centre = np.nan_to_num(pick(ordered, (count_present(ordered) - 1) // 2))
    ordered -= centre[:, None]
    return centre, sides_of(ordered)


def _spanning_decades(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns that rise from a floor over orders of magnitude, as byte counts do; their floors and first steps."""
    present = count_present(ordered)
    floors = pick(ordered, present // 100)
    above = np.maximum(present - count_to(ordered, floors), 0)
    ranks = present - above + (above * np.array([[0.1], [0.5], [0.97]])).astype(int)
    low, middle, high = pick(ordered, ranks) - floors
    spanning = (above >= 50) & (high / _DECADES > low) & (high / _DECADES_SKEW > middle) & (low > 1 / _LARGEST)
    return spanning, floors[spanning], low[spanning]


def _units(centre: np.ndarray, sides: Sides, flags: np.ndarray, trusted: bool) -> np.ndarray:
    """The mean departure from the median, of the cells that depart, with gross ones clipped."""
    rows, departing = sides.departures.shape[1], sides.counts.sum(axis=0)
    # A side with a few cells may hold nothing but gross ones.
    usual = np.where(sides.counts >= departing / 5, sides.quantile(0.5), 0).max(axis=0)
    sizes = np.abs(sides.departures)
    np.minimum(sizes, _CLIP * np.minimum(usual, _LARGEST / _CLIP)[:, None], out=sizes)
    sizes *= 1 / np.maximum(departing, 1)[:, None]
    unit = sizes.sum(axis=1) if sides.present.min() == rows else np.nansum(sizes, axis=1)

    unit[flags] = 1
    # A constant has no unit, so any change in it is a large one. Not so in a sparse table, where that is everyday:
    # the columns that changed just once tell how often a fresh row will change another.
    once = departing == 1
    if once.sum() >= max(_MOST_NOVEL_ROWS * rows, 3):
        unit[departing == 0] = np.median(unit[once]) / _FIRST_CHANGE_WEIGHT
    else:
        fewest = 1 if trusted else min(_FEWEST_DEPARTURES, 3 + rows // 700, rows // 2)
        constant = (departing < fewest) & ~flags
        unit[constant] = np.maximum(np.abs(centre[constant]), 1) * _NO_UNIT / 4
    # The rarer a departure, the more it weighs, but never enough to make an outlier alone.
    shares = np.maximum(departing, 1) / rows
    return unit / np.minimum(shares**-_RARITY_POWER, max(_LONE_CELL * np.sqrt(shares.sum()), 0.5))


def _scaling(centre: np.ndarray, unit: np.ndarray, bends: np.ndarray | None = None) -> Scaling:
    width = padded(len(centre))
    scaling = Scaling(np.zeros(width), np.ones(width), np.zeros((0 if bends is None else 2, width), np.float32))
    scaling.centre[: len(centre)] = centre
    scaling.gain[: len(centre)] = 1 / np.clip(unit, 1 / _LARGEST, _LARGEST)
    scaling.bends[:, : len(centre)] = bends
    return scaling
