from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiforest.model.cells import codes, floats, kind_of, shifted

NOON = datetime(1970, 1, 2, 12)


@pytest.mark.parametrize(
    ("value", "stored", "kind", "expected"),
    [
        (-3, pa.int8(), "number", -3),
        (2**63, pa.uint64(), "number", 2**63),
        (1.5, pa.float16(), "number", 1.5),
        (1.5, pa.float32(), "number", 1.5),
        (Decimal("1.25"), pa.decimal128(5, 2), "number", 1.25),
        (True, pa.bool_(), "flag", 1),
        (date(1969, 12, 31), pa.date32(), "date", -86_400),
        (date(1970, 1, 2), pa.date64(), "date", 86_400),
        *[(NOON, pa.timestamp(unit), "date", 129_600) for unit in ("s", "ms", "us", "ns")],
        (NOON.replace(tzinfo=UTC), pa.timestamp("us", "Asia/Tokyo"), "date", 129_600),
        (timedelta(seconds=-1.5), pa.duration("ms"), "duration", -1.5),
        (time(1, 0), pa.time32("s"), "duration", 3600),
        (time(1, 0), pa.time64("ns"), "duration", 3600),
    ],
)
def test_every_stored_type_is_read_in_one_unit(value, stored, kind, expected):
    column = pa.array([None] * 10 + [value], stored)[9:]
    assert kind_of("a", column) == kind
    np.testing.assert_array_equal(floats(column), [np.nan, float(expected)])
    assert floats(column[:0]).shape == (0,)


@given(st.lists(st.none() | st.booleans()), st.integers(0, 20))
def test_slices_are_read_from_their_own_offset(values, start):
    column = pa.array(values, pa.bool_())[start:]
    np.testing.assert_array_equal(floats(column), np.array(values[start:], dtype=float))


@given(st.integers(-(2**63), 2**64 - 1), st.integers(-(10**6), 10**6))
def test_integers_near_the_origin_are_exact(value, gap):
    origin = float(value + gap)
    values = np.array([value], np.uint64 if value >= 2**63 else np.int64)
    assert shifted(values, origin)[0] == value - int(origin)


@pytest.mark.parametrize(
    "column",
    [
        pa.array(["7", None, "8"]),
        pa.array(["7", None, "8"], pa.string_view()),
        pa.array([b"7", None, b"8"]),
        pa.array([7, None, 8]),
        pa.array([7.0, np.nan, 8.0]),
        pa.DictionaryArray.from_arrays(pa.array([2, None, 0], pa.uint8()), ["8", "unused", "7"]),
        pa.DictionaryArray.from_arrays([2, None, 0], ["8", "unused", "7", "spare"]),
        pl.Series(["7", None, "8"], dtype=pl.Enum(list("56789"))).to_arrow(),
    ],
)
def test_a_category_has_one_name_however_it_is_stored(column):
    positions, names = codes(column)
    assert [names[position] for position in positions] == ["7", None, "8"]


def test_nested_cells_are_refused_by_name():
    with pytest.raises(ValueError, match="'tags' holds list"):
        kind_of("tags", pa.array([[1]]))
