import io
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

from hiforest.model.archive import Archive, write_archive


def zipped(content, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        archive.writestr("a.npy", content)
    return file


def npy_bytes(data=b"", **header):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": (1,)} | header)
    return stream.getvalue() + data


def test_numpy_and_we_read_what_was_written():
    file, rows = io.BytesIO(), np.asfortranarray(np.arange(6, dtype="f4").reshape(2, 3))
    write_archive(file, {"version": 1}, {"a": rows})
    archive = Archive(file)
    loaded = archive.array("a")
    assert archive.metadata() == {"version": 1}
    assert loaded.flags.carray and loaded.dtype == rows.dtype
    np.testing.assert_array_equal(loaded, rows)
    file.seek(0)
    with np.load(file) as npz:
        np.testing.assert_array_equal(npz["a"], rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy_bytes(bytes(8), shape=(10**12,)), "stated shape"),
        (npy_bytes(shape=(10**12, 0)), "stated shape"),
        (npy_bytes(bytes(8), shape=(-1, -1)), "stated shape"),
        (npy_bytes(bytes(8), descr="|O"), "not a plain array"),
        (npy_bytes(bytes(8), descr=">f8"), "not a plain array"),
        (npy_bytes(b"\x02", descr="|b1"), "true and false"),
    ],
)
def test_a_header_is_not_trusted(content, message):
    with pytest.raises(ValueError, match=message):
        Archive(zipped(content)).array("a")


def test_nothing_is_decompressed():
    with pytest.raises(ValueError, match="compressed"):
        Archive(zipped(bytes(10**6), zipfile.ZIP_DEFLATED)).array("a")


def test_members_cannot_claim_more_than_the_file_holds():
    content = bytearray(zipped(b"data").getvalue())
    size_field = content.index(b"PK\x01\x02") + 20
    content[size_field : size_field + 4] = (2**31).to_bytes(4, "little")
    with pytest.raises(ValueError, match="larger than the file"):
        Archive(io.BytesIO(content))
