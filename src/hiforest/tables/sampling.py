"""A uniform sample of a stream of rows, in bounded memory."""

import numpy as np

from hiforest.tables.batch import Batch, join_batches
from hiforest.tables.table_file import TableFile


def row_keys(positions: np.ndarray, seed: int) -> np.ndarray:
    """A uniform key for each row from its position alone (SplitMix64), so pieces can be sampled apart."""
    keys = (positions.astype(np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return (keys >> np.uint64(11)).view(np.int64) * 2.0**-53


class Reservoir:
    """Every row draws a key and the lowest keys stay, so batching does not change the sample."""

    def __init__(self, table: TableFile, size: int, seed: int) -> None:
        self.rows_seen = 0
        self._table = table
        self._size = size
        self._seed = seed
        self._highest_key = 1.0
        self._batches: list[Batch] = []
        self._keys: list[np.ndarray] = []

    def add(self, batch: Batch) -> None:
        self.rows_seen += len(batch)
        keys = row_keys(batch.positions, self._seed)
        entering = keys < self._highest_key
        if entering.any():
            self._batches.append(batch.take(entering))
            self._keys.append(keys[entering])
        if sum(map(len, self._keys)) > 1.5 * self._size:
            self._shrink()

    def sample(self) -> Batch:
        """The sampled rows, in the file's order."""
        self._shrink()
        return join_batches(self._table, self._batches)

    def _shrink(self) -> None:
        keys = np.concatenate([[], *self._keys])
        if len(keys) > self._size:
            self._highest_key = np.partition(keys, self._size)[self._size]
            # Piece by piece, so that the sample is never in memory twice.
            for place, piece in enumerate(self._keys):
                staying = piece < self._highest_key
                self._batches[place], self._keys[place] = self._batches[place].take(staying), piece[staying]
