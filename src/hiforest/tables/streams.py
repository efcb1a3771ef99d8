"""The bytes of a text file or a pipe, in blocks of UTF-8."""

import codecs
import gzip
import os
import queue
import threading
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BLOCK_BYTES = 4 << 20
GZIP_MAGIC = b"\x1f\x8b"


def file_blocks(path: Path) -> Iterator[bytes]:
    """Each is read, and unpacked, while the caller works on the one before."""
    with path.open("rb") as file, ThreadPoolExecutor(1) as reader:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
        try:
            coming = reader.submit(stream.read, BLOCK_BYTES)
            while block := coming.result():
                coming = reader.submit(stream.read, BLOCK_BYTES)
                yield block
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the gzip file is damaged or cut off: {error}") from None


def pipe_blocks(descriptor: int) -> Iterator[bytes]:
    """Yield whatever has arrived: one line from a quiet pipe, a full block from a busy one."""
    arrived: queue.Queue[bytes | OSError] = queue.Queue(maxsize=64)

    def read() -> None:
        try:
            while piece := os.read(descriptor, BLOCK_BYTES // arrived.maxsize):
                arrived.put(piece)
            arrived.put(b"")
        except OSError as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        pieces = []
        for _ in range(max(arrived.qsize(), 1)):
            if isinstance(piece := arrived.get(), OSError):
                raise piece
            pieces.append(piece)
        yield b"".join(pieces)
        if not pieces[-1]:
            return


def as_utf8(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """UTF-8 passes through untouched; it is checked later, when the line at fault can be named."""
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"--encoding: {encoding!r} is not a known text encoding") from None
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        yield from blocks
        return
    try:
        yield from (text.encode() for text in codecs.iterdecode(blocks, encoding))
    except UnicodeError as error:
        raise ValueError(f"the text is not {encoding} ({error}); name its --encoding") from None


def not_utf8(line: int) -> ValueError:
    return ValueError(f"line {line:,} is not UTF-8 text; name the file's --encoding, such as cp1252 or utf-16")
