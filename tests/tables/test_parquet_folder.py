import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hiforest.tables import parquet_folder
from hiforest.tables.parquet_folder import ParquetFolder, open_folder


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=2)


def cells(folder):
    return pa.concat_tables(folder.blocks()).to_pydict()


def test_files_follow_their_numbers_and_other_files_are_named(tmp_path):
    for name, value in ("part.10.parquet", 3), ("part.2.parquet", 2), ("000_0", 1), (".part.3.parquet", 9):
        write(tmp_path / name, a=[value])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "more.csv").write_text("a\n4\n")
    folder = open_folder(tmp_path)
    assert cells(folder) == {"a": [1, 2, 3]}
    assert len(folder.notes) == 1 and "more.csv" in folder.notes[0] and "_SUCCESS" not in folder.notes[0]


def test_folder_names_become_columns_as_typed(tmp_path):
    for value in "007", "New%20York", "__HIVE_DEFAULT_PARTITION__":
        write(tmp_path / f"zone={value}" / "0.parquet", a=[1])
    assert cells(open_folder(tmp_path)) == {"a": [1, 1, 1], "zone": ["007", "New York", None]}


def test_files_may_differ_in_columns_order_and_types(tmp_path):
    write(tmp_path / "0.parquet", a=[1], b=[None], c=pa.array(["x"]).dictionary_encode())
    write(tmp_path / "1.parquet", b=["text"], a=[2.5], c=["y"], d=[True])
    assert cells(open_folder(tmp_path)) == {"a": [1, 2.5], "b": [None, "text"], "c": ["x", "y"], "d": [None, True]}


def test_pieces_cover_every_row_once(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_folder, "PIECE_CELLS", 3)
    for number, values in enumerate([range(9), range(0), range(9, 12)]):
        write(tmp_path / f"{number}.parquet", a=pa.array(values, pa.int64()))
    folder = open_folder(tmp_path)
    apart = [cells(ParquetFolder(folder.schema, [piece]))["a"] for piece in folder.pieces]
    assert apart == [[0, 1, 2, 3], [4, 5, 6, 7], [8], [9, 10, 11]]
    assert [piece.first_row for piece in folder.pieces] == [0, 4, 8, 9]


def test_what_is_not_one_table_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no Parquet file"):
        open_folder(tmp_path)
    write(tmp_path / "0.parquet", a=[1])
    write(tmp_path / "1.parquet", a=["one"])
    with pytest.raises(ValueError, match="do not fit together"):
        open_folder(tmp_path)
    (tmp_path / "1.parquet").write_bytes(b"PAR1 cut off")
    with pytest.raises(ValueError, match=r"1\.parquet is damaged"):
        open_folder(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta"):
        open_folder(tmp_path)
