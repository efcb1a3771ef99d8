import subprocess
import threading

import numpy as np
import pandas as pd
import pytest
from commands import HEADER, HIFOREST, PLANTED, hiforest, records, summary_of, trip_lines, write_trips

from hiforest import HybridIsolationForest, load
from hiforest.tables import streams


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Fitted on 3,000 trips, whose planted outliers are labelled "overcharge"."""
    folder = tmp_path_factory.mktemp("model")
    lines = [
        line.replace("\n", ",overcharge\n" if row in PLANTED else ",normal\n")
        for row, line in enumerate(trip_lines(3000))
    ]
    source = write_trips(folder / "in.csv", lines, HEADER.replace("\n", ",kind\n"))
    assert hiforest("fit", source, "-o", folder / "model", "--label", "kind", "--novelty") == 0
    return folder / "model"


def scores_in(path):
    return [float(row["anomaly_score"]) for row in records(path)]


def test_every_row_gains_its_verdict_and_scoring_again_ignores_it(tmp_path):
    source, scored = write_trips(tmp_path / "in.csv"), tmp_path / "scored.csv"
    assert hiforest("score", source, "-o", scored, "--outliers", tmp_path / "odd.csv") == 0
    rows = records(scored)
    assert list(rows[0])[5:] == ["anomaly_score", "is_outlier", "p_value", "reason"]
    assert [dict(list(row.items())[:5]) for row in rows] == records(source)
    assert rows[499]["reason"].startswith("fare 750, typical")
    assert all((row["is_outlier"] == "true") == bool(row["reason"]) for row in rows)
    assert records(tmp_path / "odd.csv") == [row for row in rows if row["reason"]]
    assert hiforest("score", scored, "-o", tmp_path / "again.csv") == 0
    assert [float(row["anomaly_score.1"]) for row in records(tmp_path / "again.csv")] == scores_in(scored)


def test_a_saved_model_matches_columns_by_name_and_agrees_with_python(tmp_path, model):
    frame = pd.read_csv(write_trips(tmp_path / "in.csv", trip_lines(seed=1)), dtype={"zone": str})
    frame[["wait", "note", "fare", "zone"]].rename(columns=str.upper).to_csv(tmp_path / "in.csv", sep=";", decimal=",")
    assert hiforest("score", tmp_path / "in.csv", "--model", model, "-o", tmp_path / "out.csv") == 0
    scores = pd.read_csv(tmp_path / "out.csv", sep=";", decimal=",")["anomaly_score"]
    np.testing.assert_allclose(scores, load(model).anomaly_score(frame[["zone", "fare", "wait"]]), rtol=1e-12)


@pytest.mark.parametrize("as_array", [False, True])
def test_a_model_from_python(tmp_path, capsys, as_array):
    source, out = write_trips(tmp_path / "in.csv"), tmp_path / "out.csv"
    table = pd.read_csv(source)[["fare", "wait"]]
    table = table.to_numpy() if as_array else table
    forest = HybridIsolationForest(random_state=0).fit(table)
    forest.save(tmp_path / "model")
    command = ["score", source, "--model", tmp_path / "model", "-o", out]
    if as_array:
        assert hiforest(*command) == 1
        assert "2 unnamed columns, but the table has 5" in capsys.readouterr().err
        command += ["--ignore", "id,zone,note"]
    assert hiforest(*command) == 0
    np.testing.assert_allclose(scores_in(out), forest.anomaly_score(table), rtol=1e-12)


def test_a_false_alarm_rate_flags_the_rows_with_such_a_p_value(tmp_path, model):
    source, out = write_trips(tmp_path / "in.csv", trip_lines(4000, seed=1)), tmp_path / "out.csv"
    assert hiforest("score", source, "--model", model, "--false-alarm-rate", "5%", "-o", out) == 0
    flagged = [row["is_outlier"] == "true" for row in records(out)]
    assert flagged == [float(row["p_value"]) <= 0.05 for row in records(out)]
    assert 0.03 < np.mean(flagged) < 0.07


def test_alerts_have_a_reason_and_a_kind(tmp_path, capsys, model):
    source, out = write_trips(tmp_path / "in.csv", trip_lines(seed=1)), tmp_path / "out.csv"
    summary = summary_of(capsys, "score", source, "--model", model, "--alerts", "-o", out)
    alerts = {int(row["id"]) - 1: row for row in records(out)}
    assert len(alerts) == summary["outliers"] < 10
    assert [(alerts[row]["reason"][:4], alerts[row]["nearest_kind"]) for row in PLANTED] == [("fare", "overcharge")] * 3


def test_the_top_alerts_are_the_highest_of_the_whole_file(tmp_path, monkeypatch, model):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 3000)
    command = ["score", write_trips(tmp_path / "in.csv"), "--model", model, "--false-alarm-rate", "10%", "-o"]
    assert hiforest(*command, tmp_path / "all.csv", "--alerts") == 0
    assert hiforest(*command, tmp_path / "top.csv", "--alerts", "--top", 7) == 0
    ranked = sorted(records(tmp_path / "all.csv"), key=lambda row: -float(row["anomaly_score"]))
    assert records(tmp_path / "top.csv") == ranked[:7]
    assert hiforest(*command, tmp_path / "top.csv", "--top", len(ranked) + 1) == 0
    *flagged, next_highest = records(tmp_path / "top.csv")
    assert [row["id"] for row in flagged] == [row["id"] for row in ranked]
    assert (next_highest["is_outlier"], bool(next_highest["reason"])) == ("false", True)


def test_no_rows_give_a_header(tmp_path, model):
    (tmp_path / "in.csv").write_text(HEADER)
    assert hiforest("score", tmp_path / "in.csv", "--model", model, "-o", tmp_path / "out.csv") == 0
    assert (tmp_path / "out.csv").read_text() == HEADER.strip() + ",anomaly_score,is_outlier,p_value,reason\n"


def test_one_model_for_each_group(tmp_path):
    fares = np.random.default_rng(0).normal([20, 100], 3, (1500, 2))
    source = tmp_path / "in.csv"
    source.write_text("zone,fare\n" + "".join(f"1,{low:.2f}\n2,{high:.2f}\n" for low, high in fares))
    assert hiforest("fit", source, "--by", "zone", "-o", tmp_path / "model") == 0
    source.write_text("zone,fare\n1,100\n2,100\n1,20\n2,20\n")
    assert hiforest("score", source, "--model", tmp_path / "model", "-o", tmp_path / "out.csv") == 0
    assert [row["is_outlier"] for row in records(tmp_path / "out.csv")] == ["true", "false", "false", "true"]


@pytest.mark.parametrize(
    ("header", "row"),
    [("zone,fare,wait\n", "007,{},5\n"), ("", '{{"zone": "007", "fare": {}, "wait": 5}}\n')],
    ids=["csv", "json"],
)
def test_each_alert_comes_while_the_pipe_is_still_open(model, header, row):
    command = [*HIFOREST, "score", "-", "--model", model, "--alerts"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        watchdog = threading.Timer(90, process.kill)
        watchdog.start()
        try:
            process.stdin.write(header + row.format(500))
            assert not header or process.stdout.readline().startswith("zone,fare,wait,anomaly_score")
            assert "fare 500" in process.stdout.readline()
            process.stdin.write(row.format(20) + row.format(700))
            assert "fare 700" in process.stdout.readline()
        finally:
            process.stdin.close()
            watchdog.cancel()
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--false-alarm-rate", 1e-7], "the lowest rate that it can promise"),
        (["--false-alarm-rate", 0.1, "--contamination", 0.1], "give one of them"),
        (["--by", "zone"], "--by is settled when a model is fitted"),
        (["--label", "fare"], "a label is never a feature"),
        (["--ignore", "fare"], "the model needs"),
    ],
)
def test_options_that_cannot_go_with_the_model(tmp_path, capsys, model, options, message):
    assert (
        hiforest("score", write_trips(tmp_path / "in.csv"), "--model", model, "-o", tmp_path / "out.csv", *options) == 1
    )
    assert message in capsys.readouterr().err
