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
    for level in range(depth):
        for tree in range(trees):
            root, reached = at(nodes, 8 * starts[tree]), at(leaves, tree * LEAF_STRIDE)
            for row in range(rows):
                node = at(root, 4 * reached[row] if level else 0)
                right = coordinates[row * width + node[COLUMN]] >= reinterpret(node, np.float32)[THRESHOLD]
                child = node[LEFT] + right
                reached[row] = child if level < depth - 1 else starts[tree] + root[4 * child + LEAF]
