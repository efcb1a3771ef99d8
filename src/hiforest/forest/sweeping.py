"""Route a block of rows by trying every split on all of them at once, one bit to a row.

A mask is a cache line with a bit for each row of the block. Numbers are held as planes: a mask for each of their bits.

1. Each column's keys become planes.
2. For each 4-bit digit of a column, a table holds the masks "this digit is at least d". Comparing all rows with a
   threshold then takes two of its lines for each digit.
3. For each tree, the masks "reaches leaf k or a later one" follow from each other, one for each split.
4. Those masks give the planes of the leaves' numbers.
"""

from typing import Any

import numpy as np

from hiforest.forest.compiling import formula, step
from hiforest.forest.room import TABLE, Room
from hiforest.forest.tiles import LINE, PIECE, TILE, smaller
from hiforest.forest.trees import END, FIRST
from hiforest.forest.vectors import (
    Pointer,
    at,
    keep_apart,
    load,
    load_pair,
    load_runs,
    multiply_add,
    reinterpret,
    repeat,
    splat,
    store,
    store_runs,
    transposed,
)

_WHOLE = 2.0**23  # a float32 above this is rounded to a whole number, which its lowest bits spell


@step
def sweep_sizes(starts: Pointer, trees: int, batch: int) -> tuple[int, int, int]:
    """The bits that hold a leaf's number, and the most leaves in a tree and in a batch."""
    bits, in_tree, in_batch = 8, 0, 0
    for tree in range(trees):
        own, batched = starts[tree + 1] - starts[tree], starts[smaller(tree + batch, trees)] - starts[tree]
        in_tree, in_batch = own if own > in_tree else in_tree, batched if batched > in_batch else in_batch
    while in_tree > 1 << bits:
        bits *= 2
    return bits, in_tree, in_batch


@formula
def rising(bits: Any) -> Any:
    """A float32's bits, rearranged to rise with it when read without a sign."""
    return bits ^ (bits >> 31 | -(2**31))


@step
def pack_keys(coordinates: Pointer, width: int, gain: Pointer, shift: Pointer, bits: int, lines: Pointer) -> None:
    """Fill one of each column's `bits` lines with the keys of BLOCK / `bits` rows."""
    keep_apart()
    lowest, largest = splat(_WHOLE, np.float32, TILE), (1 << bits) - 1
    for column in range(0, width, PIECE):
        gains, shifts = repeat(load(gain, column, PIECE), PIECE), lowest - repeat(load(shift, column, PIECE), PIECE)
        for word in range(0, LINE, PIECE):
            packed, row = splat(0, np.int32, TILE), word
            for field in range(0, 32, bits):
                tile = load_runs(coordinates, row * width + column, width, PIECE, PIECE)
                if bits < 32:
                    tile = np.minimum(np.maximum(lowest, multiply_add(tile, gains, shifts)), _WHOLE + largest)
                    keys = reinterpret(tile, np.int32) & largest
                else:
                    keys = rising(reinterpret(tile + 0.0, np.int32))  # the sum makes -0 equal to 0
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
def _tabulate(planes: Pointer, table: Pointer) -> None:
    """From a digit's four planes, the masks "at least 0" to "at least 16"."""
    ones, twos = load(planes, 0, LINE), load(planes, LINE, LINE)
    fours, eights = load(planes, 2 * LINE, LINE), load(planes, 3 * LINE, LINE)
    store(table, 0, splat(-1, np.int32, LINE))
    store(table, 4 * LINE, eights | fours)
    store(table, 8 * LINE, eights)
    store(table, 12 * LINE, eights & fours)
    store(table, 16 * LINE, splat(0, np.int32, LINE))
    for quarter in range(0, 16 * LINE, 4 * LINE):
        reached, passed = load(table, quarter, LINE), load(table, quarter + 4 * LINE, LINE)
        store(table, quarter + LINE, passed | reached & (twos | ones))
        store(table, quarter + 2 * LINE, passed | reached & twos)
        store(table, quarter + 3 * LINE, passed | reached & twos & ones)


@step
def _at_least(tables: Pointer, key: int, digit: int, on_lower_digits: Any) -> Any:
    entry = at(tables, digit * TABLE + (key >> 4 * digit & 15) * LINE)
    return load(entry, LINE, LINE) | load(entry, 0, LINE) & on_lower_digits


@step
def run_tests(tests: Pointer, count: int, key_bits: int, room: Room) -> None:
    """For each test, the mask of the rows that go right. Tests come by column, so that the tables stay in cache."""
    keep_apart()
    tables, tabled = room.tables, -1
    for test in range(count):
        column, key = load_pair(tests, 2 * test)
        if column != tabled:
            tabled = column
            for digit in range(key_bits // 4):
                _tabulate(at(room.keys, (column * key_bits + 4 * digit) * LINE), at(tables, digit * TABLE))
        right = _at_least(tables, key, 1, load(tables, (key & 15) * LINE, LINE))
        if key_bits > 8:
            right = _at_least(tables, key, 3, _at_least(tables, key, 2, right))
            for digit in range(4, key_bits // 4):
                right = _at_least(tables, key, digit, right)
        store(room.outcomes, test * LINE, right)


@step
def sweep(splits: Pointer, start: int, count: int, bits: int, key_bits: int, room: Room, leaves: Pointer) -> None:
    """Write the leaf that each row reaches, in the tree that has `count` leaves from `start`."""
    keep_apart()
    masks, planes, outcomes = room.masks, room.tables, room.outcomes
    store(masks, 0, splat(-1, np.int32, LINE))
    store(masks, count * LINE, splat(0, np.int32, LINE))
    for number in range(start, start + count - 1):
        (first, middle), (end, test) = load_pair(splits, 4 * number + FIRST), load_pair(splits, 4 * number + END)
        right = load(masks, first * LINE, LINE) & load(outcomes, test * LINE, LINE)
        store(masks, middle * LINE, load(masks, end * LINE, LINE) | right)
    # Bit b of a leaf's number flips at each multiple of 2^b.
    plane = splat(0, np.int32, LINE)
    for bit in range(bits - 1, -1, -1):
        leaf = 1 << bit
        while leaf < count:
            plane, leaf = plane ^ load(masks, leaf * LINE, LINE), leaf + (2 << bit)
        store(planes, bit * LINE, plane)
    transpose_bits(planes, bits)
    fields = 32 // key_bits
    for line in range(bits):
        for field in range(0, 32, bits):
            turned = (field + line) * fields  # the keys' width decided which rows a bit stands for
            numbers = load(planes, line * LINE, LINE) >> field & (1 << bits) - 1
            # The minimum keeps a forged model inside its arrays.
            store(leaves, (turned + (turned >> 5) & 31) * LINE, np.minimum(numbers, count - 1) + start)
