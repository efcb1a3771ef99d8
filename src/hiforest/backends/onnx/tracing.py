"""Record NumPy formulas as ONNX nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from hiforest.backends.arrays import ForeignArray


class Graph:
    """A step or a constant that is asked for twice is recorded once."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names: dict[bytes, str] = {}

    def constant(self, values: np.ndarray) -> "Traced":
        tensor = numpy_helper.from_array(values)
        name, is_new = self._name(tensor, "constant")
        if is_new:
            tensor.name = name
            self.constants.append(tensor)
        return Traced(self, name, values.dtype)

    def node(self, operator: str, dtype: Any, *inputs: Any, **attributes: Any) -> "Traced":
        """An input that is not traced becomes a constant."""
        names = [(each if isinstance(each, Traced) else self.constant(np.asarray(each))).name for each in inputs]
        node = helper.make_node(operator, names, [], **attributes)
        name, is_new = self._name(node, operator)
        if is_new:
            node.output.append(name)
            self.nodes.append(node)
        return Traced(self, name, np.dtype(dtype))

    def finished(self, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]) -> GraphProto:
        return helper.make_graph(self.nodes, self.name, inputs, outputs, self.constants)

    def _name(self, message: Any, kind: str) -> tuple[str, bool]:
        unused = f"{self.name}_{kind}_{len(self._names)}"
        name = self._names.setdefault(message.SerializeToString(), unused)
        return name, name == unused


def _reduced(operator: str, values: "Traced", axis: int, keepdims: bool = False) -> "Traced":
    return values.node(operator, [axis], keepdims=int(keepdims))


def _argmin(values: "Traced", axis: int) -> "Traced":
    return values.graph.node("ArgMin", np.int64, values, axis=axis, keepdims=0)


def _take(values: "Traced", indices: "Traced", axis: int = 0) -> "Traced":
    return values.node("Gather", indices, axis=axis)


@dataclass(eq=False)
class Traced(ForeignArray):
    graph: Graph
    name: str
    dtype: np.dtype

    functions: ClassVar[dict[Any, Any]] = {
        np.absolute: "Abs",
        np.add: "Add",
        np.bitwise_and: "And",
        np.divide: "Div",
        np.equal: "Equal",
        np.exp: "Exp",
        np.greater: "Greater",
        np.greater_equal: "GreaterOrEqual",
        np.isnan: "IsNaN",
        np.less: "Less",
        np.less_equal: "LessOrEqual",
        np.log: "Log",
        np.logical_not: "Not",
        np.matmul: "MatMul",
        np.maximum: "Max",
        np.minimum: "Min",
        np.multiply: "Mul",
        np.negative: "Neg",
        np.power: "Pow",
        np.rint: "Round",
        np.sqrt: "Sqrt",
        np.subtract: "Sub",
        np.where: "Where",
        np.argmin: _argmin,
        np.max: partial(_reduced, "ReduceMax"),
        np.min: partial(_reduced, "ReduceMin"),
        np.sum: partial(_reduced, "ReduceSum"),
        np.take: _take,
        np.transpose: lambda values: values.node("Transpose"),
    }

    def node(self, operator: str, *others: Any, **attributes: Any) -> "Traced":
        """Apply an operator that keeps the type."""
        return self.graph.node(operator, self.dtype, self, *others, **attributes)

    def astype(self, dtype: Any) -> "Traced":
        return self if dtype == self.dtype else self.graph.node("Cast", dtype, self, to=_onnx_type(dtype))

    def constant(self, values: np.ndarray) -> "Traced":
        return self.graph.constant(values)

    def changed(self, rows: "Traced", change: Callable[[Any], Any]) -> "Traced":
        """With `change` applied to the rows under a mask."""
        positions = self.graph.node("NonZero", np.int64, rows).T
        return self.node("ScatterND", positions, change(self.node("GatherND", positions)))

    def call(self, function: Any, dtype: np.dtype, *operands: "Traced") -> "Traced":
        return self.graph.node(function, dtype, *operands)

    def named(self, name: str) -> "Traced":
        self.graph.nodes.append(helper.make_node("Identity", [self.name], [name]))
        return Traced(self.graph, name, self.dtype)

    def declared(self, *shape: int | str, about: str = "") -> ValueInfoProto:
        return helper.make_tensor_value_info(self.name, _onnx_type(self.dtype), shape, about)


def _onnx_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
