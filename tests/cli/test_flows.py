import csv
import json
import os
import subprocess
import threading
from contextlib import contextmanager

import pyarrow.parquet
import pytest
from commands import HIFOREST, hiforest, records, summary_of

from hiforest import flow_features, load, read_flows
from hiforest.cli.main import run
from hiforest.flows.fields import IDENTITY_COLUMNS
from hiforest.flows.simulation import write_example_log


@pytest.fixture
def log(tmp_path):
    write_example_log(tmp_path / "conn.log", 300, attack_share=0.05)
    return tmp_path / "conn.log"


@contextmanager
def running(*arguments, stdin=subprocess.PIPE):
    with subprocess.Popen(
        [*HIFOREST, *arguments], stdin=stdin, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        watchdog = threading.Timer(90, process.kill)
        watchdog.start()
        try:
            yield process
        except BaseException:
            process.kill()
            raise
        finally:
            watchdog.cancel()


def test_writes_what_python_reads(log, tmp_path, capsys):
    assert run(["flows", str(log), "-o", str(tmp_path / "out.parquet"), "--window", "5", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").equals(read_flows(log, window=5))
    assert summary["rows"] == 300
    assert not set(summary["features"]) & set(IDENTITY_COLUMNS)


def test_a_broken_record_leaves_no_output(log, tmp_path, capsys):
    log.write_text(log.read_text() + "1767259000.5\tCcut\n")
    assert run(["flows", str(log), "-o", str(tmp_path / "out.csv")]) == 1
    assert "line 304: broken record" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [log]


@pytest.mark.parametrize("form", ["zeek", "csv"])
def test_a_pipe_gives_each_record_at_once_and_as_a_file_does(log, tmp_path, form):
    lines = log.read_text().splitlines(keepends=True)[:15]
    header = "".join(lines[:3]) if form == "zeek" else lines[2].removeprefix("#fields\t")
    log.write_text(header + "".join(lines[3:]))
    assert run(["flows", str(log), "-o", str(tmp_path / "out.csv"), "--window", "4"]) == 0
    expected = (tmp_path / "out.csv").read_text().splitlines(keepends=True)
    with running("flows", "-", "--window", "4") as process:
        process.stdin.write(header + lines[3])
        assert [process.stdout.readline(), process.stdout.readline()] == expected[:2]
        for line, features in zip(lines[4:], expected[2:], strict=True):
            process.stdin.write(line)
            assert process.stdout.readline() == features
    assert process.returncode == 0


def test_loads_no_heavy_library(log):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run([*HIFOREST, "flows", log], capture_output=True, text=True, env=environment, check=True)
    loaded = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "pyarrow.lib" in loaded
    assert not loaded & {"numba", "sklearn", "scipy", "pandas.core", "matplotlib"}


@pytest.fixture
def model(tmp_path):
    write_example_log(tmp_path / "train.log", 6000, attack_share=0.01, seed=1)
    assert hiforest("flows", tmp_path / "train.log", "-o", tmp_path / "train.csv") == 0
    options = ("--by", "service", "--novelty", "--label", "flow_label")
    assert hiforest("fit", tmp_path / "train.csv", *options, "-o", tmp_path / "model") == 0
    return tmp_path / "model"


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_what_identifies_a_flow_is_kept_and_is_never_a_feature(log, tmp_path, capsys, suffix):
    assert hiforest("flows", log, "-o", tmp_path / f"flows{suffix}") == 0
    summary = summary_of(capsys, "clean", tmp_path / f"flows{suffix}", "-o", tmp_path / "clean.csv")
    unused = {column["name"] for column in summary["columns"] if column["kind"] == "unused"}
    assert unused == set(IDENTITY_COLUMNS)
    assert records(tmp_path / "clean.csv")[0].keys() > unused


def test_fresh_normal_flows_raise_alerts_at_the_chosen_rate(model, tmp_path, capsys):
    write_example_log(tmp_path / "fresh.log", 10_000, seed=2)
    assert hiforest("flows", tmp_path / "fresh.log", "-o", tmp_path / "fresh.csv") == 0
    options = ("--model", model, "--alerts", "--false-alarm-rate", "0.02", "-o", tmp_path / "alerts.csv")
    assert summary_of(capsys, "score", tmp_path / "fresh.csv", *options)["share"] == pytest.approx(0.02, abs=0.007)


def test_each_attack_in_a_growing_log_is_an_alert_before_the_next_is_written(log, model):
    # Without the header, as `tail -f` gives it, and so without the labels.
    lines = [line.rpartition("\t") for line in log.read_text().splitlines()[3:]]
    attacks = [(record, kind) for record, _, kind in lines if kind != "normal"]
    scoring = ("score", "-", "--model", model, "--alerts", "--false-alarm-rate", "0.01")
    with running("flows", "-") as flows, running(*scoring, stdin=flows.stdout) as score:
        alerts = csv.DictReader(score.stdout)
        for record, kind in attacks:
            flows.stdin.write(record + "\n")
            alert = next(alerts)
            assert (alert["flow_id"], alert["nearest_kind"]) == (record.split("\t")[1], kind)
            assert alert["reason"]
        flows.stdin.close()
    assert (flows.returncode, score.returncode) == (0, 0)


@pytest.mark.parametrize("respell", [str.upper, lambda name: name.replace("_", " ").title()])
def test_times_labels_and_earlier_scores_are_no_features_under_a_respelt_header(log, tmp_path, respell):
    flows = read_flows(log)
    wanted = [respell(name) for name in flow_features(flows).column_names]
    assert flow_features(flows.rename_columns(list(map(respell, flows.column_names)))).column_names == wanted

    scored = flows.append_column("anomaly_score", flows["duration"]).append_column("is_outlier", flows["source_rst"])
    pyarrow.parquet.write_table(scored.rename_columns(list(map(respell, scored.column_names))), tmp_path / "f.parquet")
    assert run(["fit", str(tmp_path / "f.parquet"), "-o", str(tmp_path / "f.model")]) == 0
    assert list(load(tmp_path / "f.model").feature_names_in_) == wanted
