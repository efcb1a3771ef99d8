import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hiforest.model.columns import learn_columns
from hiforest.model.typical import finite_quantiles, learn_typical


def typical_of(table):
    return learn_typical(table, learn_columns(table))


def test_the_range_holds_nine_rows_in_ten_of_a_large_periodic_table():
    values = np.tile(np.arange(100.0), 2000)[:, None]
    typical = typical_of(values)
    assert (typical.low[0], typical.high[0]) == pytest.approx((5, 94), abs=2)


def test_categories_flags_missing_cells_and_date_differences():
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(100), "h")
    table = pd.DataFrame(
        {
            "kind": ["a"] * 70 + ["b"] * 20 + [None] * 10,
            "paid": [True] * 25 + [False] * 75,
            "start": start,
            "end": start + pd.Timedelta(minutes=10),
        }
    )
    typical = typical_of(table)
    assert typical.level_shares.tolist() == [0.7, 0.2, 0.75, 0.25]
    assert typical.missing.tolist() == [0.1, 0, 0, 0, 0]
    assert (typical.low[-1], typical.high[-1]) == (600, 600)


@given(arrays(float, st.tuples(st.integers(1, 3), st.integers(0, 9))))
def test_quantiles_ignore_what_is_not_finite(values):
    lowest, highest = finite_quantiles(values, [0, 1])
    for row, low, high in zip(values, lowest, highest, strict=True):
        finite = row[np.isfinite(row)].tolist() or [0]
        assert (low, high) == (min(finite), max(finite))


def test_malformed_values_are_refused():
    typical = typical_of(np.eye(3))
    typical.check()
    with pytest.raises(ValueError, match="differ in length"):
        typical._replace(low=np.zeros(2)).check()
