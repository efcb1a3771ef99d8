"""The GPU's kernels. Cells and coordinates lie column by column, so that a warp's rows lie side by side."""

import triton
import triton.language as tl

from hiforest.backends.gpu.formulas import bent, standardised
from hiforest.forest import trees

_COLUMN, _THRESHOLD, _LEFT, _LEAF = map(tl.constexpr, (trees.COLUMN, trees.THRESHOLD, trees.LEFT, trees.LEAF))
_FIELDS = tl.constexpr(4)


@triton.jit(do_not_specialize=["rows"])
def scale_cells(
    features: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    rows: tl.tensor,
    centre: tl.tensor,
    gain: tl.tensor,
    bends: tl.tensor,
    scaled: tl.tensor,
    COLUMNS: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    PIECE: tl.constexpr,
) -> None:
    """`down` and `across` are the strides of `features`. `bends` may be None."""
    row = (tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS))[:, None]
    column = (tl.program_id(1).to(tl.int64) * PIECE + tl.arange(0, PIECE))[None, :]
    cells = tl.load(features + row * down + column * across, (row < rows) & (column < COLUMNS), other=0.0)
    cells = standardised(cells.to(tl.float64), tl.load(centre + column), tl.load(gain + column)).to(tl.float32)
    if bends is not None:
        cells = bent(cells, tl.load(bends + column), tl.load(bends + WIDTH + column))
    tl.store(scaled + column * rows + row, cells, row < rows)


@triton.jit(do_not_specialize=["rows", "tree_count", "depth"])
def sum_trees(
    coordinates: tl.tensor,
    rows: tl.tensor,
    tree_count: tl.tensor,
    depth: tl.tensor,
    starts: tl.tensor,
    nodes: tl.tensor,
    paths: tl.tensor,
    centroids: tl.tensor,
    factors: tl.tensor,
    sums: tl.tensor,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    PIECE: tl.constexpr,
) -> None:
    """A thread for each row, and all in one tree at a time, whose nodes they share. The last two arrays may be None."""
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    own = coordinates + tl.minimum(row, rows - 1)  # threads past the end repeat the last row
    path_sum, distance_sum = tl.zeros((ROWS,), tl.float32), tl.zeros((ROWS,), tl.float32)
    nearest = tl.full((ROWS,), float("inf"), tl.float32)
    for tree in range(tree_count):
        start = tl.load(starts + tree).to(tl.int64)
        leaf = start + _leaves(own, rows, nodes + 2 * _FIELDS * start, depth, ROWS)
        path_sum += tl.load(paths + leaf)
        if centroids is not None:
            distance = _distances(own, rows, centroids + leaf * WIDTH, WIDTH, ROWS, PIECE)
            if factors is not None:
                distance *= tl.load(factors + leaf)
            distance_sum += distance
            nearest = tl.minimum(nearest, distance)
    tl.store(sums + row, path_sum, row < rows)
    tl.store(sums + rows + row, distance_sum, row < rows)
    tl.store(sums + 2 * rows + row, nearest, row < rows)


@triton.jit
def _leaves(own: tl.tensor, rows: tl.tensor, root: tl.tensor, depth: tl.tensor, ROWS: tl.constexpr) -> tl.tensor:
    node, field = tl.zeros((ROWS,), tl.int32), tl.arange(0, _FIELDS)[None, :]
    for _ in range(depth):
        # One load fetches a whole node, and the sums that pick out its fields compile to nothing.
        fields = tl.load(root + _FIELDS * node[:, None] + field)
        coordinate = tl.load(own + tl.sum(fields * (field == _COLUMN), 1) * rows)
        threshold = tl.sum(fields * (field == _THRESHOLD), 1).to(tl.float32, bitcast=True)
        node = tl.sum(fields * (field == _LEFT), 1) + (coordinate >= threshold)
    return tl.load(root + _FIELDS * node + _LEAF)


@triton.jit
def _distances(
    own: tl.tensor, rows: tl.tensor, centroids: tl.tensor, WIDTH: tl.constexpr, ROWS: tl.constexpr, PIECE: tl.constexpr
) -> tl.tensor:
    squares = tl.zeros((ROWS, PIECE), tl.float32)
    for first in range(0, WIDTH, PIECE):
        column = (first + tl.arange(0, PIECE))[None, :]
        gaps = tl.load(own[:, None] + column * rows, column < WIDTH, other=0.0)
        gaps -= tl.load(centroids[:, None] + column, column < WIDTH, other=0.0)
        squares += gaps * gaps
    return tl.sqrt_rn(tl.sum(squares, 1))
