"""Write a file so that it appears whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty file that becomes `path` if the block succeeds, and is removed if it fails.

    The file's name ends like `path`, for writers that go by the suffix. A link is written through, an
    existing file keeps its permissions, and a pipe or device, which cannot be replaced, is yielded itself.
    """
    given = Path(path)
    if given.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(given))
    if given.exists() and not given.is_file():
        yield given
        return
    target = given.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(given))
    temporary = _hidden_beside(given, lambda new: new.touch(exist_ok=False))
    try:
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """As `replacing`, for a folder. It takes the place of an empty folder only, so nobody's files are lost."""
    if str(path) == "-":
        raise ValueError("the output is a folder of files, so it cannot go to standard output; name one with -o")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ValueError(f"{path} is already there, and the output is a new folder; remove it or choose another name")
    temporary = _hidden_beside(path, Path.mkdir)
    try:
        if path.exists():
            shutil.copymode(path, temporary)
        yield temporary
        temporary.replace(path.resolve())
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _hidden_beside(path: Path, create: Callable[[Path], None]) -> Path:
    target = path.resolve()
    temporary = target.with_name(f".{secrets.token_hex(6)}.{target.name[-48:]}")
    try:
        create(temporary)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    return temporary
