from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from table_files import all_rows, described, read, written

from hiforest.tables.inference import infer_readings, match_readings
from hiforest.tables.options import ReadOptions
from hiforest.tables.reading import readings_from_json, readings_to_json

ROWS = 200
RANDOM = np.random.default_rng(0)
MEASURES = RANDOM.normal(size=ROWS).round(4)


def cycled(*cells):
    return [cells[row % len(cells)] for row in range(ROWS)]


def reading_of(name, cells, **options):
    table = pa.table({name: cells, "x": MEASURES})
    return infer_readings(table, ROWS, ReadOptions(**options))[0]


@pytest.mark.parametrize(
    ("name", "cells", "description"),
    [
        ("n", range(1, ROWS + 1), "left out (row number)"),
        ("n", RANDOM.permutation(ROWS), "left out (row number)"),
        ("a", [row for row in range(250) if row % 5], "left out (row number)"),
        ("customer_id", RANDOM.integers(10**6, size=ROWS), "left out (ID)"),
        ("VendorID", cycled(1, 2, 2), "category"),
        ("salary", np.sort(RANDOM.choice(10**6, ROWS, replace=False)), "number"),
        ("paid", RANDOM.integers(100, size=ROWS), "number"),
        ("VENDORID", cycled(1, 2, 2), "category"),
        ("payment_type", cycled(1, 2, 3), "category"),
        ("Zip Code", RANDOM.integers(10**4, 10**5, ROWS), "left out (ID)"),
        ("lines of code", RANDOM.integers(10**5, size=ROWS), "number"),
        ("InvoiceNo", RANDOM.choice(10**6, ROWS, replace=False), "left out (ID)"),
        ("atomic number", RANDOM.integers(1, 100, ROWS), "number"),
        ("day", cycled(20231231, 20240101), "date"),
        ("revenue", cycled(20231231, 20249101), "number"),
        ("pipe_ID", MEASURES, "number"),
    ],
)
def test_numbers_have_one_role_whether_typed_or_text(name, cells, description):
    assert reading_of(name, pa.array(cells)).describe() == description
    assert reading_of(name, [str(cell) for cell in cells]).describe() == description


@pytest.mark.parametrize(
    ("cells", "description"),
    [
        (["oops", *map(str, MEASURES[1:])], "number"),
        (cycled("1.5", "NA", " n/a ", "?", "#DIV/0!", "", "2"), "number"),
        (["not measured" if row % 3 else str(MEASURES[row]) for row in range(ROWS)], "number"),
        (cycled("1", "2", "3 or more"), "category"),
        (cycled("1st", "2nd", "3rd"), "category"),
        (cycled("007", "012", "120"), "category"),
        (cycled("12 kg", "3.5 kg"), "number (in kg)"),
        (cycled("Yes", "no", "YES"), "yes/no"),
        (cycled("F", "M"), "category"),
        (cycled("2024-01-31", "2024-02-01"), "date"),
        (cycled("31/01/2024", "01/02/2024"), "date (day-first)"),
        (cycled("09:30:00", "10:15:59"), "time"),
        (cycled("0 days 09:30:00", "-1 days +10:15:59"), "time"),
        (cycled("'1.5", "'2", "3"), "number"),
        (cycled("", "NA"), "left out (empty)"),
        (cycled("192.168.100.200", "10.0.0.1", "fe80::1"), "left out (address)"),
        ([f"{row * 7:05d}" for row in range(ROWS)], "left out (ID)"),
        ([f"u-{row}" for row in range(ROWS)], "left out (ID)"),
        ([f"seen by customer {row}" for row in range(ROWS)], "left out (free text)"),
        ([[1, 2]] * ROWS, "left out (lists or bytes)"),
    ],
)
def test_kinds_of_text(cells, description):
    assert reading_of("a", cells).describe() == description


