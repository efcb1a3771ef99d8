import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from hiforest import datasets
from hiforest.cli import sampled
from hiforest.cli.main import run


@pytest.fixture(autouse=True)
def features(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = datasets.make_features(900, 6, n_clusters=3)
    table = pd.DataFrame((data.X * 10.0 ** np.arange(6)).round(3), columns=list("abcdef"))
    table["class"] = data.labels
    table.sort_values("class").to_csv("in.csv", index=False)


def cluster(capsys, *options, source="in.csv"):
    assert run(["cluster", source, "-o", "out.csv", "--json", *options]) == 0
    return pd.read_csv("out.csv"), json.loads(capsys.readouterr().out)


def agreement(rows):
    good = rows[rows["class"] >= 0]
    return adjusted_rand_score(good["class"], good.cluster)


@pytest.mark.parametrize("options", [[], ["-k", "3"], ["--method", "hdbscan", "--min-cluster-share", "10%"]])
def test_the_classes_are_found_and_every_row_is_written(capsys, options):
    rows, summary = cluster(capsys, "--truth", "class", *options)
    assert rows.drop(columns=["cluster", "is_outlier"]).equals(pd.read_csv("in.csv"))
    assert agreement(rows) > 0.9
    assert (rows.cluster[rows.is_outlier] == -1).all()
    kept = rows[~rows.is_outlier]
    assert {each["cluster"]: each["rows"] for each in summary["clusters"]} == kept.cluster.value_counts().to_dict()
    assert summary["with_cleaning"]["agreement"] == pytest.approx(adjusted_rand_score(kept["class"], kept.cluster))


def test_it_sets_aside_what_clean_removes(capsys):
    cluster(capsys, "--truth", "class", "--outliers", "aside.csv")
    assert run(["clean", "in.csv", "-o", "kept.csv", "--ignore", "class", "--outliers", "removed.csv"]) == 0
    assert pd.read_csv("aside.csv").equals(pd.read_csv("removed.csv"))


def test_rows_outside_the_sample_get_their_cluster(capsys, monkeypatch):
    monkeypatch.setattr(sampled, "SAMPLE_ROWS", 400)
    rows, _ = cluster(capsys, "--ignore", "class", "-k", "3")
    assert agreement(rows) > 0.9


def test_labelled_anomalies_are_set_aside(capsys):
    table = pd.read_csv("in.csv")
    table.assign(bad=table.index >= 888).to_csv("in.csv", index=False)
    rows, summary = cluster(capsys, "--ignore", "class", "--label", "bad")
    assert (rows.cluster[rows.bad] == -1).all()
    assert not any("bad" in warning for warning in summary["warnings"])


def test_categories_dates_and_missing_cells(capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "size": np.r_[rng.normal(0, 1, 150), rng.normal(30, 1, 150)].round(2),
            "kind": np.repeat(["small", "large"], 150),
            "day": np.repeat(["2024-01-01", "2024-06-01"], 150),
        }
    )
    table.loc[::25, "size"] = np.nan
    table.to_csv("mixed.csv", index=False)
    rows, summary = cluster(capsys, "-k", "2", "--report", "report.html", source="mixed.csv")
    kept = rows[~rows.is_outlier]
    assert adjusted_rand_score(kept.kind, kept.cluster) == 1
    assert any("kind 'small' in 100% (overall " in each["traits"] for each in summary["clusters"])


def test_a_log_is_clustered_by_what_happened_and_not_by_when(capsys):
    rng = np.random.default_rng(0)
    start, long = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(400), "h"), rng.random(400) < 0.2
    end = start + pd.to_timedelta(rng.integers(300, 600, 400) + 1800 * long, "s")
    pd.DataFrame({"start": start, "end": end, "tip": rng.normal(3, 1, 400).round(2)}).to_csv("log.csv", index=False)
    rows, summary = cluster(capsys, "-k", "2", source="log.csv")
    assert (rows.cluster == long)[~rows.is_outlier].all()
    assert "dates left out" in summary["method"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "hdbscan", "-k", "3"], "--min-cluster-share"),
        (["--min-cluster-share", "5%"], "--method hdbscan"),
        (["-k", "1000"], "Cannot make 1,000 clusters"),
        (["--truth", "species"], "--truth"),
        (["--outliers", "in.csv"], "also the input"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(capsys, tmp_path, options, message):
    assert run(["cluster", "in.csv", "-o", "out.csv", *options]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
