"""Save and load models as data-only, versioned files. docs/model-files.md describes the format."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hiforest.atomic import replacing
from hiforest.forest.arrays import aligned
from hiforest.model.archive import METADATA, Archive, write_archive
from hiforest.model.groups import AnyModel
from hiforest.model.migration import migrate
from hiforest.model.records import flatten, rebuild

FORMAT = "hiforest"
VERSION = 2

FilePath = str | os.PathLike[str]
Parameters = tuple[tuple[str, bool | int | float | str | None], ...]


class Contents(NamedTuple):
    model: AnyModel
    reading: str  # how the command line read each column; empty for a model fitted in Python
    parameters: Parameters  # the estimator's; empty for a model fitted on the command line


class _UnreadableError(ValueError):
    """The file is not damaged, but is not one that this release reads."""


def save_model(model: AnyModel, path: FilePath, reading: str = "", parameters: Parameters = ()) -> None:
    arrays: dict[str, np.ndarray] = {}
    contents = flatten(Contents(model, reading, parameters), "contents", arrays)
    with replacing(path) as temporary, temporary.open("wb") as file:
        write_archive(file, {"format": FORMAT, "version": VERSION, "contents": contents}, arrays)


def load_contents(path: FilePath) -> Contents:
    """Read a model file and check all of it, since the kernels trust every index."""
    with Path(path).open("rb") as file:
        try:
            if file.read(2) != b"PK":
                raise _UnreadableError("is not a hiforest model file")
            with np.errstate(all="ignore"):
                return _checked_contents(Archive(file))
        except _UnreadableError as error:
            raise ValueError(f"{path} {error}.") from None
        except MemoryError:
            raise
        except Exception as error:  # zipfile, json and NumPy raise a dozen types between them
            cause = str(error).partition("\n")[0][:200].rstrip(".")
            raise ValueError(f"{path} is a cut-off or altered model file: {cause!r}.") from error


def _checked_contents(archive: Archive) -> Contents:
    metadata = archive.metadata() if METADATA in archive.unread else None
    if not isinstance(metadata, dict) or metadata.get("format") != FORMAT:
        raise _UnreadableError("is not a hiforest model file")
    if metadata["version"] not in range(1, VERSION + 1):
        raise _UnreadableError(
            f"is a model file of version {metadata['version']:d}, and this hiforest reads up to version {VERSION}: "
            "upgrade hiforest"
        )
    migrate(metadata["contents"], metadata["version"])
    contents = rebuild(metadata["contents"], Contents, "contents", archive.array)
    if archive.unread:
        raise ValueError("it has members that are not part of the model")
    return contents._replace(model=aligned(contents.model))
