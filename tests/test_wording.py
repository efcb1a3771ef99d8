import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiforest.wording import count, duration, moment, number, percent, printable, shortened


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (450.0, "450"),
        (-0.0, "0"),
        (2019.0, "2019"),
        (1234567.8, "1,234,568"),
        (0.012345, "0.0123"),
        (-1.23456789, "-1.23"),
        (1e39, "1e+39"),
        (math.inf, "inf"),
    ],
)
def test_number(value, text):
    assert number(value) == text


def test_a_typed_number_keeps_its_digits():
    assert (number(174.82), number(174.82, typed=True), number(1 / 3, typed=True)) == (
        "175",
        "174.82",
        "0.333",
    )


@given(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300), st.booleans())
def test_a_number_reads_back_to_three_digits(value, typed):
    assert float(number(value, typed=typed).replace(",", "")) == pytest.approx(value, rel=0.006, abs=1e-300)


@given(st.floats(0, 1, exclude_min=True, exclude_max=True))
def test_a_part_is_never_nothing_or_all(share):
    assert percent(share) not in ("0%", "100%")


def test_times_and_counts():
    assert [duration(s) for s in (45, -300, 9000, 3 * 86_400)] == ["45 s", "-5 min", "2.5 hours", "3 days"]
    assert [moment(s) for s in (0, 90_061)] == ["1970-01-01", "1970-01-02 01:01:01"]
    assert moment(1e12).startswith("year 33,")
    assert (count(1, "row"), count(1204, "row")) == ("1 row", "1,204 rows")


@given(st.text())
def test_printable_text_holds_no_control_character(text):
    assert printable(text).isprintable()
    assert len(shortened(text, 10)) <= 10


def test_printable_spells_out_escape_codes_and_keeps_other_scripts():
    assert printable("\x1b[31m東京\n") == "\\x1b[31m東京\\n"
