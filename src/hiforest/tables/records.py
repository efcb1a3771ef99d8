"""Cut text into records without parsing their cells, so that rows can be sampled and copied as bytes."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from hiforest.tables.streams import not_utf8

MAX_RECORD_BYTES = 64 << 20
RECORDS = pa.schema({"text": pa.string(), "line": pa.int64()})
LINE_FEED, RETURN, QUOTE = b'\n\r"'


def split_records(
    blocks: Iterable[bytes], separator: str | None, first_line: int = 1, newline: bytes = b"\n"
) -> Iterator[pa.Table]:
    """Yield tables of `text` (a record with its line end) and `line` (the number of its first line).

    With a separator, a line end inside a quoted cell does not end the record.
    """
    rest, line = b"", first_line
    for block in _with_last_line_end(blocks, newline):
        data = rest + block
        line_ends = _line_ends(data)
        last_lines = np.arange(len(line_ends))
        if separator and QUOTE in data:
            quoted = np.searchsorted(_quote_marks(data, separator.encode(), line), line_ends) % 2
            last_lines = last_lines[quoted == 0]
        offsets = np.append(0, line_ends[last_lines] + 1).astype(np.int32)
        lines = line + np.append(0, last_lines + 1)
        rest, line = data[offsets[-1] :], int(lines[-1])
        if len(last_lines):
            yield pa.table({"text": _checked_text(data, offsets, lines), "line": lines[:-1]})
        if len(rest) > MAX_RECORD_BYTES:
            raise ValueError(f"the row at line {line:,} is over 64 MB long; is a quote left open?")
    if rest:
        raise _open_quote(line)


def joined_bytes(text: pa.Array | pa.ChunkedArray) -> pa.Buffer:
    """The strings of an array back to back, as Arrow already holds them."""
    if isinstance(text, pa.ChunkedArray):
        text = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    if not len(text):
        return pa.py_buffer(b"")
    offsets = np.frombuffer(text.buffers()[1], np.int32)
    return text.buffers()[2][int(offsets[text.offset]) : int(offsets[text.offset + len(text)])]


def first_bytes(text: pa.ChunkedArray) -> np.ndarray:
    """The first byte of each record in a table from `split_records`."""
    _, offsets, data = text.chunk(0).buffers()
    return np.frombuffer(data, np.uint8)[np.frombuffer(offsets, np.int32)[:-1]]


def _with_last_line_end(blocks: Iterable[bytes], newline: bytes) -> Iterator[bytes]:
    last = b"\n"
    for block in filter(None, blocks):
        yield block
        last = block[-1:]
    if last != b"\n":
        yield b"\n" if last == b"\r" or newline == b"\r" else newline


def _line_ends(data: bytes) -> np.ndarray:
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == LINE_FEED)
    if RETURN not in data:
        return ends
    # A return in the last place waits for the next block, which may begin with its line feed.
    returns = np.flatnonzero(codes[:-1] == RETURN)
    return np.sort(np.append(ends, returns[codes[returns + 1] != LINE_FEED]), kind="stable")


def _quote_marks(data: bytes, separator: bytes, first_line: int) -> np.ndarray:
    """Where quoted stretches open and close, in turn."""
    codes = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero(codes == QUOTE)
    is_boundary = np.zeros(256, bool)
    is_boundary[[separator[0], LINE_FEED, RETURN, QUOTE]] = True
    opening, closing = marks[0::2], marks[1::2]
    before, after = codes[opening[opening > 0] - 1], codes.take(closing + 1, mode="clip")
    if is_boundary[before].all() and is_boundary[after].all():
        return marks

    # Some quotes are ordinary characters (a 5" disk): only one that begins a cell opens a stretch.
    boundary = re.escape(separator) + rb"\r\n"
    padding = b"" if separator == b" " else b" *+"
    found = []
    for cell in re.finditer(rb'(?<![^%b])%b("(?:[^"]++|"")*+)(")?' % (boundary, padding), data):
        found += [cell.start(1), cell.end()] if cell[2] is None else [cell.start(1), cell.start(2)]
        if data[cell.end() : cell.end() + 1] not in separator + b"\r\n " and re.search(rb"[\r\n]", cell[1]):
            raise _open_quote(first_line + len(_line_ends(data[: cell.start(1) + 1])))
    return np.array(found, np.int64)


def _checked_text(data: bytes, offsets: np.ndarray, lines: np.ndarray) -> pa.Array:
    if not data.isascii():
        try:
            data[: offsets[-1]].decode()
        except UnicodeDecodeError as error:
            raise not_utf8(lines[np.searchsorted(offsets, error.start, "right") - 1]) from None
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def _open_quote(line: int) -> ValueError:
    return ValueError(f"line {line:,} opens a quote that is not closed")
