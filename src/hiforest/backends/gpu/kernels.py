"""The GPU's kernels. Cells and coordinates lie column by column, so that neighbouring threads read neighbouring rows."""

import triton
import triton.language as tl

from hiforest.backends.gpu.formulas import bent, standardised
from hiforest.forest import trees

_COLUMN, _THRESHOLD, _LEFT, _LEAF = map(tl.constexpr, (trees.COLUMN, trees.THRESHOLD, trees.LEFT, trees.LEAF))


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
        cells = bent(cells, tl.load(bends + column), tl.load(bends + WIDTH + column)).to(tl.float32)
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
    TREES: tl.constexpr,
    PIECE: tl.constexpr,
) -> None:
    """Take ROWS rows down TREES trees at a time. `centroids` and `factors` may be None."""
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    # Lanes past the end repeat the last row and the last tree, so that no load needs a mask.
    own = (coordinates + tl.minimum(row, rows - 1))[:, None]
    path_sums = tl.zeros((ROWS, TREES), tl.float32)
    distance_sums = tl.zeros((ROWS, TREES), tl.float32)
    nearest = tl.full((ROWS, TREES), float("inf"), tl.float32)
    for first in range(0, tree_count, TREES):
        tree = (first + tl.arange(0, TREES))[None, :]
        start = tl.load(starts + tl.minimum(tree, tree_count - 1)).to(tl.int64)
        leaf = start + _leaves(own, rows, nodes + 8 * start, depth, ROWS, TREES)
        path_sums += tl.where(tree < tree_count, tl.load(paths + leaf), 0.0)
        if centroids is not None:
            distances = _distances(own, rows, centroids + leaf * WIDTH, WIDTH, PIECE)
            if factors is not None:
                distances *= tl.load(factors + leaf)
            distance_sums += tl.where(tree < tree_count, distances, 0.0)
            nearest = tl.minimum(nearest, distances)
    tl.store(sums + row, tl.sum(path_sums, 1), row < rows)
    tl.store(sums + rows + row, tl.sum(distance_sums, 1), row < rows)
    tl.store(sums + 2 * rows + row, tl.min(nearest, 1), row < rows)


@triton.jit
def _leaves(
    own: tl.tensor, rows: tl.tensor, roots: tl.tensor, depth: tl.tensor, ROWS: tl.constexpr, TREES: tl.constexpr
) -> tl.tensor:
    node = tl.zeros((ROWS, TREES), tl.int32)
    for _ in range(depth):
        fields = roots + 4 * node
        coordinate = tl.load(own + tl.load(fields + _COLUMN) * rows)
        threshold = tl.load(fields + _THRESHOLD).to(tl.float32, bitcast=True)
        node = tl.load(fields + _LEFT) + (coordinate >= threshold).to(tl.int32)
    return tl.load(roots + 4 * node + _LEAF)


@triton.jit
def _distances(
    own: tl.tensor, rows: tl.tensor, centroids: tl.tensor, WIDTH: tl.constexpr, PIECE: tl.constexpr
) -> tl.tensor:
    squares = tl.zeros(centroids.shape, tl.float32)
    for first in range(0, WIDTH, PIECE):
        column = (first + tl.arange(0, PIECE))[None, None, :]
        gaps = tl.load(own[:, :, None] + column * rows) - tl.load(centroids[:, :, None] + column)
        squares += tl.sum(gaps * gaps, 2)
    return tl.sqrt_rn(squares)
