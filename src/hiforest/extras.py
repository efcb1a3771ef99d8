"""Say what to install when an optional part's libraries are missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the first imports of the libraries that one of pyproject.toml's extras installs."""
    try:
        yield
    except ImportError as error:
        advice = f'in hiforest\'s source folder, run: pip install ".[{extra}]"'
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ImportError(f"{purpose} needs the {extra} extra ({cause}); {advice}", name=error.name) from None
