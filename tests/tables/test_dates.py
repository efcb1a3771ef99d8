from datetime import datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest.tables.dates import DAY_FIRST, MONTH_FIRST, parse_clock_times, parse_dates

FORMATS = {
    "%Y-%m-%dT%H:%M:%S": "",
    "%Y-%m-%d %H:%M:%S+00:00": "",
    "%Y/%m/%d %H:%M:%S": "",
    "%d.%m.%Y %H:%M:%S": "",
    "%d.%m.%y %H:%M:%S": "",
    "%d %b %Y %H:%M:%S": "",
    "%d-%b-%y %H:%M:%S": "",
    "%B %d, %Y, %I:%M:%S %p": "",
    "%a, %d %b %Y %H:%M:%S GMT": "",
    "%a %b %d %H:%M:%S CET %Y": "",
    "%Y%m%dT%H%M%SZ": "",
    "%Y年%m月%d日 %H:%M:%S": "",
    "%d/%m/%Y %H:%M:%S": DAY_FIRST,
    "%m/%d/%y %I:%M:%S %p": MONTH_FIRST,
}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)), st.sampled_from(list(FORMATS)))
def test_any_moment_in_any_spelling(moment, spelling):
    text = pa.array([moment.strftime(spelling), "soon", None])
    assert parse_dates(text, FORMATS[spelling]).to_pylist() == [moment.replace(microsecond=0), None, None]


def test_zones_become_utc_also_among_other_spellings():
    text = pa.array(["2024-01-31T12:00:00.25-03:30", "2024-01-31 16:30:00.25+0100", "31 Jan 2024 15:30:00,25"])
    assert parse_dates(text).to_pylist() == [datetime(2024, 1, 31, 15, 30, 0, 250000)] * 3


@pytest.mark.parametrize("text", ["2024-02-30", "31/31/2024", "1.2.3", "1.10.12", "12", "1-2-3", "5 cats 2024"])
def test_what_is_no_date(text):
    assert parse_dates(pa.array([text])).to_pylist() == [None]


def test_a_date_that_reads_both_ways_needs_an_order():
    assert parse_dates(pa.array(["7/7/2017", "1/31/2024"])).null_count == 0
    with pytest.raises(ValueError, match="'01/02/2024' is a date both ways; say --date-order"):
        parse_dates(pa.array(["01/02/2024"]))


def test_clock_times():
    assert parse_clock_times(pa.array(["1:30:05", "12:10 AM", "noon"])).to_pylist() == [5405, 600, None]
    assert parse_clock_times(pa.array(["2 days 00:00:05", "-1 days +23:59:00"])).to_pylist() == [172805, -60]
