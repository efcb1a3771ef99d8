import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import view
from sklearn.metrics import roc_auc_score

from hiforest import HybridIsolationForest, datasets
from hiforest.analysis import comparison, experiments
from hiforest.cli import sampled
from hiforest.cli.main import run


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = datasets.make_shapes(400)
    table = pd.DataFrame(data.X.round(3), columns=["x", "y"])
    table["attack"] = np.where(data.is_outlier, "scan", "normal")
    table.to_csv("in.csv", index=False)
    return table


def aucs(task):
    return {result["detector"]: result["auc"] for result in task["results"]}


def test_the_experiments_show_each_detectors_blind_spot(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(experiments, "NOISE_COLUMNS", (0, 200))
    assert run(["compare", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    gaussian, shapes, ring, plain, noisy = map(aucs, summary["tasks"])
    assert min(gaussian.values()) > 0.95
    assert shapes["HIF"] > shapes["Robust covariance"]
    assert ring["HIF"] > ring["Isolation forest"] + 0.1
    assert noisy["Isolation forest"] < plain["Isolation forest"] - 0.1
    assert noisy["Robust covariance"] is None
    narrow, wide = summary["distance_contrast"]
    assert wide["contrast"] < narrow["contrast"] / 5
    seen = view(Path("hiforest-compare.html").read_text(encoding="utf-8"), tmp_path)
    assert len(seen["images"]) == 3
    assert all(seen["images"])
    assert f"{ring['Isolation forest']:.3f}" in seen["text"]
    assert "not run" in seen["text"]


def test_a_labelled_table_is_ranked_without_its_labels(capsys, table):
    assert run(["compare", "in.csv", "--label", "attack", "--json", "--report", "page.html"]) == 0
    (task,) = json.loads(capsys.readouterr().out)["tasks"]
    rows = table[["x", "y"]]
    scores = HybridIsolationForest(random_state=0).fit(rows).anomaly_score(rows)
    assert aucs(task)["HIF"] == pytest.approx(roc_auc_score(table.attack == "scan", scores))
    assert list(aucs(task)) == list(comparison.DETECTORS)
    assert f"{aucs(task)['One-class SVM']:.3f}" in Path("page.html").read_text(encoding="utf-8")


def test_with_novelty_the_training_rows_are_normal_and_not_ranked():
    rows, is_anomaly = np.arange(100.0)[:, None], np.arange(100) >= 80
    task = experiments.labelled_task("rows", rows, is_anomaly, np.ones(100), novelty=True, seed=0)
    assert len(task.train) == 40
    assert task.train.max() < 80
    assert sorted([*task.train[:, 0], *task.test[:, 0]]) == list(range(100))
    assert np.array_equal(task.is_anomaly, task.test[:, 0] >= 80)


def test_rare_anomalies_of_a_large_table_are_all_ranked(capsys, monkeypatch):
    monkeypatch.setattr(sampled, "SAMPLE_ROWS", 300)
    # Ten anomalies tie with the normal rows at 9, which are a thousand in the table and few in the sample.
    x = np.r_[np.tile(np.r_[np.linspace(0, 1, 19), 9], 1000), [9] * 10]
    pd.DataFrame({"x": x, "attack": np.arange(len(x)) >= 20_000}).to_csv("in.csv", index=False)
    assert run(["compare", "in.csv", "--label", "attack", "--json"]) == 0
    (task,) = json.loads(capsys.readouterr().out)["tasks"]
    assert (task["test_rows"], task["anomalies"]) == (310, 10)
    assert 0.005 < task["results"][3]["average_precision"] < 0.02  # unweighted, it would be about 0.4


def test_a_constant_column_does_not_handicap_robust_covariance(table):
    def auc(rows):
        task = comparison.Task("", rows, rows, (table.attack == "scan").to_numpy())
        return list(comparison.run_task(task, 0))[3].auc

    assert auc(table[["x", "y"]].assign(unit=1.0)) == pytest.approx(auc(table[["x", "y"]]))


def test_a_detector_that_cannot_be_fitted_is_named(capsys):
    pd.DataFrame({"x": [0] * 97 + [5, 6, 7], "attack": [0] * 97 + [1] * 3}).to_csv("in.csv", index=False)
    assert run(["compare", "in.csv", "--label", "attack"]) == 0
    assert "Robust covariance was not run because too many rows are alike" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.csv"], "--label"),
        (["--label", "attack"], "none was named"),
        (["in.csv", "--label", "attack", "--normal", "normal,scan"], "0 of the 400 rows"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(capsys, tmp_path, arguments, message):
    assert run(["compare", *arguments]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
