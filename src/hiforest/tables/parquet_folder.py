"""A folder of Parquet files as one table, in pieces that can be read apart."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from hiforest.forest.threads import thread_count
from hiforest.tables.columnar import ColumnarFile, ParquetFile
from hiforest.tables.table_file import rows_per_block
from hiforest.wording import listed

PIECE_CELLS = 1 << 25
_SUFFIXES = (".parquet", ".pq", ".parq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Piece(NamedTuple):
    path: Path
    row_groups: range
    first_row: int
    rows: int
    constants: dict[str, str | None]  # the columns that folders such as year=2024 stand for


class ParquetFolder(ColumnarFile):
    def __init__(self, schema: pa.Schema, pieces: Sequence[Piece]) -> None:
        super().__init__(schema)
        self.pieces = pieces
        self.row_count = sum(piece.rows for piece in pieces)

    def blocks(self) -> Iterator[pa.Table]:
        for piece in self.pieces:
            try:
                with pq.ParquetFile(piece.path, buffer_size=1 << 16, pre_buffer=False) as file:
                    rows, threaded = rows_per_block(len(self.names)), thread_count(None) > 1
                    for batch in file.iter_batches(rows, piece.row_groups, use_threads=threaded):
                        yield self._conformed(batch, piece)
            except FileNotFoundError:
                raise FileNotFoundError(2, "No such file", str(piece.path)) from None
            except (OSError, pa.ArrowException) as error:
                raise ValueError(f"cannot read {piece.path}: {error}") from None

    def _conformed(self, batch: pa.RecordBatch, piece: Piece) -> pa.Table:
        own = dict(zip(batch.schema.names, batch.columns, strict=True))
        columns = [
            own[field.name]
            if field.name in own
            else pa.repeat(pa.scalar(piece.constants.get(field.name)).cast(field.type), len(batch))
            for field in self.schema
        ]
        return pa.table(columns, schema=self.schema)


def open_folder(path: Path) -> ParquetFolder:
    """Every Parquet file under `path`, or that one file. A column that only some files have is empty in the rest."""
    files, others = _files(path) if path.is_dir() else ([path], [])
    if not files:
        raise ValueError("it is a folder with no Parquet file in it")
    pieces: list[Piece] = []
    schemas = []
    folder_columns: dict[str, str | None] = {}
    for file in files:
        try:
            schemas.append(ParquetFile(file).schema)
            metadata = pq.read_metadata(file)
        except pa.ArrowInvalid:
            raise ValueError(f"{file.name} is damaged, or is not a Parquet file") from None
        pairs = (folder.split("=", 1) for folder in file.relative_to(path).parts[:-1] if "=" in folder)
        constants = {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}
        folder_columns |= constants
        for row_groups, rows in _runs(metadata):
            first_row = pieces[-1].first_row + pieces[-1].rows if pieces else 0
            pieces.append(Piece(file.resolve(), row_groups, first_row, rows, constants))
    schema = _united(schemas)
    for name in folder_columns:
        schema = schema if name in schema.names else schema.append(pa.field(name, pa.string()))
    folder = ParquetFolder(schema, pieces)
    if others:
        folder.note(f"Left out files that are not Parquet: {listed([other.name for other in others])}.")
    return folder


def _files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The Parquet files, with part.2 before part.10, and the other files that are not hidden."""
    if (folder / "_delta_log").exists():
        raise ValueError("it is a Delta table, whose files also hold deleted rows; export it to Parquet first")
    files: list[Path] = []
    others: list[Path] = []
    for path in sorted(folder.iterdir(), key=_natural_order):
        if path.name.startswith((".", "_")) and "=" not in path.name:
            continue
        if path.is_dir():
            inner = _files(path)
            files, others = files + inner[0], others + inner[1]
        else:
            (files if _is_parquet(path) else others).append(path)
    return files, others


def _natural_order(path: Path) -> list[str | int]:
    return [int(run) if place % 2 else run for place, run in enumerate(re.split(r"(\d+)", path.name))]


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() in _SUFFIXES or file.read(4) == b"PAR1"


def _runs(metadata: pq.FileMetaData) -> Iterator[tuple[range, int]]:
    """Consecutive row groups that make a piece, and their rows."""
    first = rows = 0
    for end in range(1, metadata.num_row_groups + 1):
        rows += metadata.row_group(end - 1).num_rows
        if rows and (rows * metadata.num_columns >= PIECE_CELLS or end == metadata.num_row_groups):
            yield range(first, end), rows
            first, rows = end, 0


def _united(schemas: list[pa.Schema]) -> pa.Schema:
    """Writers choose types file by file: integers become floats where a cell is missing."""
    if all(schema == schemas[0] for schema in schemas) and len(set(schemas[0].names)) == len(schemas[0]):
        return schemas[0]
    decoded = [pa.schema(map(_decoded, schema), schema.metadata) for schema in schemas]
    try:
        return pa.unify_schemas(decoded, promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"its files' columns do not fit together: {error}") from None


def _decoded(field: pa.Field) -> pa.Field:
    return pa.field(field.name, field.type.value_type if pa.types.is_dictionary(field.type) else field.type)
