import csv
import gzip
import json
import os
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook
from table_files import all_rows, read, written

from hiforest.tables.outputs import Outputs

CSV = 'code,x,note\n007,1.50,"a, ""b""\nc"\n012,,=1+1\n007,-3,é\n'
ADDED = {"score": pa.float64(), "why": pa.string()}
COLUMNS = {"score": np.array([0.5, 2.0, 1.0]), "why": [None, "=x, y", "z"]}


def convert(source, name, added=False, **options):
    rows = read(source, **options)
    with Outputs(source) as outputs:
        outputs.table(source.with_name(name), rows.table, ADDED if added else None).write(rows, COLUMNS)
    return source.with_name(name)


def sheet_rows(path):
    with CalamineWorkbook.from_path(path) as book:
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (CSV.encode(), "utf-8"),
        ('\ufeff x ;y\r\n"1,50"; 007\r\n2;1e3\r\n'.encode(), "utf-8"),
        (CSV.encode("cp1252"), "cp1252"),
        (CSV.encode("utf-16"), "utf-16"),
        (b"1.5  2\n 3 4.0\n", "utf-8"),
        (b'{"x":1.50,  "a":[1]}\n{"x":2}\n', "utf-8"),
    ],
)
def test_text_is_copied_byte_for_byte(tmp_path, content, encoding):
    source = written(tmp_path, content)
    assert convert(source, "out.txt", encoding=encoding).read_bytes() == content
    assert gzip.decompress(convert(source, "out.gz", encoding=encoding).read_bytes()) == content


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("start", ["csv", "jsonl", "parquet", "xlsx"])
def test_values_survive_any_conversion(tmp_path, start, suffix):
    original = written(tmp_path, CSV.replace("=1+1", "plain"))
    cells = all_rows(convert(convert(original, f"start.{start}"), f"out.{suffix}", added=True)).cells
    assert cells.column_names == ["code", "x", "note", "score", "why"]
    assert cells["code"].to_pylist() == ["007", "012", "007"]
    assert cells["note"].to_pylist() == ['a, "b"\nc', "plain", "é"]
    assert [float(cell) if cell else None for cell in cells["x"].to_pylist()] == [1.5, None, -3]
    assert [float(cell) for cell in cells["score"].to_pylist()] == [0.5, 2, 1]


def test_added_columns_follow_the_file_and_never_take_a_name(tmp_path):
    source = written(tmp_path, "x;score\r\n1,5;1\r\n2;7\r\n3;2")
    expected = 'x;score;score.1;why\r\n1,5;1;0,5;\r\n2;7;2;"\'=x, y"\r\n3;2;1;z\r\n'
    assert convert(source, "out.csv", added=True).read_bytes() == expected.encode()


def test_json_lines_gain_keys_and_keep_their_text(tmp_path):
    source = written(tmp_path, '{"x": 1.50 }\r\n{}\n{"x": 2, "a": {"b": 1}}\n')
    lines = convert(source, "out.jsonl", added=True).read_text().splitlines()
    assert lines[0] == '{"x": 1.50,"score":0.5,"why":null}'
    assert [json.loads(line)["why"] for line in lines] == COLUMNS["why"]


def test_text_becomes_numbers_in_parquet_only_where_nothing_is_lost(tmp_path):
    source = written(tmp_path, "a,b,c,d\n1,1,1,1\n,2.5,007,12345678901234567890\n")
    assert pyarrow.parquet.read_schema(convert(source, "out.parquet")).types == [
        pa.int64(),
        pa.float64(),
        pa.string(),
        pa.string(),
    ]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "xlsx"])
def test_a_format_with_numbers_gets_their_values_however_they_were_spelled(tmp_path, suffix):
    out = convert(written(tmp_path, "x;y\n1.234;NA\n2,50;1,5\n1.000,25;3\n"), f"out.{suffix}")
    cells = all_rows(out).cells.cast(pa.schema({"x": pa.float64(), "y": pa.string()})).to_pydict()
    assert cells == {"x": [1234, 2.5, 1000.25], "y": [None if suffix == "parquet" else "NA", "1.5", "3"]}


