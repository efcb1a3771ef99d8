import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from hiforest.model import containers
from hiforest.model.fitting import fit_model
from hiforest.model.groups import fit_grouped
from hiforest.model.reasons import COMBINATION, MANY_COLUMNS, diagnose, reasons
from hiforest.model.settings import Settings


@pytest.fixture(scope="module")
def trips():
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(0, 30 * 1440, 1500), "min")
    return pd.DataFrame(
        {
            "fare": rng.choice([5.0, 12.0, 20.0, 27.0, 38.0], 1500),
            "latitude": rng.normal(40.75, 0.02, 1500),
            "payment": rng.choice(["card", "cash"], 1500),
            "start": start,
            "end": start + pd.to_timedelta(rng.choice([5, 10, 15, 20, 30], 1500), "min"),
        }
    )


@pytest.fixture(scope="module")
def model(trips):
    return fit_model(trips, Settings())


def changed(trips, **cells):
    return trips.iloc[:1].assign(**cells)


@pytest.mark.parametrize(
    ("cells", "cause", "reason"),
    [
        ({"fare": 450.0}, "fare too high", "fare 450, typical 5 to 38"),
        ({"fare": -99.5}, "fare too low", "fare -99.5, typical 5 to 38"),
        ({"fare": np.inf}, "fare too high", "fare inf, typical 5 to 38"),
        ({"latitude": 41.5}, "latitude too high", "latitude 41.5, typical 40.71"),
        ({"payment": "cheque"}, "payment has a rare value", "payment 'cheque', very rare"),
    ],
)
def test_an_odd_cell_is_named_with_what_is_typical(model, trips, cells, cause, reason):
    (found_cause,), (found_reason,) = diagnose(model, changed(trips, **cells))
    assert found_cause == cause
    assert found_reason.startswith(reason)


@pytest.mark.parametrize(("hours", "words"), [(24, "too long"), (-3, "too short")])
def test_the_time_between_two_dates(model, trips, hours, words):
    start = pd.Timestamp("2024-03-15")
    (cause,), (reason,) = diagnose(model, changed(trips, start=start, end=start + pd.Timedelta(hours=hours)))
    assert cause == f"start to end {words}"
    assert reason == f"start to end {hours} hours, typical 5 min to 30 min"


def test_a_date_far_from_the_others(model, trips):
    row = changed(trips, start=pd.Timestamp("1970-01-01"), end=pd.Timestamp("1970-01-01 00:10"))
    (cause,), (reason,) = diagnose(model, row)
    assert cause.endswith("too early")
    assert "1970-01-01, typical 2024-03-0" in reason


def test_a_missing_cell_does_not_hide_the_real_reason(model, trips):
    assert reasons(model, changed(trips, fare=450.0, latitude=np.nan))[0].startswith("fare 450")


def test_a_row_of_missing_cells_says_so():
    model = fit_model(np.random.default_rng(0).normal(size=(300, 2)), Settings())
    assert reasons(model, np.full((1, 2), np.nan)) == ["every cell is missing"]


def test_cells_in_range_make_an_unusual_combination():
    rng = np.random.default_rng(0)
    along = rng.uniform(0, 10, 1000)
    model = fit_model(np.column_stack([along, along + rng.normal(0, 0.1, 1000)]), Settings())
    (cause,), (reason,) = diagnose(model, np.array([[2.0, 8.0]]))
    assert cause == COMBINATION
    assert reason in ("unusual combination: x0 is 2, x1 is 8", "unusual combination: x1 is 8, x0 is 2")


def test_a_value_in_a_gap_is_named_alone():
    rng = np.random.default_rng(0)
    model = fit_model(pd.DataFrame({"size": rng.normal(size=600) + np.tile([0, 40], 300)}), Settings())
    assert reasons(model, pd.DataFrame({"size": [20.0]})) == ["size 20, unusual for such a row"]


def test_many_odd_columns_are_counted():
    model = fit_model(np.random.default_rng(0).normal(size=(500, 8)), Settings())
    (cause,), (reason,) = diagnose(model, np.linspace(20, 100, 8)[None])
    assert cause == MANY_COLUMNS
    assert reason.endswith("; and 5 more columns")


def test_every_container_and_block_size_gives_the_same_words(model, trips, monkeypatch):
    rows = trips.iloc[:40]
    expected = reasons(model, rows)
    assert reasons(model, pl.from_pandas(rows)) == reasons(model, pa.Table.from_pandas(rows)) == expected
    monkeypatch.setattr(containers, "BLOCK_CELLS", 50)
    assert reasons(model, rows) == expected
    assert reasons(model, rows.iloc[:0]) == []


def test_a_sparse_matrix_reads_as_its_array():
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = fit_model(X, Settings())
    assert reasons(model, sparse.csr_array(X[:9])) == reasons(model, X[:9])


def test_each_group_has_its_own_typical_values():
    rng = np.random.default_rng(0)
    sizes = np.concatenate([rng.integers(1, 6, 800), rng.integers(101, 106, 800)]).astype(float)
    table = pd.DataFrame({"service": np.repeat(["dns", "web"], 800), "size": sizes})
    model = fit_grouped(table, "service", Settings())
    rows = pd.DataFrame({"service": ["web", "dns"], "size": [3.0, 103.0]})
    assert reasons(model, rows) == ["size 3, typical 101 to 105", "size 103, typical 1 to 5"]
