import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from frames import every_frame, trips
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from hiforest.model.containers import arrow_columns, as_table, row_count, take_rows


@every_frame
@given(positions=st.lists(st.integers(0, 29), max_size=40))
def test_rows_are_taken_by_position_in_the_order_given(frame, positions):
    table = frame(pa.table({"row": np.arange(30)}))
    taken = take_rows(table, positions)
    assert type(taken) is type(table)
    assert arrow_columns(taken)[0].to_pylist() == positions


def test_a_pandas_index_is_kept_and_not_consulted():
    taken = take_rows(pd.DataFrame({"a": [1, 2, 3]}, index=[2, 1, 0]), [0])
    assert taken.to_dict() == {"a": {2: 1}}


def test_taking_from_a_chunked_arrow_table_does_not_join_its_chunks():
    table = pa.table({"a": pa.chunked_array([np.zeros(100_000)] * 10)})
    default, counting = pa.default_memory_pool(), pa.proxy_memory_pool(pa.default_memory_pool())
    pa.set_memory_pool(counting)
    try:
        assert row_count(take_rows(table, [999_999, 5])) == 2
    finally:
        pa.set_memory_pool(default)
    assert 0 < counting.max_memory() < 10_000


def test_a_position_outside_an_arrow_table_is_an_error():
    with pytest.raises(IndexError):
        take_rows(trips(5), [5])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros(3), "Reshape your data"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (pd.Series([1.0, 2.0]), "Reshape your data"),
        (sparse.coo_array(np.ones(3)), "Reshape your data"),
        (np.zeros((2, 2), complex), "Complex data"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        ("trips.csv", "read the file"),
        ({"a": [1, 2]}, "got a dict"),
    ],
)
def test_what_is_not_a_table_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        as_table(data)