def test_a_workbook_shows_its_numbers_and_errors_as_before(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        book.add_worksheet("Cover")
        sheet = book.add_worksheet("Data")
        sheet.write_row("B2", ["code", "share", "x"])
        sheet.write_column("B3", [7, 12, 7], book.add_format({"num_format": "000"}))
        sheet.write_column("C3", [0.5, 0.25, 1], book.add_format({"num_format": "0%"}))
        sheet.write_column("D3", [1.5, 2])
        sheet.write_formula("D5", "=1/0", None, "#DIV/0!")
    out = convert(tmp_path / "in.xlsx", "out.xlsx")
    assert sheet_rows(out)[1:] == [[7, 0.5, 1.5], [12, 0.25, 2], [7, 1, "#DIV/0!"]]
    assert all_rows(out).table.number_formats() == {0: "000", 1: "0%"}


def test_parquet_keeps_its_schema(tmp_path):
    table = pa.table(
        {
            " x": pa.array([1, 5], pa.int8()),
            "t": pa.array([1, 2], pa.timestamp("ns", "Asia/Tokyo")),
            "l": [[1], []],
        }
    )
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    assert pyarrow.parquet.read_table(convert(tmp_path / "in.parquet", "out.parquet")) == table
    assert json.loads(convert(tmp_path / "in.parquet", "out.jsonl").read_text().splitlines()[0])["l"] == [1]
    assert sheet_rows(convert(tmp_path / "in.parquet", "out.xlsx"))[1][::2] == [1, "[1]"]


def test_a_workbook_keeps_the_type_of_each_cell(tmp_path):
    rows = [
        ["x", "code", "when"],
        [1.5, "12", datetime(2024, 1, 31, 12)],
        ["n/a", 12, ""],
        [3, True, datetime(2024, 2, 1, 8)],
    ]
    with xlsxwriter.Workbook(tmp_path / "in.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    assert sheet_rows(convert(tmp_path / "in.xlsx", "out.xlsx")) == rows


def test_npy_keeps_its_type_and_takes_only_numbers(tmp_path):
    array = np.arange(6, dtype=np.float32).reshape(3, 2)
    np.save(tmp_path / "in.npy", np.asfortranarray(array))
    np.testing.assert_array_equal(np.load(convert(tmp_path / "in.npy", "out.npy")), array, strict=True)
    np.testing.assert_array_equal(np.load(convert(convert(tmp_path / "in.npy", "out.csv"), "back.npy")), array)
    with pytest.raises(ValueError, match="holds only numbers, and column 'note'"):
        convert(written(tmp_path, CSV), "text.npy")


def test_text_never_becomes_a_formula(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "<r><t>x</t></r>", "-1e-05", "-3,5", "x;=1"]
    pyarrow.parquet.write_table(pa.table({"=a": cells, "x": np.ones(8)}), tmp_path / "in.parquet")
    with convert(tmp_path / "in.parquet", "out.csv").open(newline="") as file:
        assert [row[0] for row in csv.reader(file)] == [
            "'=a",
            *("'" + cell for cell in cells[:4]),
            *cells[4:],
        ]
    book = convert(tmp_path / "in.parquet", "out.xlsx")
    assert [row[0] for row in sheet_rows(book)] == ["=a", *cells]
    with zipfile.ZipFile(book) as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_computed_rows(tmp_path):
    table = pa.table({"t": [datetime(2024, 1, 31, 12)], "x": [0.5]})
    with Outputs() as outputs:
        outputs.table(tmp_path / "out.csv", table.schema).write(table)
    assert (tmp_path / "out.csv").read_text() == "t,x\n2024-01-31 12:00:00,0.5\n"


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "parquet", "xlsx", "npy"])
def test_an_interruption_leaves_every_file_as_it_was(tmp_path, suffix):
    source, old = written(tmp_path, "x\n1\n3\n"), written(tmp_path, "old", f"old.{suffix}")
    rows = read(source)
    with pytest.raises(KeyboardInterrupt), Outputs(source) as outputs:
        outputs.table(old, rows.table).write(rows)
        outputs.file(tmp_path / "report.html").write_text("new")
        raise KeyboardInterrupt
    assert set(tmp_path.iterdir()) == {source, old}
    assert old.read_text() == "old"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "xlsx", "npy"])
def test_one_full_disk_keeps_back_all_outputs(tmp_path, suffix):
    source, full = written(tmp_path, "x\n1\n3\n"), tmp_path / f"full.{suffix}"
    full.symlink_to("/dev/full")
    rows = read(source)
    with pytest.raises(OSError, match="No space"), Outputs(source) as outputs:
        for path in (tmp_path / "first.csv", full, tmp_path / "last.xlsx"):
            outputs.table(path, rows.table).write(rows)
    assert set(tmp_path.iterdir()) == {source, full}


def test_the_input_is_never_replaced_by_any_of_its_names(tmp_path):
    source = written(tmp_path, CSV)
    (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    for name in (source.name, "soft.csv", "hard.csv"):
        with pytest.raises(ValueError, match="is also the input"):
            convert(source, name)
    assert source.read_text() == CSV


def test_paths_that_cannot_work_are_refused(tmp_path):
    with pytest.raises(ValueError, match="two outputs"), Outputs() as outputs:
        outputs.reserve(tmp_path / "a.csv", tmp_path / "a.csv")
    with pytest.raises(ValueError, match="cannot write"):
        convert(written(tmp_path, CSV), "out.xls")
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]
