"""Score a table that is on the host, or a matrix that is on the GPU already."""

import functools
import queue
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from hiforest.backends.gpu.device import DEVICE_TYPE, current_device, runtime
from hiforest.backends.gpu.measuring import measure_features
from hiforest.backends.gpu.tensors import Resident
from hiforest.backends.plain_numbers import plain_model
from hiforest.forest.threads import in_chunks
from hiforest.model.containers import Table, as_table, row_count, slice_rows
from hiforest.model.detector import Model
from hiforest.model.groups import AnyModel

_CHUNK_CELLS = 2**24
_NARROWEST = 32  # even a narrow row needs this much working memory
_STREAMS = 4


def score_table(model: Model, table: Table) -> np.ndarray:
    """Chunks go through on several streams, so that one is copied while another is scored."""
    device, table = current_device(), as_table(table)
    model.columns.check_table(table)
    scores, streams = np.empty(row_count(table)), _idle_streams(device)

    def fill(part: slice) -> None:
        blocks = list(model.columns.blocks(slice_rows(table, part)))
        stream = streams.get()
        try:
            with runtime.stream(stream):
                features = _staged(blocks).to(device, non_blocking=True)
                scores[part] = _score(model, features).cpu().numpy()
        finally:
            streams.put(stream)

    in_chunks(fill, len(scores), _chunk_rows(model), _STREAMS)
    return scores


def is_on_device(data: Any) -> bool:
    return _is_cupy(data) or (isinstance(data, torch.Tensor) and data.device.type == DEVICE_TYPE)


def score_in_place(model: AnyModel, matrix: Any) -> Any:
    """The scores stay on the matrix's device, in its library's kind of array."""
    plain = plain_model(model, "score a matrix that is on the GPU")
    if matrix.ndim != 2 or "complex" in str(matrix.dtype):
        raise ValueError(f"Expected a 2D array of real numbers, got {matrix.dtype} of shape {tuple(matrix.shape)}.")
    plain.columns.check_table(matrix)

    def score(features: torch.Tensor) -> torch.Tensor:
        scores, step = features.new_empty(len(features), dtype=torch.float64), _chunk_rows(plain)
        for start in range(0, len(features), step):
            chunk = features[start : start + step]
            scores[start : start + step] = _score(plain, chunk if chunk.dtype == torch.float32 else chunk.double())
        return scores

    return _in_place(score, matrix)


def apply_in_place(formula: Callable[[Any], Any], values: Any) -> Any:
    """Run one of the model's NumPy formulas on an array that is on the GPU."""
    return _in_place(lambda tensor: formula(Resident(tensor)).tensor, values)


def _in_place(compute: Callable[[torch.Tensor], torch.Tensor], array: Any) -> Any:
    if _is_cupy(array):
        # DLPack orders the two libraries' streams. PyTorch has no negative strides.
        with array.device:
            tensor = torch.from_dlpack(array.copy() if min(array.strides) < 0 else array)
            return sys.modules["cupy"].from_dlpack(_in_place(compute, tensor))
    with torch.cuda.device_of(array):  # Triton launches on the current device
        result = compute(array.detach())
        runtime.synchronize()  # the model's tensors, which may be another stream's, can then be freed
    return result


def _is_cupy(data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get("cupy"), "ndarray", ()))


def _score(model: Model, features: torch.Tensor) -> torch.Tensor:
    return model.scorer.score(measure_features(model.scorer.ground, features)).tensor


def _chunk_rows(model: Model) -> int:
    return max(1, _CHUNK_CELLS // max(len(model.columns.sources), _NARROWEST))


@functools.cache
def _idle_streams(device: torch.device) -> "queue.LifoQueue[Any]":
    """All callers share a few, since PyTorch keeps working memory for each stream that it has seen."""
    streams: queue.LifoQueue[Any] = queue.LifoQueue()
    for _ in range(_STREAMS):
        streams.put(runtime.Stream())
    return streams


def _staged(blocks: list[np.ndarray]) -> torch.Tensor:
    """The blocks as one matrix in their own memory order, in memory from which the GPU can copy by itself."""
    shape, by_column = (sum(map(len, blocks)), blocks[0].shape[1]), blocks[0].strides[0] < blocks[0].strides[1]
    dtype = torch.float32 if all(block.dtype == np.float32 for block in blocks) else torch.float64
    strides = (1, shape[0]) if by_column else (shape[1], 1)
    staged = torch.empty_strided(shape, strides, dtype=dtype, device="cpu", pin_memory=DEVICE_TYPE == "cuda")
    np.concatenate(blocks, out=staged.numpy())
    return staged
