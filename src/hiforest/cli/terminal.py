"""Talk to the user on standard error, in a way that no text from a file can act on the terminal."""

import json
import math
import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from hiforest.wording import printable

_QUICK_SECONDS = 0.5
_NARROWEST_COLUMN = 40  # with less room, the last column goes below the others
_FIGURE = re.compile(r"(?:under |over )?[-+\d.,%e]*|nan|inf")


def say(text: str = "") -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_wrapped(text: str) -> None:
    """An indented paragraph that fits the terminal."""
    _wrap(printable(text), "  ", "    ")


def _wrap(text: str, first_indent: str, indent: str) -> None:
    for line in textwrap.wrap(
        text, _width(), initial_indent=first_indent, subsequent_indent=indent, break_on_hyphens=False
    ):
        say(line)


def _width() -> int:
    return max(shutil.get_terminal_size((120, 24)).columns, 60)


def warn(text: str) -> None:
    say(f"Warning: {text}")


def show_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Aligned columns, with numbers to the right. A last column of words wraps to fit the terminal."""
    lines = [[printable(f"{cell:,}" if type(cell) is int else str(cell)) for cell in row] for row in rows]
    numeric = [all(_FIGURE.fullmatch(line[column]) for line in lines) for column in range(len(headings))]
    lines.insert(0, [printable(heading) for heading in headings])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        *before, last = (cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells)
        start = "  ".join(["", *before, ""])
        if numeric[-1] or not line[-1] or len(start) + widths[-1] <= _width():
            say((start + last).rstrip())
        elif len(start) + _NARROWEST_COLUMN <= _width():
            _wrap(line[-1], start, " " * len(start))
        else:
            say(start.rstrip())
            _wrap(line[-1], *[" " * (min(widths[0], 8) + 6)] * 2)


def show_json(summary: Any) -> None:
    """On standard output, with null for the numbers that JSON lacks."""
    print(json.dumps(_finite(summary), indent=2), flush=True)


@contextmanager
def progress(what: str, total: int | None = None, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield a function that counts rows done. On a terminal, a bar shows while work that takes long lasts."""
    due = time.monotonic() + _QUICK_SECONDS if shown and sys.stderr.isatty() else math.inf
    done, bar = 0, None

    def advance(rows: int) -> None:
        nonlocal done, bar
        done += rows
        if bar is None and time.monotonic() > due:
            bar = stack.enter_context(_new_bar())
            bar.add_task(printable(what), total=total, completed=done)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance


def _new_bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        "{task.completed:,.0f} rows",
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
