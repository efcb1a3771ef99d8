"""Route a block of rows by trying every split on all of them at once, one bit to a row.

A mask is a cache line with a bit for each row of the block. Numbers are held as planes: a mask for each of their bits.

1. Each column's keys become planes.
2. For each 4-bit digit of a column, a table holds the masks "this digit is at least d". Comparing all rows with a
   threshold then takes two of its lines for each digit.
3. For each tree, the masks "reaches leaf k or a later one" follow from each other, one for each split.
4. Those masks give the planes of the leaves' numbers.
"""

import numpy as np

from hiforest.forest.arrays import IntRows
from hiforest.forest.compiling import step
from hiforest.forest.tiles import LINE, PIECE, TILE
from hiforest.forest.trees import COLUMN, END, FIRST, KEY, MIDDLE, TEST
from hiforest.forest.vectors import (
    Pointer,
    at,
    convert,
    load,
    load_runs,
    reinterpret,
    repeat,
    splat,
    store,
    store_runs,
    transposed,
)

TABLE = 17 * LINE


@step
def pack_keys(coordinates: Pointer, width: int, gain: Pointer, shift: Pointer, key_bits: int, bits: int, lines: Pointer) -> None:
    """Fill one of each column's `bits` lines with the keys of BLOCK / `bits` rows."""
    lowest, highest = splat(0, np.float32, TILE), (1 << key_bits) - 1
    for column in range(0, width, PIECE):
        gains, shifts = repeat(load(gain, column, PIECE), PIECE), repeat(load(shift, column, PIECE), PIECE)
        for word in range(0, LINE, PIECE):
            packed, row = splat(0, np.int32, TILE), word
            for field in range(0, 32, bits):
                tile = load_runs(coordinates, row * width + column, width, PIECE, PIECE)
                if key_bits < 32:
                    keys = convert(np.minimum(np.maximum(lowest, np.floor(tile * gains) - shifts), highest), np.int32)
                else:
                    keys = reinterpret(tile + 0.0, np.int32)  # the sum makes -0 equal to 0
                    keys = keys ^ (keys >> 31 | -(2**31))
                packed, row = packed | keys << field, row + LINE
            store_runs(lines, column * bits * LINE + word, bits * LINE, transposed(packed), PIECE)


@step
def transpose_bits(lines: Pointer, bits: int) -> None:
    """Turn `bits` lines of numbers of that many bits into their planes, or back."""
    span, kept = bits >> 1, 0x0F0F0F0F if bits == 8 else 0x00FF00FF if bits == 16 else 0x0000FFFF
    while span:
        for pair in range(bits >> 1):
            place = at(lines, (pair + (pair & -span)) * LINE)
            low, high = load(place, 0, LINE), load(place, span * LINE, LINE)
            swapped = (low >> span ^ high) & kept
            store(place, 0, low ^ swapped << span)
            store(place, span * LINE, high ^ swapped)
        span >>= 1
        kept ^= kept << span


@step
def _divide(masks: Pointer, first: int, middle: int, end: int, outcome: Pointer) -> None:
    """Of the rows that reach `first` but not `end`, those in `outcome` reach `middle`."""
    between = load(masks, first * LINE, LINE) & load(outcome, 0, LINE)
    store(masks, middle * LINE, load(masks, end * LINE, LINE) | between)


@step
def run_tests(tests: Pointer, count: int, planes: Pointer, bits: int, digits: int, tables: Pointer, outcomes: Pointer) -> None:
    """For each test, the mask of the rows that go right. Tests come by column, so that the tables stay in cache."""
    tabled = -1
    for test in range(count):
        column, key = tests[2 * test + COLUMN], tests[2 * test + KEY]
        for digit in range(digits if column != tabled else 0):
            table = at(tables, digit * TABLE)
            store(table, 0, splat(-1, np.int32, LINE))
            store(table, 16 * LINE, splat(0, np.int32, LINE))
            for level in range(4):
                span, plane = 8 >> level, at(planes, (column * bits + 4 * digit + 3 - level) * LINE)
                for part in range(1 << level):
                    _divide(table, 2 * part * span, (2 * part + 1) * span, (2 * part + 2) * span, plane)
        tabled, right = column, load(tables, (key & 15) * LINE, LINE)
        for digit in range(1, digits):
            entry = at(tables, digit * TABLE + (key >> 4 * digit & 15) * LINE)
            right = load(entry, LINE, LINE) | load(entry, 0, LINE) & right
        store(outcomes, test * LINE, right)


@step
def sweep(
    splits: IntRows, start: int, count: int, outcomes: Pointer, bits: int, masks: Pointer, planes: Pointer, leaves: Pointer
) -> None:
    """Write the leaf that each row reaches, in the tree that has `count` leaves from `start`."""
    store(masks, 0, splat(-1, np.int32, LINE))
    store(masks, count * LINE, splat(0, np.int32, LINE))
    for number in range(start, start + count - 1):
        split = at(splits, 4 * number)
        _divide(masks, split[FIRST], split[MIDDLE], split[END], at(outcomes, split[TEST] * LINE))
    # Bit b of a leaf's number flips at each multiple of 2^b.
    plane = splat(0, np.int32, LINE)
    for bit in range(bits - 1, -1, -1):
        leaf = 1 << bit
        while leaf < count:
            plane, leaf = plane ^ load(masks, leaf * LINE, LINE), leaf + (2 << bit)
        store(planes, bit * LINE, plane)
    transpose_bits(planes, bits)
    row = 0
    for line in range(bits):
        for field in range(0, 32, bits):
            numbers = load(planes, line * LINE, LINE) >> field & (1 << bits) - 1
            # The minimum keeps a forged model inside its arrays.
            store(leaves, row, np.minimum(numbers, count - 1) + start)
            row += LINE
