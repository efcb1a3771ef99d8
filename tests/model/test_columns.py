import subprocess
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from frames import every_frame, trips
from scipy import sparse

from hiforest.model import containers
from hiforest.model.columns import learn_columns

COUNTS = np.random.default_rng(0).integers(0, 4, (50, 3))


def features(table, sample=None):
    columns = learn_columns(table if sample is None else sample)
    columns.check()
    blocks = list(columns.blocks(table))
    assert all(block.dtype in (np.float32, np.float64) for block in blocks)
    return np.vstack(blocks)


@pytest.fixture(params=[containers.BLOCK_CELLS, 40], ids=["one block", "many blocks"])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_CELLS", request.param)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, lambda rows: rows[::-2, ::2]])
def test_a_float_array_passes_through_uncopied(dtype, view):
    rows = view(COUNTS.astype(dtype))
    (block,) = learn_columns(rows).blocks(rows)
    assert block is rows


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize(
    "convert",
    [
        *[lambda rows, dtype=dtype: rows.astype(dtype) for dtype in ("u1", "i4", "f2", ">f8", "g", "O")],
        np.ndarray.tolist,
        np.ma.array,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        pd.DataFrame,
        lambda rows: pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(rows)),
        pl.DataFrame,
        lambda rows: pl.DataFrame(rows).cast(pl.Int128),
        lambda rows: pa.record_batch(dict(zip("abc", rows.T, strict=True))),
        lambda rows: np.rec.fromarrays(rows.T),
    ],
)
def test_numbers_are_the_same_in_any_container(convert):
    np.testing.assert_array_equal(features(convert(COUNTS)), COUNTS)
    np.testing.assert_array_equal(features(convert(COUNTS), sample=COUNTS * 1.0), COUNTS)


@pytest.mark.usefixtures("any_block_size")
@every_frame
@pytest.mark.parametrize("names", [trips(1).column_names, ["fare", "riders"], ["fare", "shared"]], ids=str)
def test_a_table_gives_the_same_features_in_any_frame(frame, names):
    table = trips(60).select(names)
    np.testing.assert_array_equal(features(frame(table)), features(table))
    np.testing.assert_array_equal(features(frame(table), sample=table), features(table))
    assert list(learn_columns(table).blocks(frame(table[:0]))) == []


def test_features_name_their_columns():
    table = trips()
    columns = learn_columns(table)
    assert columns.kinds == ("number", "number", "category", "flag", "date", "date")
    assert columns.sources.tolist() == [[index, index] for index in (0, 1, 2, 2, 2, 3, 4, 5)] + [[4, 5]]
    assert columns.bounded.tolist() == [False] * 2 + [True] * 4 + [False] * 3
    frame, values = table.to_pandas(), features(table)
    np.testing.assert_array_equal(values[:, -1], (frame.end - frame.start).dt.total_seconds())
    np.testing.assert_array_equal(np.isnan(values[:, [0, 2]]), frame[["fare", "payment"]].isna())


def test_a_date_is_paired_with_the_one_that_it_follows():
    table = trips().select(["start", "end"]).add_column(1, "born", trips(seed=1)["start"])
    assert [0, 2] in learn_columns(table).sources.tolist()


@pytest.mark.parametrize(
    "convert",
    [
        lambda steps: steps + 2**62,
        lambda steps: steps - 2**62,
        lambda steps: steps.astype(np.uint64) + np.uint64(2**63 + 12345),
        lambda steps: pd.DataFrame(steps + 1_700_000_000_000_000_001),
        lambda steps: pl.DataFrame(steps + 2**62),
        lambda steps: (steps + 2**62).tolist(),
    ],
)
def test_huge_integers_keep_their_last_digit(convert):
    values = features(convert(COUNTS))
    np.testing.assert_array_equal(values - values[0], COUNTS - COUNTS[0])


def test_dates_keep_their_nanoseconds():
    values = features(np.datetime64("2024-01-01", "ns") + COUNTS[:, :1].astype("m8[ns]"))
    np.testing.assert_allclose(values * 1e9, COUNTS[:, :1])


