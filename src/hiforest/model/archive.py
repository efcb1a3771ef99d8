"""An uncompressed npz file with a JSON member, read in no more memory than its own size justifies."""

import io
import json
import math
import os
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

METADATA = "metadata.json"


def write_archive(file: IO[bytes], metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Members carry no time, so one model always gives the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(METADATA), json.dumps(metadata, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array, order="C"), version=(1, 0), allow_pickle=False)


class Archive:
    """Reads each member at most once, checking it against its CRC-32."""

    def __init__(self, file: IO[bytes]) -> None:
        self._size = file.seek(0, os.SEEK_END)
        self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        if sum(member.compress_size for member in members) > self._size:
            raise ValueError("its members are larger than the file")
        self.unread = {member.filename for member in members}

    def metadata(self) -> Any:
        return json.loads(self._read(METADATA))

    def array(self, name: str) -> np.ndarray:
        """Unlike `np.load`, allocate only after the header is known to match the bytes that follow it."""
        content = self._read(f"{name}.npy")
        stream = io.BytesIO(content)
        npy.read_magic(stream)
        shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
        if dtype.kind not in "fiub" or not dtype.isnative or fortran_order:
            raise ValueError(f"{name} is not a plain array of numbers")
        size = len(content) - stream.tell()
        if math.prod(shape) * dtype.itemsize != size or not all(0 <= side <= self._size for side in shape):
            raise ValueError(f"{name} does not have its stated shape")
        values = np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape)
        if dtype.kind == "b" and values.view(np.uint8).max(initial=0) > 1:
            raise ValueError(f"{name} holds more than true and false")
        return values.copy()

    def _read(self, name: str) -> bytes:
        if name not in self.unread:
            raise ValueError(f"{name} is missing")
        if self._zip.getinfo(name).compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{name} is compressed")
        self.unread.remove(name)
        return self._zip.read(name)
