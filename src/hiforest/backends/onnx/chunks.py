"""Loop over chunks of rows, so that a runtime's working memory does not grow with the batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import helper

from hiforest.backends.onnx.tracing import Graph, Traced


def by_chunks(table: Traced, compute: Callable[[Traced], Sequence[Traced]], most_rows: int) -> list[Traced]:
    """Each result of `compute` has one value for each row."""
    outer, body = table.graph, Graph("chunk")
    rows: Any = outer.node("Shape", np.int64, table, end=1).node("Squeeze")
    count = _parts(rows, most_rows)
    # A loop's results must have one size, so the last chunk is filled up with the last row.
    offsets = outer.node("Range", np.int64, 0, _parts(rows, np.maximum(count, 1)), 1)

    step, going = Traced(body, "step", np.dtype(np.int64)), Traced(body, "going", np.dtype(bool))
    positions = np.minimum(step * outer.node("Size", np.int64, offsets) + offsets, rows - 1)
    computed = compute(body.node("Gather", table.dtype, table, positions))
    results = [result.named(f"result_{place}") for place, result in enumerate(computed)]
    declared = [going.named("still_going").declared(), *(result.declared("chunk") for result in results)]
    chunk = body.finished([step.declared(), going.declared()], declared)

    stacked = [Traced(outer, f"all_{result.name}", result.dtype) for result in results]
    inputs = [count.name, outer.constant(np.array(True)).name]
    outer.nodes.append(helper.make_node("Loop", inputs, [each.name for each in stacked], body=chunk))
    end = rows.node("Unsqueeze", [0])
    return [each.node("Reshape", [-1]).node("Slice", [0], end) for each in stacked]


def _parts(whole: Any, size: Any) -> Any:
    """The quotient, rounded up."""
    return (whole + size - 1).node("Div", size)
