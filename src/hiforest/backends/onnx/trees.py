"""The sums over trees, as ONNX nodes."""

from typing import Any

import numpy as np
from onnx import numpy_helper

from hiforest.backends.onnx.tracing import Traced
from hiforest.forest.trees import COLUMN, LEAF, LEFT, THRESHOLD, Forest

_BRANCH_LESS = 1


def tree_sums(coordinates: Traced, forest: Forest) -> tuple[Any, Any, Any]:
    """Arrays are trees x rows, so that each step runs over long stretches of memory."""
    graph = coordinates.graph
    leaves = _leaves(coordinates, forest).T if forest.depth else None

    def of_leaves(values: np.ndarray) -> Any:
        if leaves is None:
            return graph.constant(values[:, None])
        if values.ndim == 2:
            return graph.constant(values).node("Gather", leaves)
        # onnxruntime's Gather is slow on single numbers.
        picked = graph.constant(values).node("GatherElements", leaves.node("Reshape", [-1]))
        return picked.node("Reshape", [forest.tree_count, -1])

    zeros = coordinates.node("Gather", 0, axis=1) * 0
    paths = np.sum(of_leaves(forest.paths), axis=0) + zeros
    if not forest.centroids.shape[1]:
        return paths, zeros, zeros + np.inf
    gaps = of_leaves(forest.centroids) - coordinates
    distances = np.sqrt(np.sum(gaps * gaps, axis=2))
    if len(forest.factors):
        distances = distances * of_leaves(forest.factors)
    return paths, np.sum(distances, axis=0), np.min(distances, axis=0)


def _leaves(coordinates: Traced, forest: Forest) -> Any:
    """Rows x trees. Each tree is a target of its own, to which a leaf adds its number."""
    sizes, firsts = np.diff(forest.starts), forest.starts[:-1]
    nodes, thresholds = forest.nodes, forest.nodes[:, THRESHOLD].view(np.float32)
    first_leaf = np.repeat(firsts, 2 * sizes)
    is_leaf = thresholds == np.inf
    listed = ~is_leaf
    listed[2 * forest.starts[1:] - 1] = False  # a tree's last row is spare
    listed[2 * firsts] = True  # a tree of one leaf is a split with that leaf on both sides
    numbers = np.where(is_leaf, first_leaf + nodes[:, LEAF], np.cumsum(listed) - 1)
    left = (2 * first_leaf + nodes[:, LEFT])[listed]
    right = left + ~is_leaf[listed]
    leaves = coordinates.node(
        "TreeEnsemble",
        domain="ai.onnx.ml",
        n_targets=forest.tree_count,
        tree_roots=(np.cumsum(listed) - 1)[2 * firsts].tolist(),
        nodes_modes=numpy_helper.from_array(np.full(len(left), _BRANCH_LESS, np.uint8)),
        nodes_featureids=nodes[listed, COLUMN].tolist(),
        nodes_splits=numpy_helper.from_array(thresholds[listed]),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_truenodeids=numbers[left].tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        nodes_falsenodeids=numbers[right].tolist(),
        leaf_targetids=np.repeat(np.arange(forest.tree_count), sizes).tolist(),
        leaf_weights=numpy_helper.from_array((np.arange(sizes.sum()) - np.repeat(firsts, sizes)).astype(np.float32)),
    )
    return leaves.astype(np.int32) + firsts
