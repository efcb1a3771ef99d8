"""A uniform sample of a stream of rows, in bounded memory."""

import numpy as np

from hiforest.tables.batch import Batch, join_batches
from hiforest.tables.table_file import TableFile


class Reservoir:
    """Every row draws a key and the lowest keys stay, so batching does not change the sample."""

    def __init__(self, table: TableFile, size: int, seed: int) -> None:
        self.rows_seen = 0
        self._table = table
        self._size = size
        self._random = np.random.default_rng(seed)
        self._highest_key = 1.0
        self._batches: list[Batch] = []
        self._keys: list[np.ndarray] = [np.empty(0)]

    def add(self, batch: Batch) -> None:
        self.rows_seen += len(batch)
        keys = self._random.random(len(batch))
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
        keys = np.concatenate(self._keys)
        if len(keys) > self._size:
            self._highest_key = np.partition(keys, self._size)[self._size]
            staying = keys < self._highest_key
            self._batches = [join_batches(self._table, self._batches).take(staying)]
            self._keys = [keys[staying]]
