import gzip
import subprocess

import numpy as np
import pytest
from commands import HEADER, HIFOREST, PLANTED, hiforest, records, summary_of, trip_lines, write_trips

from hiforest.cli import sampled
from hiforest.tables import streams


@pytest.fixture
def streamed(monkeypatch):
    """Make a few thousand rows behave as a file that is far larger than a block and than the sample."""
    monkeypatch.setattr(streams, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(sampled, "SAMPLE_ROWS", 400)


def test_kept_rows_and_outliers_are_the_input_as_typed(tmp_path, capsys):
    source, kept, removed = write_trips(tmp_path / "in.csv"), tmp_path / "kept.csv", tmp_path / "removed.csv"
    assert hiforest("clean", source, "-o", kept, "--outliers", removed, "--report", tmp_path / "why.html") == 0
    lines, outliers = trip_lines(), removed.read_text().splitlines(keepends=True)[1:]
    assert {lines[row] for row in PLANTED} <= set(outliers)
    assert len(outliers) <= 8
    assert removed.read_text() == HEADER + "".join(line for line in lines if line in outliers)
    assert kept.read_text() == HEADER + "".join(line for line in lines if line not in outliers)
    assert "fare 750" in (tmp_path / "why.html").read_text(encoding="utf-8")
    said = capsys.readouterr()
    assert said.out == ""
    for text in ("number: fare, wait", "category: zone", "left out (free text): note", "fare 750, typical"):
        assert text in said.err


def test_every_format_and_thread_count_gives_one_result(tmp_path, capsys, streamed):
    source = write_trips(tmp_path / "in.csv", trip_lines(3000))
    expected = summary_of(capsys, "clean", source, "-o", tmp_path / "out.csv", "--jobs", 1)
    for suffix in ("tsv.gz", "jsonl", "parquet", "xlsx"):
        copy = tmp_path / f"in.{suffix}"
        assert hiforest("clean", source, "-o", copy, "--contamination", 0) == 0
        assert summary_of(capsys, "clean", copy, "-o", tmp_path / "out.csv", "--jobs", 3) == expected


def test_contamination_holds_over_the_whole_file(tmp_path, capsys, streamed):
    source = write_trips(tmp_path / "in.csv", trip_lines(4000))
    summary = summary_of(capsys, "clean", source, "-o", tmp_path / "out.csv", "--contamination", "2.5%")
    assert (summary["outliers"], summary["share"], summary["contamination"]) == (100, 0.025, 0.025)
    assert len(records(tmp_path / "out.csv")) == 3900


@pytest.mark.parametrize(("options", "why"), [([], "No row stands clear"), (["--contamination", 0.1], "same score")])
def test_it_says_why_nothing_was_removed(tmp_path, capsys, options, why):
    source = write_trips(tmp_path / "in.csv", ["1,2\n"] * 100, "a,b\n")
    assert hiforest("clean", source, "-o", tmp_path / "out.csv", *options) == 0
    said = capsys.readouterr().err
    assert "Removed 0 outliers" in said and why in said


def test_a_sorted_file_keeps_its_second_half(tmp_path, capsys, streamed):
    lines = trip_lines(4000)
    lines[2000:] = [line.replace(",0", ",9", 1).replace(',"trip', 'e2,"trip') for line in lines[2000:]]
    summary = summary_of(capsys, "clean", write_trips(tmp_path / "in.csv", lines), "-o", tmp_path / "out.csv")
    assert summary["outliers"] < 80


def test_a_cluster_that_is_small_in_the_sample_but_large_in_the_file_is_kept(tmp_path):
    rows = np.random.default_rng(0).normal(size=(100_000, 2))
    rows[-1000:] += 12
    np.save(tmp_path / "in.npy", rows)
    assert hiforest("clean", tmp_path / "in.npy", "-o", tmp_path / "out.npy") == 0
    assert np.count_nonzero(np.load(tmp_path / "out.npy").sum(axis=1) > 12) > 900


def test_late_surprises_are_read_or_counted(tmp_path, capsys, streamed):
    lines = [*trip_lines(4000), '4001,007,"1,234.5",5,a\n', "4002,007,unpaid,5,b\n", "4003,007, NA ,5,c\n"]
    source, removed = write_trips(tmp_path / "in.csv", lines), tmp_path / "removed.csv"
    summary = summary_of(capsys, "clean", source, "-o", tmp_path / "out.csv", "--outliers", removed)
    assert [row["id"] for row in records(removed) if int(row["id"]) > 4000] == ["4001"]
    assert summary["warnings"] == [
        "1 cell of 'fare', such as 'unpaid', could not be read as a number and counted as missing."
    ]


def test_a_late_broken_row_leaves_no_output(tmp_path, capsys, streamed):
    source = write_trips(tmp_path / "in.csv", [*trip_lines(4000), "4001,007,1,234.5,5,a\n"])
    assert hiforest("clean", source, "-o", tmp_path / "out.csv", "--outliers", tmp_path / "removed.csv") == 1
    assert "line 4,002 has 6 cell" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [source]


def test_labelled_rows_go_and_the_label_is_no_feature(tmp_path, capsys, streamed):
    lines = [line.replace("\n", ",fraud\n" if row == 3900 else ",\n") for row, line in enumerate(trip_lines(4000))]
    source = write_trips(tmp_path / "in.csv", lines, HEADER.replace("\n", ",known\n"))
    summary = summary_of(capsys, "clean", source, "-o", tmp_path / "out.csv", "--label", "known")
    assert summary["columns"][-1]["read_as"] == "left out (--label)"
    assert {row["known"] for row in records(tmp_path / "out.csv")} == {""}
    assert summary_of(capsys, "fit", source, "-o", tmp_path / "model", "--label", "known")["known_anomalies"] == 1


def test_an_unknown_word_for_normal_does_not_remove_most_rows(tmp_path, capsys):
    lines = [line.replace("\n", ",legit\n" if row % 10 else ",\n") for row, line in enumerate(trip_lines())]
    source = write_trips(tmp_path / "in.csv", lines, HEADER.replace("\n", ",known\n"))
    command = ["clean", source, "-o", tmp_path / "out.csv", "--label", "known"]
    assert hiforest(*command) == 1
    assert "such as 'legit'; say which labels are --normal" in capsys.readouterr().err
    assert summary_of(capsys, *command, "--normal", "legit")["kept"] > 480


def test_it_warns_when_most_of_an_ignored_group_would_go(tmp_path, capsys):
    lines = trip_lines(2000) + [f"{2001 + row},099,{900 + 70 * row},5,x{row}\n" for row in range(12)]
    source = write_trips(tmp_path / "in.csv", lines)
    assert hiforest("clean", source, "-o", tmp_path / "out.csv", "--ignore", "zone", "--contamination", 0.01) == 0
    assert "Warning: 12 of the 12 rows where zone is '099'" in capsys.readouterr().err


def test_text_from_the_file_cannot_act_on_the_terminal(tmp_path, capsys):
    source = write_trips(tmp_path / "in.csv", header=HEADER.replace("fare", "\x1b[2J[bold]fare"))
    assert hiforest("clean", source, "-o", tmp_path / "out.csv") == 0
    said = capsys.readouterr().err
    assert "\\x1b[2J[bold]fare 750" in said
    assert "\x1b" not in said


def test_a_report_from_a_process_of_its_own(tmp_path):
    command = ["clean", write_trips(tmp_path / "in.csv"), f"--report={tmp_path / 'why.html'}"]
    subprocess.run([*HIFOREST, *command], capture_output=True, check=True)
    assert "fare 750" in (tmp_path / "why.html").read_text(encoding="utf-8")


def test_gzip_through_a_pipe_with_no_heavy_import(tmp_path):
    source = write_trips(tmp_path / "in.csv")
    assert hiforest("clean", source, "-o", tmp_path / "out.csv") == 0
    command = [HIFOREST[0], "-v", *HIFOREST[1:], "clean", "-"]
    done = subprocess.run(command, input=gzip.compress(source.read_bytes()), capture_output=True, check=True)
    assert done.stdout == (tmp_path / "out.csv").read_bytes()
    imported = {line.split("'")[1] for line in done.stderr.decode().splitlines() if line.startswith("import '")}
    assert "pyarrow" in imported
    assert not imported & {"sklearn", "scipy", "pandas", "matplotlib"}
