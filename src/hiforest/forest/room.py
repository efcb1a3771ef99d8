"""The working memory in which a block of rows is scored."""

import threading
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hiforest.forest.arrays import aligned_empty
from hiforest.forest.compiling import step
from hiforest.forest.tiles import BLOCK, GROUP, GROVE, LEAF_STRIDE, LINE
from hiforest.forest.vectors import Pointer, at, reinterpret

TABLE = 17 * LINE  # the masks "at least 0" to "at least 16", of one digit of a key
ROW_SUMS = 2 * GROVE
_MOST_WORDS_KEPT = 2**20
_FIXED_SIZES = BLOCK, BLOCK, BLOCK, ROW_SUMS * BLOCK, GROVE * GROUP, GROVE * GROUP, GROVE * LEAF_STRIDE, 8 * TABLE
_PEAKS, _LENGTHS, _PATHS, _SUMS, _SQUARES, _OFFSETS, _LEAVES, _TABLES, _SIZED = accumulate(_FIXED_SIZES, initial=0)


class _Scratch(threading.local):
    """Each thread keeps its own, since fresh pages cost more than scoring a small table."""

    words = np.empty(0, np.float32)

    def enlarged(self, size: int) -> np.ndarray:
        words = aligned_empty((size,), np.float32)
        if size <= _MOST_WORDS_KEPT:
            self.words = words
        return words


SCRATCH = _Scratch()


class Room(NamedTuple):
    peaks: Pointer
    lengths: Pointer  # squared, until a projection leaves its residuals here
    paths: Pointer
    sums: Pointer
    squares: Pointer  # from a group's rows to a grove's centroids
    coordinates: Pointer
    cells: Pointer  # a group's, before a projection
    offsets: Pointer  # of the centroids that a group's rows reach
    leaves: Pointer  # reached in each tree of a grove
    tables: Pointer  # a column's, and later the planes of a tree's leaves
    keys: Pointer
    outcomes: Pointer  # of a batch's tests
    masks: Pointer  # a tree's, one for each leaf


@step
def lay_out(words: Pointer, coordinates: int, cells: int, keys: int, outcomes: int, masks: int) -> tuple[Room, int]:
    """From the cache lines that five of its arrays take, the room and its size in words."""
    integers, at_cells = reinterpret(words, np.int32), _SIZED + coordinates * LINE
    at_keys = at_cells + cells * LINE
    at_outcomes = at_keys + keys * LINE
    at_masks = at_outcomes + outcomes * LINE
    room = Room(
        peaks=at(words, _PEAKS),
        lengths=at(words, _LENGTHS),
        paths=at(words, _PATHS),
        sums=at(words, _SUMS),
        squares=at(words, _SQUARES),
        coordinates=at(words, _SIZED),
        cells=at(words, at_cells),
        offsets=at(integers, _OFFSETS),
        leaves=at(integers, _LEAVES),
        tables=at(integers, _TABLES),
        keys=at(integers, at_keys),
        outcomes=at(integers, at_outcomes),
        masks=at(integers, at_masks),
    )
    return room, at_masks + masks * LINE
