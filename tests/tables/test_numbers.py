import math

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest.tables.numbers import find_unit, parse_numbers
from hiforest.tables.words import tidy


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("1,234.5", ".", 1234.5),
        ("1,23,456", ".", 123456),
        ("1'234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\u00a0234,5", ",", 1234.5),
        ("1.234", ",", 1234),
        ("1,234", ",", 1.234),
        ("1,234", ".", 1234),
        ("0,234", ".", 0.234),
        ("2.5", ",", 2.5),
        ("1,5e3", ",", 1500),
        ("(12.5)", ".", -12.5),
        ("12.5-", ".", -12.5),
        ("\u221212", ".", -12),
        (" \uff11\uff12 ", ".", 12),
        ("-Infinity", ".", -math.inf),
        ("1.2.3", ".", None),
        ("12 34", ".", None),
        ("0x10", ".", None),
        ("#DIV/0!", ".", None),
    ],
)
def test_spellings(text, decimal, number):
    assert parse_numbers(tidy(pa.array([text, "word"])), decimal).to_pylist() == [number, None]


@pytest.mark.parametrize(
    ("cells", "unit", "numbers"),
    [
        (["$1,200.50", "-$3", "($4)", "$  5", "$ -"], "$", [1200.5, -3, -4, 5, 0]),
        (["12 kg", "3kg", "500 g"], "kg", [12, 3, None]),
        (["12%", "3.5 %"], "%", [12, 3.5]),
        (["EUR 12", "EUR 3"], "EUR", [12, 3]),
        (["A1", "A2"], "", [None, None]),
    ],
)
def test_one_unit_is_set_aside_and_no_other(cells, unit, numbers):
    assert find_unit(pa.array(cells)) == unit
    assert parse_numbers(pa.array(cells), unit=unit).to_pylist() == numbers


def test_without_a_decimal_mark_a_doubtful_cell_is_an_error():
    assert parse_numbers(pa.array(["1,5", "2.5"]), "").to_pylist() == [1.5, 2.5]
    with pytest.raises(ValueError, match="'1,234' is a number both ways; say --decimal"):
        parse_numbers(pa.array(["7", "1,234"]), "")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_with_thousands_marks(cents, marks):
    text = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert parse_numbers(pa.array(text), marks[1]).to_pylist() == [amount / 100 for amount in cents]
