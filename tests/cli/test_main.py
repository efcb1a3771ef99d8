import os
import signal
import subprocess
import sys

import pytest
from commands import HEADER, HIFOREST, hiforest, write_trips

from hiforest.cli.main import COMMANDS

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(capsys, command):
    assert hiforest(command, "--help") == 0
    assert f"hiforest {command}" in capsys.readouterr().out.partition("Example")[2]


def test_help_loads_no_library_of_weight():
    script = "import sys; from hiforest.cli.main import run; run([]); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(COMMANDS) <= set(printed.split())
    assert not {"numba", "pyarrow", "sklearn"} & set(printed.split())


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("clean absent.csv -o out.csv", 1, "absent.csv: No such file"),
        ("clean in.csv -o absent/out.csv", 1, "out.csv: No such file"),
        ("clean in.csv -o in.csv", 1, "is also the input"),
        ("clean in.csv -o out.csv --outliers in.csv", 1, "is also the input"),
        ("clean in.csv -o out.csv --report why.pdf", 2, "name it why.html"),
        ("clean in.csv -o out.csv --normal 007", 1, "--label"),
        ("clean in.csv -o out.csv --numeric zone --categorical zone", 1, "both name zone"),
        ("clean in.csv -o out.csv --contamination 5", 1, "--contamination takes a share from 0 to 0.5"),
        ("clean in.csv -o out.csv --ignore fair", 1, "did you mean 'fare'"),
        ("clean in.csv -o out.csv --label note", 1, "--normal"),
        ("clean in.csv --json", 1, "name one with -o"),
        ("clean header.csv -o out.csv", 1, "the table has no rows"),
        ("score in.csv -o out.csv --model in.csv", 1, "not a hiforest model"),
        ("fit in.csv -o in.csv", 1, "is also the input"),
        ("fit in.csv", 2, "--output"),
        ("clean in.csv --bogus", 2, "--bogus"),
        ("wash in.csv", 2, "wash"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    write_trips(tmp_path / "in.csv")
    (tmp_path / "header.csv").write_text(HEADER)
    assert hiforest(*arguments.split()) == status
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("Error: ")
    assert message in line
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "header.csv"}


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_no_half_written_file(tmp_path, name):
    source = write_trips(tmp_path / "in.csv")
    assert hiforest("fit", source, "-o", tmp_path / "model") == 0
    command = [
        *HIFOREST,
        "clean",
        "-",
        "--model",
        tmp_path / "model",
        "-o",
        tmp_path / "out.csv",
        "--outliers",
        "-",
    ]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job starts with it ignored
    ) as process:
        process.stdin.write(source.read_bytes())
        process.stdin.flush()
        assert process.stdout.readline() == HEADER.encode()
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == 130
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "model"}


@posix_only
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_rows_on_a_terminal_cannot_act_on_it(tmp_path, suffix):
    source, (screen, terminal) = tmp_path / f"in.{suffix}", os.openpty()
    row = '{{"x": {}, "note": "a\x9b2J"}}\n' if suffix == "jsonl" else "{},a\x1b[2J\n"
    source.write_text("".join(row.format(x) for x in (1.5, 2, 4)), encoding="utf-8")
    assert hiforest("score", source, "-o", os.ttyname(terminal)) == 0
    shown = b""
    while shown.count(b"2J") < 3:
        shown += os.read(screen, 1000)
    os.close(screen), os.close(terminal)
    assert shown.decode().replace("\r\n", "").isprintable()


@posix_only
def test_a_closed_pipe_ends_the_command_quietly_and_writes_no_file(tmp_path):
    command = [*HIFOREST, "score", write_trips(tmp_path / "in.csv"), "--outliers", tmp_path / "odd.csv"]
    assert hiforest("score", command[4], "-o", os.devnull) == 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@posix_only
def test_an_interruption_inside_a_finaliser_is_not_lost():
    script = """
import time, hiforest.cli.fit
from hiforest.cli import main
class Finalised:
    def __del__(self):
        raise KeyboardInterrupt
def fit():
    "Wait."
    Finalised()
    for _ in range(500):
        time.sleep(0.01)
hiforest.cli.fit.fit = fit
main()
"""
    done = subprocess.run([sys.executable, "-c", script, "fit"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


@posix_only
def test_a_write_that_fails_half_way_keeps_the_old_file(tmp_path):
    import resource

    source, out = write_trips(tmp_path / "in.csv"), tmp_path / "out.csv"
    assert hiforest("clean", source, "-o", out, "--contamination", 0.5) == 0
    before = out.read_bytes()
    done = subprocess.run(
        [*HIFOREST, "clean", source, "-o", out, "--outliers", tmp_path / "odd.csv"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert (done.returncode, done.stderr) == (1, f"Error: {out}: File too large\n")
    assert out.read_bytes() == before
    assert set(tmp_path.iterdir()) == {source, out}
