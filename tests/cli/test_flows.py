import json
import os
import subprocess
import threading
from contextlib import contextmanager

import pyarrow.parquet
import pytest
from commands import HIFOREST

from hiforest import read_flows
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
    done = subprocess.run(
        [*HIFOREST, "flows", log], capture_output=True, text=True, env=environment, check=True
    )
    loaded = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "pyarrow.lib" in loaded
    assert not loaded & {"numba", "sklearn", "scipy", "pandas.core", "matplotlib"}
