"""How kernels hold a block of rows: as tiles of GROUP rows by PIECE columns, each of which is one vector."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from hiforest.forest.compiling import step
from hiforest.forest.vectors import every_other, load, repeat

BLOCK = 256  # rows that go through the trees together, so that their keys stay in the first-level cache
GROUP = 16
PIECE = 8
TILE = GROUP * PIECE


def padded(width: int) -> int:
    return -(-width // PIECE) * PIECE


@step
def at(row: int, column: int, width: int) -> int:
    """Where a coordinate lies. A group's tiles follow each other, so group g starts at g * GROUP * width."""
    return (row & -GROUP) * width + (column & -PIECE) * GROUP + (row & GROUP - 1) * PIECE + (column & PIECE - 1)


@step
def for_each_row(by_column: np.ndarray, column: int) -> Any:
    return repeat(load(by_column, column, PIECE), GROUP)


@step
def row_sums(tile: Any) -> Any:
    fours = every_other(tile, 0) + every_other(tile, 1)
    twos = every_other(fours, 0) + every_other(fours, 1)
    return every_other(twos, 0) + every_other(twos, 1)


@step
def row_maxima(tile: Any) -> Any:
    fours = np.maximum(every_other(tile, 0), every_other(tile, 1))
    twos = np.maximum(every_other(fours, 0), every_other(fours, 1))
    return np.maximum(every_other(twos, 0), every_other(twos, 1))


@register_jitable
def aligned_floats(count: int) -> np.ndarray:
    """Uninitialised, and starting on a cache line."""
    buffer = np.empty(count + 16, np.float32)
    return buffer[-np.int64(buffer.ctypes.data) % 64 // 4 :]
