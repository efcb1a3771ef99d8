"""Route rows by walking down from the root: for a few rows, or for trees too large to sweep."""

import numpy as np

from hiforest.forest.compiling import step
from hiforest.forest.tiles import LEAF_STRIDE
from hiforest.forest.trees import COLUMN, LEAF, LEFT, THRESHOLD
from hiforest.forest.vectors import Pointer, at, reinterpret


@step
def walk(
    nodes: Pointer,
    starts: Pointer,
    trees: int,
    depth: int,
    coordinates: Pointer,
    width: int,
    rows: int,
    leaves: Pointer,
) -> None:
    """Take all rows down one level of a grove's trees at a time, so that their loads overlap."""
    for row in range(rows):
        for tree in range(trees):
            leaves[tree * LEAF_STRIDE + row] = 0
    for _ in range(depth):
        for row in range(rows):
            own, reached = at(coordinates, row * width), at(leaves, row)
            for tree in range(trees):
                node = at(nodes, 8 * starts[tree] + 4 * reached[tree * LEAF_STRIDE])
                right = own[node[COLUMN]] >= reinterpret(node, np.float32)[THRESHOLD]
                reached[tree * LEAF_STRIDE] = node[LEFT] + right
    for row in range(rows):
        for tree in range(trees):
            reached = at(leaves, tree * LEAF_STRIDE + row)
            reached[0] = starts[tree] + nodes[8 * starts[tree] + 4 * reached[0] + LEAF]
