"""`--scheduler` gives what the same command gives on one machine."""

import socket
import sys
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from clusters import client, die_once  # noqa: F401
from commands import hiforest, records, summary_of
from frames import trips, with_cells

from hiforest.model.sampling import SAMPLE_ROWS
from hiforest.tables import parquet_folder
from hiforest.tables.outputs import Outputs

ROWS = 3 * SAMPLE_ROWS
PLANTED = [1, ROWS // 2, ROWS - 1]
TABLE = with_cells(trips(ROWS).sort_by("start"), "fare", PLANTED, [500.0, 600.0, -500.0])
TABLE = TABLE.append_column("id", [np.arange(ROWS)])
TABLE = TABLE.append_column("kind", [np.where(np.arange(ROWS) % 9000 == 2, "fraud", "")])
FEW = ("--trees", 10)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trips")
    cuts = [0, 0, 3, ROWS // 2, ROWS - 100, ROWS]
    for number, (start, end) in enumerate(pairwise(cuts)):
        pq.write_table(TABLE[start:end], folder / f"part.{8 + number}.parquet", row_group_size=4000)
    return folder


@pytest.fixture
def cluster(client, monkeypatch, tmp_path):  # noqa: F811
    monkeypatch.setattr(parquet_folder, "PIECE_CELLS", 50_000)
    monkeypatch.chdir(tmp_path)
    return "--scheduler", client.scheduler.address


@pytest.mark.parametrize(
    "command",
    [
        ["clean"],
        ["clean", "--label", "kind", "--contamination", "1.3%"],
        ["score", "--by", "payment"],
        ["score", "--alerts", "--false-alarm-rate", "1%"],
    ],
    ids=" ".join,
)
def test_rows_and_summary_equal_the_local_ones(command, source, cluster, capsys):
    local = summary_of(capsys, *command, source, *FEW, "-o", "a.parquet", "--outliers", "b.parquet")
    assert summary_of(capsys, *command, source, *FEW, "-o", "a", "--outliers", "b", *cluster) == local
    assert pq.read_table("a").equals(pq.read_table("a.parquet"))
    assert pq.read_table("b").equals(pq.read_table("b.parquet"))
    assert set(PLANTED) <= set(pq.read_table("b")["id"].to_pylist())


def test_a_model_is_the_local_one_and_scores_one_file_to_text(source, cluster, tmp_path):
    assert hiforest("fit", source, *FEW, "-o", "local") == hiforest("fit", source, *FEW, "-o", "spread", *cluster) == 0
    assert (tmp_path / "local").read_bytes() == (tmp_path / "spread").read_bytes()
    assert hiforest("score", source / "part.12.parquet", "--model", "spread", "-o", "scored.csv", *cluster) == 0
    assert records(tmp_path / "scored.csv" / "part-000000.csv")[-1]["is_outlier"].lower() == "true"


def test_no_rows_give_a_part_with_the_columns(source, cluster):
    assert hiforest("fit", source, *FEW, "-o", "model") == 0
    assert hiforest("clean", source / "part.8.parquet", "--model", "model", "-o", "kept", *cluster) == 0
    assert pq.read_table("kept").equals(TABLE[:0])


def test_the_report_numbers_rows_in_the_whole_table(source, cluster, tmp_path):
    assert hiforest("clean", source, *FEW, "-o", "kept", "--report", "page.html", *cluster) == 0
    assert f"{ROWS // 2 + 1:,}" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_worker_killed_while_writing_loses_and_repeats_no_row(source, cluster, client, tmp_path):  # noqa: F811
    def die_before_finishing(marker):
        finish = Outputs.__exit__
        Outputs.__exit__ = lambda *arguments: die_once(marker) or finish(*arguments)

    client.run(die_before_finishing, tmp_path / "died")
    assert hiforest("clean", source, *FEW, "-o", "kept", "--outliers", "removed", *cluster) == 0
    assert (tmp_path / "died").exists() and not list(tmp_path.rglob(".*"))
    assert pa.concat_tables(map(pq.read_table, ["kept", "removed"])).sort_by("id").equals(TABLE)
    client.wait_for_workers(2)


def test_a_failure_on_a_worker_is_one_line_and_leaves_nothing(cluster, tmp_path, capsys):
    (folder := tmp_path / "in").mkdir()
    for name in "a", "b":
        pq.write_table(TABLE[:500], folder / f"{name}.parquet")
    content = (folder / "b.parquet").read_bytes()
    (folder / "b.parquet").write_bytes(content[:4] + bytes(3000) + content[3004:])
    assert hiforest("clean", folder, "-o", "kept", *cluster) == 1
    assert "b.parquet" in capsys.readouterr().err.splitlines()[-1]
    assert list(tmp_path.iterdir()) == [folder]


def test_what_cannot_work_is_refused_with_its_cause(source, cluster, tmp_path, capsys):
    (tmp_path / "mine.csv").write_text("a,b\n1,2\n")
    refusals = {
        "needs Parquet": ["mine.csv", "-o", "kept"],
        "already there": [source, "-o", tmp_path],
        "inside the input": [source, "-o", source / "kept"],
        "standard output": [source],
        "standard input": ["-", "-o", "kept"],
    }
    for cause, arguments in refusals.items():
        assert hiforest("clean", *arguments, *cluster) == 1
        assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["mine.csv"]


def test_a_worker_without_hiforest_is_an_error_not_a_wait(source, cluster, client, capsys):  # noqa: F811
    def swap(package):
        former, sys.modules["hiforest"] = sys.modules.get("hiforest"), package
        sys.hidden = former

    client.run(lambda: __import__("hiforest") and swap(None))
    status = hiforest("fit", source, "-o", "model", *cluster)
    client.run(lambda: swap(sys.hidden))
    assert status == 1 and "installed on the scheduler and on every worker" in capsys.readouterr().err


def test_an_address_with_no_scheduler_is_named(source, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("hiforest.cli.scheduled._CONNECTING_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert hiforest("fit", source, "-o", tmp_path / "m", "--scheduler", f"127.0.0.1:{unused.getsockname()[1]}") == 1
    assert "no Dask scheduler answers" in capsys.readouterr().err
