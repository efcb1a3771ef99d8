"""From a fitted model to an ONNX file. docs/onnx.md describes the file."""

import json
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from onnx import ModelProto, ValueInfoProto, checker, helper

from hiforest.atomic import replacing
from hiforest.backends.measuring import measure_cells
from hiforest.backends.onnx.chunks import by_chunks
from hiforest.backends.onnx.tracing import Graph, Traced
from hiforest.backends.onnx.trees import tree_sums
from hiforest.backends.plain_numbers import plain_model
from hiforest.forest.space import bent, standardised
from hiforest.forest.trees import Forest
from hiforest.model.detector import Model
from hiforest.model.groups import AnyModel
from hiforest.model.scorer import Ground, Measure
from hiforest.model.storage import FilePath

_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_CHUNK_CELLS = 2**19
_FEWEST_CHUNK_ROWS = 4
_BYTES_FOR_A_LEAF = 48  # beside its centroid, at most
_OUTPUTS = {
    "anomaly_score": "Higher is more anomalous.",
    "is_outlier": "Whether the score is above the threshold.",
    "isolation": "How soon the trees isolate the row.",
    "centroid": "How far the row is from the training rows in its leaves.",
    "supervised": "How close the row is to known anomalies.",
}


def export_model(
    model: AnyModel, path: FilePath, dtype: Any = "float64", missing: Mapping[str, Sequence[float]] | None = None
) -> None:
    """`missing` has, for some columns, the numbers that stand for a missing cell."""
    if dtype not in ("float32", "float64", np.float32, np.float64):
        raise ValueError(f"dtype must be 'float64' or 'float32', not {dtype!r}.")
    exported = _onnx_model(plain_model(model, "be exported to ONNX"), np.dtype(dtype), missing or {})
    with replacing(path) as temporary:
        temporary.write_bytes(exported.SerializeToString())


def _onnx_model(model: Model, dtype: np.dtype, missing: Mapping[str, Sequence[float]]) -> ModelProto:
    names, forests = model.columns.names, _forests(model.scorer)
    size = sum(forest.centroids.nbytes + _BYTES_FOR_A_LEAF * len(forest.paths) for forest in forests)
    if size > checker.MAXIMUM_PROTOBUF:
        raise ValueError(
            f"This model cannot be exported to ONNX: its trees take {size / 2**30:.1f} GiB, and a file holds 2. "
            "Use fewer or smaller trees."
        )
    cells = max(len(names), *(forest.tree_count * max(forest.centroids.shape[1], 4) for forest in forests))

    def scores(features: Any) -> list[Any]:
        for codes in zip_longest(*(missing.get(name, ()) for name in names), fillvalue=np.nan):
            features = np.where(features == np.array(codes, dtype), np.nan, features)
        return _scores(model, measure_features(model.scorer.ground, features, len(names)))

    graph = Graph("hiforest")
    table = Traced(graph, "X", dtype)
    score, *components = by_chunks(table, scores, max(_CHUNK_CELLS // cells, _FEWEST_CHUNK_ROWS))
    results = zip(_OUTPUTS, [score, score > model.threshold, *components], strict=True)
    outputs = [result.named(name).declared("rows", about=_OUTPUTS[name]) for name, result in results]
    inputs = [table.declared("rows", len(names), about="NaN is a missing cell.")]
    exported = model_of(graph, inputs, outputs)
    helper.set_model_props(exported, {"columns": json.dumps(names), "threshold": repr(float(model.threshold))})
    return exported


def model_of(graph: Graph, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]) -> ModelProto:
    opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
    return helper.make_model(
        graph.finished(inputs, outputs), opset_imports=opsets, ir_version=_IR_VERSION, producer_name="hiforest"
    )


def _scores(model: Model, measure: Measure) -> list[Any]:
    scorer = model.scorer
    parts = scorer.ground.parts(measure(scorer.ground.forest))
    return [scorer.score_parts(parts, measure), parts.isolation, parts.centroid, scorer.supervised(parts, measure)]


def measure_features(ground: Ground, features: Traced, columns: int) -> Measure:
    scaling = ground.scaling
    padded = features.node("Pad", [0, 0, 0, len(scaling.centre) - columns])
    scaled = standardised(padded, scaling.centre, scaling.gain).astype(np.float32)
    return measure_cells(ground, bent(scaled, *scaling.bends) if len(scaling.bends) else scaled, tree_sums)


def _forests(record: Any) -> list[Forest]:
    if isinstance(record, Forest):
        return [record]
    return [forest for field in record for forest in _forests(field)] if isinstance(record, tuple) else []
