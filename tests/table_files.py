"""Write a small table to a file, and read it as the commands do."""

from hiforest.tables.batch import join_batches, read_batches
from hiforest.tables.inference import infer_readings
from hiforest.tables.opening import open_table
from hiforest.tables.options import ReadOptions


def written(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def all_rows(path, **options):
    """Every row as one batch, before any column has a reading."""
    with open_table(path, ReadOptions(**options)) as table:
        return join_batches(table, list(read_batches(table)))


def read(path, **options):
    rows = all_rows(path, **options)
    return rows.read_as(infer_readings(rows.cells, len(rows), ReadOptions(**options), rows.table.separator))


def described(rows):
    return {reading.name: reading.describe() for reading in rows.readings}
