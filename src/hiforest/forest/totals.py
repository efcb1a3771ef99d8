"""Sums between rows and the leaves that they reach."""

import numpy as np

from hiforest.forest.arrays import FloatRows, IntRows
from hiforest.forest.compiling import kernel
from hiforest.forest.tiles import PIECE
from hiforest.forest.vectors import load, store


def leaf_totals(leaves: np.ndarray, coordinates: np.ndarray, leaf_count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each leaf, the sum of the coordinates of the rows that reach it, and a column with their number."""
    totals = np.zeros((leaf_count, coordinates.shape[1]), np.float32)
    _add(leaves, coordinates, totals, True)
    return totals, np.bincount(leaves.ravel(), minlength=leaf_count).astype(np.float32)[:, None]


def mean_centroids(leaves: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """For each row, the mean of the centroids of its leaves."""
    totals = np.zeros((leaves.shape[1], centroids.shape[1]), np.float32)
    _add(leaves, centroids, totals, False)
    return totals / len(leaves)


@kernel
def _add(leaves: IntRows, terms: FloatRows, totals: FloatRows, by_leaf: bool) -> None:
    width = terms.shape[1]
    for tree in range(len(leaves)):
        for row in range(leaves.shape[1]):
            term, total = (row, leaves[tree, row]) if by_leaf else (np.int64(leaves[tree, row]), np.int32(row))
            for column in range(0, width, PIECE):
                place = total * width + column
                store(totals, place, load(totals, place, PIECE) + load(terms, term * width + column, PIECE))