def test_distinct_measurements_in_a_sample_of_a_huge_table_are_no_row_numbers():
    amounts = np.random.default_rng(0).integers(10**7, size=20_000)
    sample = pa.table({"amount": amounts, "sorted": np.sort(amounts**2 // 10**7), "n": np.sort(amounts)})
    kinds = [reading.kind for reading in infer_readings(sample, 10**7, ReadOptions())]
    assert kinds == ["number", "number", "unused"]


def test_a_stray_word_is_missing_and_counted(tmp_path):
    rows = read(written(tmp_path, "x,y\n1.5,3\nabout 2,1\n3,NA\n"))
    assert rows.values.to_pydict() == {"x": [1.5, None, 3], "y": [3, 1, None]}
    assert {name: cells.to_pylist() for name, cells in rows.unread.items()} == {"x": ["about 2"]}


def test_a_rare_respelling_joins_its_category_but_a_common_one_does_not():
    cells = pa.array([" CASH ", "cash.", "Cafe\u0301", *cycled("cash", "Café", "mW", "MW")[3:]])
    values = reading_of("a", cells).parse(cells)[0]
    assert set(values.to_pylist()) == {"cash", "Café", "mW", "MW"}


def test_options_correct_the_reading(tmp_path):
    path = written(tmp_path, "ID,Region,t,u,v\n5,1,-999,-999,1\n9,1.0,3,0,2\n7,2,-999.0,4,3\n")
    rows = read(path, numeric=["id"], categorical=["region"], missing=["t=-999", "0"], ignore=["v"])
    assert rows.values.to_pydict() == {
        "ID": [5, 9, 7],
        "Region": ["1", "1", "2"],
        "t": [None, 3, None],
        "u": [-999, None, 4],
    }
    with pytest.raises(ValueError, match="--ignore: there is no column 'regoin'; did you mean 'Region'"):
        read(path, ignore=["v,regoin"])
    with pytest.raises(ValueError, match="no column is left"):
        read(path, ignore=["Region,t,u,v"])


@pytest.mark.parametrize(
    ("text", "options", "first"),
    [
        ("x;y\n1.234;2,5\n987;1\n", {}, 1234),
        ("x;y\n1,234;2,5\n987;1\n", {}, 1.234),
        ("x;y\n1.234;2.5\n987;1\n", {}, 1.234),
        ('x,y\n"1,234",2\n987,1\n', {}, 1234),
        ("x;y\n1.234;2\n987;1\n", {"decimal": "comma"}, 1234),
        ("x,y\n01/02/2024,13/02/2024\n01/03/2024,\n", {}, datetime(2024, 2, 1)),
        ("x,y\n01/02/2024,1\n01/13/2024,2\n", {}, datetime(2024, 1, 2)),
        ("x,y\n01/02/2024,1\n01/03/2024,2\n", {"date_order": "day-first"}, datetime(2024, 2, 1)),
    ],
)
def test_other_cells_or_an_option_settle_a_doubtful_one(tmp_path, text, options, first):
    assert read(written(tmp_path, text), **options).values["x"][0].as_py() == first


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("x;y\n1.234;2\n987;1\n", "--decimal"),
        ("x\ty\n1,234\t2\n2,345\t1\n", "--decimal"),
        ("x,y\n01/02/2024,1\n01/03/2024,2\n", "--date-order"),
    ],
)
def test_nothing_doubtful_is_guessed(tmp_path, text, option):
    with pytest.raises(ValueError, match=f"column 'x': .* both ways; say {option}"):
        _ = read(written(tmp_path, text)).values


def test_a_new_file_is_read_as_at_fit(tmp_path):
    text = "day;code;x\n13/02/2024;1;2,5\n14/02/2024;2;-999\n"
    fitted = read(written(tmp_path, text), categorical=["code"], missing=["-999"]).readings
    fitted = readings_from_json(readings_to_json(fitted))

    def matched(text):
        rows = all_rows(written(tmp_path, text))
        return rows.read_as(match_readings(fitted, rows.cells, ReadOptions(), rows.table.separator))

    expected = {"day": [datetime(2024, 2, 1)] * 2, "code": ["2", "7"], "x": [1234, None]}
    rows = matched("X;extra;code;day\n1.234;a;2;01/02/2024\n-999;b;7;01/02/2024\n")
    assert rows.values.to_pydict() == expected
    assert described(rows)["extra"] == "left out (not in the model)"
    assert matched("day,code,x\n2024-02-01,2.0,1234.0\n2024-02-01,7,-999\n").values.to_pydict() == expected
    with pytest.raises(ValueError, match="columns that the table lacks: day, code"):
        matched("x\n1\n")
    with pytest.raises(ValueError, match=r"'x' was a number.* at fit, but here holds cells such as 'low'"):
        matched("day,code,x\n2024-02-01,2,low\n2024-02-01,7,high\n")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "7",
        "[7]",
        '[{"name": "x"}]',
        '[{"name": 1, "column": "x", "kind": "number", "missing": [], "categories": []}]',
    ],
)
def test_a_damaged_record_is_refused(text):
    with pytest.raises(ValueError, match="damaged"):
        readings_from_json(text)
