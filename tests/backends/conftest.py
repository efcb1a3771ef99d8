import os
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

# Triton reads this on import.
if find_spec("torch") and not pytest.importorskip("torch").cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture
def gpu():
    """A real GPU, or else Triton's interpreter."""
    torch, _ = (pytest.importorskip(name, reason="the gpu extra is not installed") for name in ("torch", "triton"))
    from hiforest.backends.gpu.device import current_device
    from hiforest.backends.gpu.measuring import measure_features

    def put(values):
        return torch.tensor(values, device=current_device())

    def sums(features, ground, count):
        measured = measure_features(ground, put(features))(ground.forest)
        return np.array([measured[which].tensor.cpu().numpy() for which in range(count)])

    def evaluate(formula, values):
        from hiforest.backends.gpu.scoring import apply_in_place

        return apply_in_place(formula, put(values)).cpu().numpy()

    def scores(forest, table):
        return forest.model_.score(table, device="cuda")

    return SimpleNamespace(put=put, sums=sums, evaluate=evaluate, scores=scores)


@pytest.fixture
def exported(tmp_path):
    """onnxruntime, on files that pass ONNX's own checks."""
    import onnx
    import onnxruntime

    from hiforest.backends.onnx.export import measure_features, model_of
    from hiforest.backends.onnx.tracing import Graph, Traced

    def run(source, table):
        onnx.checker.check_model(source, full_check=True)
        session = onnxruntime.InferenceSession(source)
        return dict(zip((each.name for each in session.get_outputs()), session.run(None, {"X": table}), strict=True))

    def evaluate(formula, values, dimensions=None):
        table = Traced(Graph("test"), "X", values.dtype)
        result = formula(table).named("result")
        shape = [None] * (dimensions or formula(values).ndim)
        model = model_of(table.graph, [table.declared(*values.shape)], [result.declared(*shape)])
        return run(model.SerializeToString(), values)["result"]

    def sums(features, ground, count):
        def one(which):
            return lambda table: measure_features(ground, table, features.shape[1])(ground.forest)[which]

        return np.array([evaluate(one(which), features, 1) for which in range(count)])

    def outputs(forest, table):
        forest.export_onnx(tmp_path / "model.onnx", table.dtype)
        return run(tmp_path / "model.onnx", table)

    def scores(forest, table):
        return outputs(forest, table)["anomaly_score"]

    return SimpleNamespace(run=run, sums=sums, evaluate=evaluate, outputs=outputs, scores=scores)


@pytest.fixture(params=["gpu", "exported"])
def backend(request):
    return request.getfixturevalue(request.param)
