import json

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx.reference import ReferenceEvaluator

from hiforest import HybridIsolationForest

TABLE = np.random.default_rng(0).normal(size=(600, 3))


def test_every_output_of_a_default_model(exported):
    forest = HybridIsolationForest(random_state=0).fit(TABLE).add_anomalies(TABLE[:5] + 6)
    forest.threshold_ *= 1.1
    rows = np.random.default_rng(1).normal(size=(2003, 3)) * 3
    outputs = exported.outputs(forest, rows)
    np.testing.assert_array_equal(outputs.pop("is_outlier"), forest.is_outlier(rows))
    expected = {"anomaly_score": forest.anomaly_score(rows), **forest.score_components(rows)._asdict()}
    assert list(outputs) == list(expected)
    for name, values in outputs.items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-4, strict=True)


def test_a_score_does_not_depend_on_the_batch(exported, tmp_path):
    forest = HybridIsolationForest(n_estimators=1024, max_samples=512, random_state=0).fit(TABLE)
    whole = exported.scores(forest, TABLE)
    np.testing.assert_allclose(whole, forest.anomaly_score(TABLE), rtol=1e-4)
    for rows in (1, 65):
        scores = exported.run(tmp_path / "model.onnx", TABLE[-rows:])["anomaly_score"]
        np.testing.assert_allclose(scores, whole[-rows:], rtol=1e-5)


def test_the_standards_own_evaluator_gives_the_same_scores(tmp_path):
    forest = HybridIsolationForest(n_estimators=3, random_state=0).fit(TABLE).add_anomalies(TABLE[:5] + 6)
    forest.export_onnx(tmp_path / "model.onnx")
    rows = np.vstack([TABLE[:20] * 3, [np.nan, 1, 2]])
    (scores,) = ReferenceEvaluator(onnx.load(tmp_path / "model.onnx")).run(["anomaly_score"], {"X": rows})
    np.testing.assert_allclose(scores, forest.anomaly_score(rows), rtol=1e-4)


def test_the_file_has_standard_operators_and_names_its_columns(tmp_path):
    frame = pd.DataFrame({"fare": TABLE[:, 0], "größe": np.arange(600) % 7, "paid": TABLE[:, 1] > 0})
    forest = HybridIsolationForest(random_state=0).fit(frame)
    forest.export_onnx(tmp_path / "model.onnx")
    model = onnx.load(tmp_path / "model.onnx")
    assert {opset.domain: opset.version for opset in model.opset_import} == {"": 21, "ai.onnx.ml": 5}
    stored = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert stored == {"columns": ["fare", "größe", "paid"], "threshold": forest.threshold_}


@pytest.mark.parametrize(
    ("column", "settings", "message"),
    [
        (["a", "b"] * 300, {}, "'odd' holds categories"),
        (pd.date_range("2024", periods=600), {}, "'odd' holds dates"),
        (np.arange(600) + 2**60, {}, "'odd' holds integers too large for a float"),
        ([1, 2] * 300, {"by": "odd"}, "a forest for each value of 'odd'"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(tmp_path, column, settings, message):
    forest = HybridIsolationForest(n_estimators=5, **settings).fit(pd.DataFrame({"fare": TABLE[:, 0], "odd": column}))
    with pytest.raises(ValueError, match=f"cannot be exported to ONNX: .*{message}"):
        forest.export_onnx(tmp_path / "model.onnx")
    assert not any(tmp_path.iterdir())


def test_a_model_too_large_for_the_format_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx.checker, "MAXIMUM_PROTOBUF", 1000)
    with pytest.raises(ValueError, match="fewer or smaller trees"):
        HybridIsolationForest().fit(TABLE).export_onnx(tmp_path / "model.onnx")


def test_an_input_type_that_is_no_float_is_refused(tmp_path):
    with pytest.raises(ValueError, match="dtype must be 'float64' or 'float32', not 'int32'"):
        HybridIsolationForest().fit(TABLE).export_onnx(tmp_path / "model.onnx", "int32")
