import sys

import numpy as np
import onnxruntime
import pytest
from commands import PLANTED, hiforest, records, write_trips


@pytest.fixture
def trips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Sixteenths are the same numbers in either precision.
    cells = np.rint(np.random.default_rng(0).normal([20, 5], [3, 1], (500, 2)) * 16) / 16
    cells[PLANTED, 0], cells[7, 0], cells[8, 1] = 500, -999, -1
    lines = [f"{row},{'ab'[row % 2]},{fare},{wait},\n" for row, (fare, wait) in enumerate(cells)]
    return write_trips(tmp_path / "trips.csv", lines)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_export_scores_like_the_command_also_where_a_number_means_missing(trips, capsys, dtype):
    missing = "--missing", "-999", "--missing", "unknown", "--missing", "wait=-1"
    assert hiforest("fit", trips, "-o", "model", "--ignore", "id,zone,note", *missing) == 0
    assert hiforest("score", trips, "--model", "model", "-o", "scored.csv") == 0
    capsys.readouterr()
    assert hiforest("export", "model", "-o", "model.onnx", "--dtype", dtype) == 0
    assert f"{dtype} rows of 2 columns (fare, wait)" in capsys.readouterr().err
    rows = records(trips.with_name("scored.csv"))
    table = np.array([[row["fare"], row["wait"]] for row in rows], dtype)
    scores, flagged = onnxruntime.InferenceSession("model.onnx").run(["anomaly_score", "is_outlier"], {"X": table})
    np.testing.assert_allclose(scores, [float(row["anomaly_score"]) for row in rows], rtol=1e-4)
    assert flagged[PLANTED].all() and not flagged[7]


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("model", "model.onnx", "'zone' holds categories"),
        ("trips.csv", "model.onnx", "trips.csv is not a hiforest model file"),
        ("model", "model", "never replaced"),
    ],
)
def test_a_refusal_leaves_the_files_as_they_were(trips, capsys, source, output, message):
    assert hiforest("fit", trips, "-o", "model") == 0
    before = {path: path.read_bytes() for path in trips.parent.iterdir()}
    assert hiforest("export", source, "-o", output) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in trips.parent.iterdir()} == before


@pytest.mark.parametrize(
    ("library", "extra", "command"),
    [("onnx", "onnx", ["export", "model"]), ("torch", "gpu", ["score", "trips.csv", "--device", "cuda"])],
)
def test_a_missing_extra_is_named_in_one_line(trips, capsys, monkeypatch, library, extra, command):
    for name in [name for name in sys.modules if name.startswith(f"hiforest.backends.{extra}")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    assert hiforest(*command, "-o", "out.csv") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith(f'pip install ".[{extra}]"')
