import gzip
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from table_files import all_rows, read, written

from hiforest.tables import streams

CSV = "city,x,day,ok\nZürich,1.5,2024-01-31,true\nRome,,2024-02-01,false\nRome,3,2024-02-02,true\n"
JSON_LINES = (
    '{"city": "Zürich", "x": 1.5, "day": "2024-01-31", "ok": true}\n\n'
    '{"ok": false, "city": "Rome", "day": "2024-02-01"}\n'
    '{"city": "Rome", "x": 3, "day": "2024-02-02", "ok": true}'
)
DAYS = [datetime(2024, 1, 31), datetime(2024, 2, 1), datetime(2024, 2, 2)]
VALUES = {"city": ["Zürich", "Rome", "Rome"], "x": [1.5, None, 3], "day": DAYS, "ok": [True, False, True]}


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (gzip.compress(CSV.encode()), {}),
        (CSV.encode("cp1252"), {"encoding": "cp1252"}),
        (CSV.encode("utf-16"), {"encoding": "utf-16"}),
        (JSON_LINES, {}),
        ("\ufeff" + JSON_LINES.replace("3,", '"3",'), {}),
        (gzip.compress(JSON_LINES.encode()), {}),
    ],
    ids=["gzip", "cp1252", "utf-16", "json", "json with a number as text", "gzipped json"],
)
@pytest.mark.parametrize("block_bytes", [7, 1000])
def test_text_formats_are_told_by_content(tmp_path, monkeypatch, content, options, block_bytes):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    assert read(written(tmp_path, content, "table"), **options).values.to_pydict() == VALUES


def test_json_keys_from_anywhere_and_cells_as_typed(tmp_path):
    path = written(tmp_path, '{"x": 1.50}\n{"x": "n/a", "tags": [1, {"a": "é"}]}\n')
    assert all_rows(path).cells.to_pydict() == {"x": ["1.50", "n/a"], "tags": [None, '[1, {"a": "é"}]']}


def test_json_text_with_half_an_emoji(tmp_path):
    path = written(tmp_path, '{"x": 1, "text": "a\\ud83d"}\n{"x": 2}\n')
    assert all_rows(path).cells["text"].to_pylist() == ["a\\ud83d", None]


def test_parquet_types(tmp_path):
    table = pa.table(
        {
            "city": pa.array(VALUES["city"]).dictionary_encode(),
            "x": [Decimal("1.5"), None, Decimal(3)],
            "day": [day.date() for day in DAYS],
            "ok": pa.array(["yes", "no", "yes"], pa.string_view()),
            "wait": [timedelta(minutes=1), None, timedelta(0)],
            "at": [time(0, 1), None, time(0)],
        }
    )
    pyarrow.parquet.write_table(table, tmp_path / "table")
    assert read(tmp_path / "table").values.to_pydict() == {
        **VALUES,
        "wait": [60, None, 0],
        "at": [60, None, 0],
    }


def test_a_workbook_with_a_cover_a_title_and_totals(tmp_path):
    rows = [list(row) for row in zip(*VALUES.values(), strict=True)]
    rows[1][1] = "n/a"
    data = [[], ["Trips"], [], list(VALUES), rows[0], [], *rows[1:], ["Total", 4.5]]
    path = workbook(tmp_path / "book.xlsx", About=[["By"], [date(2024, 1, 1)]], Trips=data)
    assert read(path).values.to_pydict() == read(path, header_row=4, sheet="trips").values.to_pydict() == VALUES
    with pytest.raises(ValueError, match="no sheet 'Fares'; the sheets are About, Trips"):
        read(path, sheet="Fares")


@pytest.mark.parametrize(
    ("array", "values"),
    [
        (np.array([[1.5, 2], [3, 4]], ">f4", order="F"), {"column_1": [1.5, 3], "column_2": [2, 4]}),
        (np.array([3, 1]), {"column_1": [3, 1]}),
        (np.array([(1.5, 2), (3, 4)], [("a", "f8"), ("b", "i2")]), {"a": [1.5, 3], "b": [2, 4]}),
    ],
)
def test_npy(tmp_path, array, values):
    np.save(tmp_path / "table.npy", array)
    assert read(tmp_path / "table.npy").values.to_pydict() == values


@pytest.mark.parametrize("array", [np.zeros((2, 2, 2)), np.array([{}, {}])])
def test_npy_that_is_no_table_or_needs_pickle(tmp_path, array):
    np.save(tmp_path / "table.npy", array)
    with pytest.raises(ValueError, match="cannot read"):
        read(tmp_path / "table.npy")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CSV.encode())[:-12], "gzip file is damaged"),
        (b"PK\x03\x04 cut off", "xlsx workbook"),
        (b"\x93NUMPY\x01\x00\x04\x00{(1,", "npy header is damaged"),
        (b"PAR1\x15 cut off", "cannot read"),
        (b"\xd0\xcf\x11\xe0", "xls workbook"),
        ('[{"x": 1}]', "one JSON array"),
        ('{"x": 1}\n{"x": \n', "line 2 is not a JSON object"),
        ("<html><table>\n<tr>\n", "HTML or XML"),
        ("#separator \\x09\n", "hiforest flows"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(written(tmp_path, content))


def test_an_unknown_encoding(tmp_path):
    with pytest.raises(ValueError, match="'klingon' is not a known text encoding"):
        read(written(tmp_path, CSV), encoding="klingon")
