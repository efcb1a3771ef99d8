"""A command's output files, which appear together or not at all."""

import gzip
import io
import os
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import IO, Any, Self, cast

import pyarrow as pa

from hiforest.atomic import new_folder, replacing
from hiforest.tables.columnar_writers import NpyWriter, ParquetWriter, TextToParquetWriter
from hiforest.tables.delimited import DelimitedFile
from hiforest.tables.json_lines import JsonLinesFile
from hiforest.tables.opening import STANDARD_STREAM
from hiforest.tables.sheet_writer import SheetWriter
from hiforest.tables.table_file import TableFile
from hiforest.tables.text_writers import DelimitedWriter, JsonLinesWriter
from hiforest.tables.writer import ComputedTable, TableWriter

_NOT_WRITTEN = {".xls", ".xlsm", ".ods", ".npz", ".feather", ".arrow", ".zip", ".bz2", ".xz", ".zst", ".html"}


class Outputs:
    """`inputs` are the files that the command reads, which no output may replace."""

    def __init__(self, *inputs: Path | None) -> None:
        self._inputs = [path for path in inputs if path is not None]
        self._temporaries: dict[Path, Path] = {}
        self._unused: set[Path] = set()
        self._writers: list[TableWriter] = []
        self._replacements = ExitStack()
        self._open = ExitStack()

    def reserve(self, *paths: Path | None, folders: bool = False) -> None:
        """Refuse at once, before any long work, the paths that could not be written."""
        for path in paths:
            if path is None:
                continue
            if any(_is_same(path, other) for other in self._inputs):
                raise ValueError(f"{_shown(path)} is also the input, which is never replaced; choose another name")
            if any(path.resolve() == other.resolve() for other in self._temporaries):
                raise ValueError(f"two outputs would both go to {_shown(path)}")
            if any(other.is_dir() and other.resolve() in path.resolve().parents for other in self._inputs):
                raise ValueError(f"{path} is inside the input folder, and would become part of it; choose another")
            if folders:
                self._temporaries[path] = self._replacements.enter_context(new_folder(path))
            elif path == STANDARD_STREAM:
                self._temporaries[path] = path
            else:
                self._temporaries[path] = self._replacements.enter_context(replacing(path))
            self._unused.add(path)

    def file(self, path: Path) -> Path:
        """Where to write what becomes `path` when the command succeeds."""
        if path == STANDARD_STREAM:
            raise ValueError("only a table can go to standard output; name a file")
        return self._claim(path)

    def table(
        self,
        path: Path,
        source: TableFile | pa.Schema,
        added: Mapping[str, pa.DataType] | None = None,
        threaded: bool = False,
    ) -> TableWriter:
        """A writer in the format that the suffix names; standard output and other suffixes get text."""
        target = self._claim(path)
        file: IO[bytes] = sys.stdout.buffer
        if path != STANDARD_STREAM:
            file = self._open.enter_context(io.BufferedWriter(_OutputFile(target, path)))
        suffix = path.suffix.lower()
        if suffix == ".gz":
            file = cast(IO[bytes], self._open.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0)))
            suffix = Path(path.stem).suffix.lower()
        if suffix in _NOT_WRITTEN or (suffix in (".parquet", ".xlsx", ".npy") and path.suffix.lower() == ".gz"):
            raise ValueError(f"cannot write {path}: use .csv, .tsv or .jsonl (also .gz), .parquet, .xlsx or .npy")
        source = ComputedTable(source) if isinstance(source, pa.Schema) else source
        folder = target.parent if path != STANDARD_STREAM and target.is_file() else None
        writer = self._writer(file, suffix, source, added or {}, folder)
        # Ctrl-C could not stop a thread that waits for a full pipe, or one that spends seconds on a sheet.
        if threaded and folder and suffix != ".xlsx":
            writer.thread = self._open.enter_context(ThreadPoolExecutor(1))
        self._writers.append(writer)
        return writer

    def _claim(self, path: Path) -> Path:
        if path not in self._unused:
            self.reserve(path)
        self._unused.remove(path)
        return self._temporaries[path]

    def _writer(
        self, file: IO[bytes], suffix: str, source: TableFile, added: Mapping[str, pa.DataType], folder: Path | None
    ) -> TableWriter:
        """Scratch files that grow with the table go in `folder`, the output's own, since /tmp may be in memory."""
        if suffix in (".parquet", ".pq"):
            if isinstance(source, DelimitedFile | JsonLinesFile):
                spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
                return TextToParquetWriter(file, source, added, self._open.enter_context(spool))
            parquet = ParquetWriter(file, source, added)
            self._open.callback(parquet.output.close)
            return parquet
        if suffix == ".xlsx":
            sheet = SheetWriter(file, source, added, self._open.enter_context(tempfile.TemporaryDirectory()))
            self._open.callback(sheet.release)
            return sheet
        if suffix == ".npy":
            return NpyWriter(file, source, added)
        if suffix in (".jsonl", ".ndjson", ".json") or (
            isinstance(source, JsonLinesFile) and suffix not in (".csv", ".tsv")
        ):
            return JsonLinesWriter(file, source, added)
        separator = {".tsv": "\t", ".csv": ";" if source.separator == ";" else ","}.get(suffix, source.separator)
        return DelimitedWriter(file, source, added, separator)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is not None:
            with suppress(OSError, ValueError):
                self._open.close()
            self._replacements.__exit__(kind, error, trace)
            return
        with ExitStack() as committing, self._replacements:
            with self._open:
                for writer in self._writers:
                    writer.wait()
                    writer.finish()
            # A full disk can show as late as this, so every file is on disk before any takes its place.
            for temporary in self._temporaries.values():
                if temporary != STANDARD_STREAM and temporary.is_file():
                    with temporary.open("rb+") as file:
                        os.fsync(file.fileno())
            # From here an interruption could only leave some files new and others old.
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    committing.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))


class _OutputFile(io.FileIO):
    """Its errors bear the name that the user gave, and its bytes set out for the disk as they come."""

    def __init__(self, temporary: Path, shown: Path) -> None:
        super().__init__(temporary, "wb")
        self._shown = shown
        self._sends_early = hasattr(os, "posix_fadvise") and temporary.is_file()

    def write(self, data: Any) -> int:
        try:
            size = super().write(data)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._shown)) from None
        if self._sends_early and size > 1 << 20:
            # Or else the sync at the end would wait for all of them.
            os.posix_fadvise(self.fileno(), self.tell() - size, size, os.POSIX_FADV_DONTNEED)
        return size


def _is_same(output: Path, source: Path) -> bool:
    """Also through links, and through the shell's < and >>."""
    try:
        written = os.fstat(1) if output == STANDARD_STREAM else output.stat()
        read = os.fstat(0) if source == STANDARD_STREAM else source.stat()
    except OSError:
        return False
    return stat.S_ISREG(read.st_mode) and os.path.samestat(written, read)


def _shown(path: Path) -> str:
    return "standard output" if path == STANDARD_STREAM else str(path)
