"""Open a file or a pipe as a table. The format is told from the content, not from the name."""

import codecs
import itertools
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from hiforest.tables.columnar import NpyFile, ParquetFile
from hiforest.tables.delimited import DelimitedFile
from hiforest.tables.json_lines import JsonLinesFile
from hiforest.tables.options import ReadOptions
from hiforest.tables.records import MAX_RECORD_BYTES
from hiforest.tables.sheets import SheetFile
from hiforest.tables.streams import GZIP_MAGIC, as_utf8, file_blocks, pipe_blocks
from hiforest.tables.table_file import TableFile

STANDARD_STREAM = Path("-")
_PARQUET, _WORKBOOK, _NPY = b"PAR1\x15", b"PK\x03\x04", b"\x93NUMPY"
_ENOUGH_LINES = 21  # to tell a layout by
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "it is an xls workbook, or has a password; save it as xlsx or CSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "its compression is not gzip; unpack it first",
    rb"ARROW1\0|%PDF-": "it is not CSV, JSON lines, Parquet, xlsx or npy; save it as one of those",
    rb"(?i)\s*<(?:\?xml|!doctype|html|table)\b": "it is HTML or XML; save it as CSV or xlsx",
    rb"#separator ": "it is a Zeek log; make a table of it with `hiforest flows`",
    rb"\s*\[\s*[{\[]": "it is one JSON array; write one object a line (jq -c '.[]')",
}


@contextmanager
def open_table(path: Path, options: ReadOptions, live_names: Sequence[str] | None = None) -> Iterator[TableFile]:
    """Open `path`, or standard input for "-".

    A pipe is copied to a temporary file, to be read more than once. If `live_names` says which columns to
    expect, text from a pipe is read just once instead, as it arrives.
    """
    with ExitStack() as stack:
        if path == STANDARD_STREAM:
            pipe = pipe_blocks(sys.stdin.fileno())
        elif path.is_dir():
            from hiforest.tables.parquet_folder import open_folder

            with _naming(path):
                folder = open_folder(path)
            yield folder
            return
        elif not path.is_file():
            pipe = pipe_blocks(stack.enter_context(path.open("rb")).fileno())
        else:
            yield _open_file(path, path, options)
            return
        first = next(pipe)
        pipe = itertools.chain([first], pipe)
        if live_names is not None and not first.startswith((_PARQUET, _WORKBOOK, _NPY, GZIP_MAGIC)):
            with _naming(path):
                table = _open_live(as_utf8(pipe, options.encoding), options, live_names)
            yield table
            return
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hiforest-"))) / "input"
        try:
            with copy.open("wb") as file:
                file.writelines(pipe)
        except OSError as error:
            raise ValueError(
                f"cannot copy the pipe to {tempfile.gettempdir()} (see TMPDIR): {error.strerror}"
            ) from None
        yield _open_file(copy, path, options)


def source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, pa.ArrowException) as error:
        raise ValueError(f"cannot read {source_name(path)}: {error}") from None


def _open_file(path: Path, shown: Path, options: ReadOptions) -> TableFile:
    def read() -> Iterator[bytes]:
        return as_utf8(file_blocks(path), options.encoding)

    with path.open("rb") as file:
        magic = file.read(8)
    with _naming(shown):
        if magic.startswith(_PARQUET):
            return ParquetFile(path)
        if magic.startswith(_WORKBOOK):
            return SheetFile(path, options)
        if magic.startswith(_NPY):
            return NpyFile(path)
        head = _head(read(), _has_enough)[0]
        return JsonLinesFile(read, None, ()) if _is_json(head) else DelimitedFile(head, read, options)


def _open_live(blocks: Iterator[bytes], options: ReadOptions, names: Sequence[str]) -> TableFile:
    by_position = bool(names) and all(re.fullmatch(r"column_\d+", name) for name in names)

    def is_header(line: bytes) -> bool:
        return names[0].lower() in line.decode(errors="replace").lower() if names else True

    def has_a_row(head: bytes) -> bool:
        lines = _filled_lines(head)
        if lines and (_is_json(lines[0]) or (by_position and not is_header(lines[0]))):
            return True
        return any(map(is_header, lines[:-1])) or _has_enough(head)

    head, taken = _head(blocks, has_a_row)
    if by_position and options.header_row is None and not is_header(head):
        options = replace(options, header_row=0)

    def read() -> Iterator[bytes]:
        return itertools.chain([taken], blocks)

    table = JsonLinesFile(read, head, names) if _is_json(head) else DelimitedFile(head, read, options)
    table.live = True
    return table


def _head(blocks: Iterator[bytes], is_enough: Callable[[bytes], bool]) -> tuple[bytes, bytes]:
    """Whole lines from the start of the text, and all the bytes that were taken to get them."""
    taken = b""
    for block in blocks:
        taken += block
        for start, cause in _REFUSED.items():
            if re.match(start, taken):
                raise ValueError(cause)
        head = taken[: max(taken.rfind(b"\n"), taken.rfind(b"\r", 0, -1)) + 1]
        if is_enough(head):
            return head, taken
        if len(taken) > MAX_RECORD_BYTES:
            raise ValueError("its first 64 MB have too few lines to be a table")
    return taken, taken


def _has_enough(head: bytes) -> bool:
    return len(_filled_lines(head)) == _ENOUGH_LINES


def _filled_lines(head: bytes) -> list[bytes]:
    return [line[0] for line in itertools.islice(re.finditer(rb"\S[^\r\n]*", head), _ENOUGH_LINES)]


def _is_json(head: bytes) -> bool:
    """Also under a stray first line, which is then refused by its number and not taken for a header."""
    return bool(re.match(rb'(?:.*\n)?\s*\{\s*(?:"[^"]*"\s*:|\})', head.removeprefix(codecs.BOM_UTF8)))
