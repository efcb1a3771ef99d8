"""Each column's cells on either side of a centre, in order, for quantiles that never mix the two sides."""

from typing import NamedTuple

import numpy as np


class Sides(NamedTuple):
    """Results have two rows, for the sides below and above the centre, and are distances from it."""

    departures: np.ndarray  # columns x rows, ascending, with NaN last
    present: np.ndarray
    counts: np.ndarray

    def nth(self, ranks: np.ndarray) -> np.ndarray:
        """Counted outward from the centre; 0 for an empty side."""
        ranks = np.clip(ranks, 0, self.counts - 1)
        below = -pick(self.departures, self.counts[0] - 1 - ranks[0])
        above = pick(self.departures, self.present - self.counts[1] + ranks[1])
        return np.where(self.counts > 0, [below, above], 0.0)

    def quantile(self, share: float) -> np.ndarray:
        return self.nth(((self.counts - 1) * share).astype(np.intp))

    def within(self, limits: np.ndarray) -> np.ndarray:
        """How many cells are no farther out than the limits."""
        beyond = _count_below(self.departures, -limits[0])
        return np.array(
            [self.counts[0] - beyond, _count_to(self.departures, limits[1]) - self.present + self.counts[1]]
        )


def sides_of(departures: np.ndarray) -> Sides:
    zero = np.zeros(len(departures))
    present = _count_to(departures, zero + np.inf)
    return Sides(departures, present, np.array([_count_below(departures, zero), present - _count_to(departures, zero)]))


def pick(ordered: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return ordered[np.arange(len(ordered)), np.minimum(np.maximum(ranks, 0), ordered.shape[1] - 1)]


def _count_below(ordered: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return (ordered < limits.astype(ordered.dtype)[:, None]).sum(axis=1, dtype=np.int32)


def _count_to(ordered: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return (ordered <= limits.astype(ordered.dtype)[:, None]).sum(axis=1, dtype=np.int32)
