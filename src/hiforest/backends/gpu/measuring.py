"""The GPU's back end: the sums over trees for a tensor of features."""

import threading
from typing import Any

import numpy as np
import torch
from triton import cdiv, next_power_of_2

from hiforest.backends.gpu import kernels
from hiforest.backends.gpu.tensors import Resident, uploaded
from hiforest.backends.measuring import measure_cells
from hiforest.forest.space import Scaling
from hiforest.forest.tiles import PIECE
from hiforest.forest.trees import Forest
from hiforest.model.scorer import Ground, Measure

_ROWS = 128  # of one program: a row for each thread of four warps
_CACHE_LINE = 32  # floats
_launching = threading.Lock()  # Triton's interpreter keeps its state in globals; on a GPU a launch returns at once


def measure_features(ground: Ground, features: torch.Tensor) -> Measure:
    """The kernels index the cells of `features` with 32 bits."""
    return measure_cells(ground, scaled_cells(features, ground.scaling), tree_sums)


def scaled_cells(features: torch.Tensor, scaling: Scaling) -> Resident:
    (rows, columns), width = features.shape, len(scaling.centre)
    scaled = features.new_empty((width, rows), dtype=torch.float32)
    arrays = _arguments(features.device, scaling.centre, scaling.gain, scaling.bends)
    with _launching:
        # A fused multiply-add would round unlike the processor, and could send a row down another branch.
        kernels.scale_cells[cdiv(rows, _ROWS), width // PIECE](
            features, *features.stride(), rows, *arrays, scaled, columns, width, _ROWS, PIECE, enable_fp_fusion=False
        )
    return Resident(scaled.T)


def tree_sums(coordinates: Resident, forest: Forest) -> tuple[Any, ...]:
    by_column = coordinates.tensor.T.contiguous()
    width, rows = by_column.shape
    sums = by_column.new_empty((3, rows))
    arrays = _arguments(sums.device, forest.starts, forest.nodes, forest.paths, forest.centroids, forest.factors)
    depth, piece = int(forest.depth), min(next_power_of_2(width), _CACHE_LINE)
    with _launching:
        kernels.sum_trees[cdiv(rows, _ROWS),](
            by_column, rows, forest.tree_count, depth, *arrays, sums, width, _ROWS, piece, enable_fp_fusion=True
        )
    return tuple(map(Resident, sums))


def _arguments(device: torch.device, *arrays: np.ndarray) -> list[torch.Tensor | None]:
    return [uploaded(array, device) if array.size else None for array in arrays]