def test_the_types_that_pandas_adds_are_read():
    frame = pd.DataFrame(
        {
            "binned": pd.cut([1, 2, 8, 9], 2),
            "month": pd.period_range("2024-01", periods=4, freq="M"),
            "zoned": pd.date_range("2024-01-01", periods=4, tz="Europe/Paris"),
            "price": [Decimal("1.5"), None, Decimal(2), Decimal(3)],
            "answer": [True, None, False, True],
            "objects": pd.Series([1, 2.5, None, pd.NA], dtype=object),
            "sparse": pd.arrays.SparseArray([0, 0, 1, 0]),
            "nothing": [None] * 4,
        }
    )
    kinds = ("category", "date", "date", "number", "flag", "number", "number", "empty")
    assert learn_columns(frame).kinds == kinds
    assert features(frame).shape == (4, 9)


def test_a_list_with_text_keeps_its_numbers():
    assert learn_columns([[1.5, "a"], [2.5, "b"]]).kinds == ("number", "category")


def test_masked_cells_are_missing():
    np.testing.assert_array_equal(np.isnan(features(np.ma.masked_equal(COUNTS, 0))), COUNTS == 0)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT])
def test_a_row_of_missing_cells_fits_any_kind_of_column(missing):
    table = trips()
    row = pd.DataFrame([dict.fromkeys(table.column_names, missing)])
    assert np.isnan(features(row, sample=table)).all()


@every_frame
@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("acb", "'b', 'c' are in another order"),
        ("ab", "missing 'c'"),
        ("abcd", "extra 'd'"),
        ("abd", "missing 'c'; extra 'd'"),
    ],
)
def test_other_columns_are_refused_by_name(frame, names, message):
    columns = learn_columns(frame(pa.table({name: [1.0] for name in "abc"})))
    with pytest.raises(ValueError, match=message):
        columns.blocks(frame(pa.table({name: [1.0] for name in names})))


def test_an_array_of_another_width_is_refused():
    with pytest.raises(ValueError, match="X has 2 features, but hiforest is expecting 3"):
        learn_columns(COUNTS).blocks(np.zeros((1, 2)))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "these repeat: 'a'"),
        (pd.DataFrame({"price": [1.5, "n/a"]}), "'price' holds float and str cells"),
        (pd.DataFrame({"z": [1j]}), "'z' holds complex"),
        (np.zeros((3, 0)), "0 feature"),
    ],
)
def test_unusable_columns_are_refused(table, message):
    with pytest.raises(ValueError, match=message):
        learn_columns(table)


@pytest.mark.parametrize(("name", "cell"), [("fare", "12"), ("start", "2024-03-01"), ("start", 5)])
def test_a_column_that_changed_its_kind_is_refused(name, cell):
    with pytest.raises(ValueError, match=f"Column '{name}' held a"):
        features(pa.table({name: [cell]}), sample=trips().select([name]))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_large_table_is_converted_in_small_pieces(convert, monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_CELLS", 2**13)
    table = convert(np.ones((100_000, 8), np.int32))
    columns = learn_columns(np.zeros((1, 8)))
    tracemalloc.start()
    total = sum(block.sum() for block in columns.blocks(table))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 800_000
    assert peak < 1_000_000


def test_arrow_and_numpy_input_import_nothing_heavy():
    script = """
import io, sys
import numpy as np, pyarrow.csv
from hiforest.model.columns import learn_columns
from hiforest.model.containers import take_rows
mixed = pyarrow.csv.read_csv(io.BytesIO(b"a,b,c,d,e\\n1,1.5,x,true,2024-01-01\\n,,y,,\\n"))
for table in mixed, mixed.select(["a", "b"]), np.ones((2, 2), int):
    list(learn_columns(take_rows(table, [1, 0])).blocks(table))
print({"pandas", "polars", "scipy", "sklearn"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@every_frame
def test_many_numbers_beside_a_category_are_read_as_they_are_one_by_one(frame, monkeypatch):
    table = trips(50)
    for index in range(20):
        cells = np.arange(50, dtype=[np.float32, np.int16, np.float64][index % 3]) * index
        table = table.add_column(index % 5, f"n{index}", pa.array(cells, mask=np.arange(50) == index))
    together = features(frame(table))
    monkeypatch.setattr("hiforest.model.columns._COLUMNS_READ_TOGETHER", 99)
    np.testing.assert_array_equal(together, features(frame(table)))


@every_frame
def test_runs_of_rows_can_be_read_in_any_order(frame, monkeypatch):
    table = frame(trips(100))
    whole = features(table)
    monkeypatch.setattr(containers, "BLOCK_CELLS", 200)
    read = learn_columns(table).reader(table).read
    for part in slice(90, 120), slice(3, 4), slice(0, 60):
        np.testing.assert_array_equal(read(part), whole[part])
