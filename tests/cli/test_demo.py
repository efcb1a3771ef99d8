import json

import pandas as pd
from browser import view

from hiforest.cli.main import run


def test_the_demo_repairs_the_clusters_and_reports_what_its_files_hold(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(["demo", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    data, clean, outliers, clusters = (
        pd.read_csv(f"hiforest-demo/{name}.csv") for name in ("data", "clean", "outliers", "clusters")
    )
    assert pd.concat([clean, outliers]).sort_values("id", ignore_index=True).equals(data)
    assert clusters.id[clusters.is_outlier].tolist() == outliers.id.tolist()
    assert summary["corrupted_found"] == (outliers.truth == "corrupted").sum() >= 0.95 * summary["corrupted"]
    assert summary["good_rows_lost"] == (outliers.truth != "corrupted").sum() <= 0.02 * len(data)
    assert summary["with_cleaning"]["agreement"] > 0.95 > 0.5 > summary["without_cleaning"]["agreement"]
    assert summary["warnings"] == []


def test_it_runs_again_and_its_page_opens(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hiforest-demo").mkdir()
    assert run(["demo"]) == 0
    assert "would be clustered differently" in capsys.readouterr().err
    seen = view((tmp_path / "hiforest-demo/report.html").read_text(encoding="utf-8"), tmp_path)
    assert seen["sections"][:3] == ["contrast", "clusters", "scores"]
    assert len(seen["images"]) == 4
    assert all(seen["images"])
    assert "Agreement with 'truth'" in seen["text"]
