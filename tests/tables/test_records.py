import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest.tables import records
from hiforest.tables.records import split_records


def split(data, size=None, separator=","):
    blocks = [data[start : start + size] for start in range(0, len(data), size)] if size else [data]
    return [(row["line"], row["text"]) for table in split_records(blocks, separator) for row in table.to_pylist()]


def test_every_kind_of_line_end_is_kept_with_its_line():
    assert split(b"a\r\nb\nc\rd") == [(1, "a\r\n"), (2, "b\n"), (3, "c\r"), (4, "d\n")]


def test_a_line_end_in_quotes_is_part_of_the_cell():
    assert split(b'1,"a\n""b"""\n2,c\n') == [(1, '1,"a\n""b"""\n'), (3, "2,c\n")]


def test_a_quote_inside_a_cell_is_an_ordinary_character():
    assert [line for line, _ in split(b'5" disk,1\n3" disk,"a\nb"\nx,2\n')] == [1, 2, 4]


@pytest.mark.parametrize("data", [b'a,1\n"b,2\nc,3\n', b'a,1\n"b,2\n"c,3\n'])
def test_an_open_quote_is_named_and_swallows_no_rows(data):
    with pytest.raises(ValueError, match="line 2 opens a quote"):
        split(data)


def test_an_endless_row_is_refused(monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 100)
    with pytest.raises(ValueError, match="the row at line 2 is over"):
        split(b"a\n" + b"x" * 1000, size=10)


def test_the_line_that_is_not_utf8_is_named():
    with pytest.raises(ValueError, match=r"line 3 is not UTF-8.*--encoding"):
        split(b"a\n\xc3\xa9\n\xe9\n")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text('a, "\r\né', max_size=40), st.integers(1, 9))
def test_any_text_splits_as_the_csv_module_does_wherever_blocks_end(text, size):
    data = (text + "\n").encode()
    try:
        found = split(data)
    except ValueError:
        with pytest.raises(ValueError, match="opens a quote"):
            split(data, size)
        return
    assert split(data, size) == found
    assert "".join(record for _, record in found).encode() == data
    assert len(found) == len(list(csv.reader(io.StringIO(data.decode(), newline=""), skipinitialspace=True)))
