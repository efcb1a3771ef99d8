"""Talk to the user on standard error, in a way that no text from a file can act on the terminal."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hiforest.wording import printable

__all__ = ["printable", "progress", "say", "show_json", "show_table", "warn"]

_FIGURE = re.compile(r"(?:under |over )?[-+\d.,%e]*|nan|inf")


def say(text: str = "") -> None:
    print(printable(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    say(f"Warning: {text}")


def show_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Aligned columns, with numbers to the right."""
    lines = [[printable(f"{cell:,}" if type(cell) is int else str(cell)) for cell in row] for row in rows]
    numeric = [all(_FIGURE.fullmatch(line[column]) for line in lines) for column in range(len(headings))]
    lines.insert(0, [printable(heading) for heading in headings])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        say(
            "  "
            + "  ".join(
                cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells
            ).rstrip()
        )


def show_json(summary: Any) -> None:
    """On standard output, with null for the numbers that JSON lacks."""
    print(json.dumps(_finite(summary), indent=2), flush=True)


@contextmanager
def progress(what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar by some rows. The bar shows only on a terminal, and then goes."""
    if not sys.stderr.isatty():
        yield lambda rows: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns: list[Any] = [
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        "{task.completed:,.0f} rows",
    ]
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task(printable(what), total=total)
        yield lambda rows: bar.advance(task, rows)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
