"""Each column's cells in order, and on either side of a centre, for quantiles that never mix the two sides."""

from typing import Literal, NamedTuple

import numpy as np

_TRANSPOSED_ROWS = 128  # at a time, so that they stay in cache


class Sides(NamedTuple):
    """Results have two rows, for the sides below and above the centre, and are distances from it."""

    departures: np.ndarray  # columns x rows, ascending, with NaN last
    present: np.ndarray
    counts: np.ndarray

    def nth(self, ranks: np.ndarray) -> np.ndarray:
        """Counted outward from the centre; 0 for an empty side or a negative rank."""
        places = np.array([self.counts[0] - 1 - ranks[0], self.present - self.counts[1] + ranks[1]])
        return np.where((self.counts > 0) & (ranks >= 0), np.abs(pick(self.departures, places)), 0.0)

    def quantile(self, share: float) -> np.ndarray:
        return self.nth(((self.counts - 1) * share).astype(np.intp))

    def beyond(self, limits: np.ndarray) -> np.ndarray:
        below, up_to = count_to(self.departures, -limits[0], "left"), count_to(self.departures, limits[1])
        return np.array([below, self.present - up_to])


def ordered_columns(rows: np.ndarray) -> np.ndarray:
    """Columns x rows, ascending, with NaN last."""
    ordered = np.empty(rows.shape[::-1], rows.dtype)
    for start in range(0, len(rows), _TRANSPOSED_ROWS):
        ordered[:, start : start + _TRANSPOSED_ROWS] = rows[start : start + _TRANSPOSED_ROWS].T
    ordered.sort(axis=1)
    return ordered


def sides_of(departures: np.ndarray) -> Sides:
    sides = Sides(departures, count_present(departures), np.empty(0))
    return sides._replace(counts=sides.beyond(np.zeros((2, len(departures)))))


def pick(ordered: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return ordered[np.arange(len(ordered)), np.minimum(np.maximum(ranks, 0), ordered.shape[1] - 1)]


def count_present(ordered: np.ndarray) -> np.ndarray:
    if np.isnan(ordered[:, -1]).any():
        return count_to(ordered, np.full(len(ordered), np.inf))
    return np.full(len(ordered), ordered.shape[1])


def count_to(ordered: np.ndarray, limits: np.ndarray, side: Literal["left", "right"] = "right") -> np.ndarray:
    pairs = zip(ordered, limits.astype(ordered.dtype), strict=True)
    return np.array([column.searchsorted(limit, side) for column, limit in pairs], np.intp)
