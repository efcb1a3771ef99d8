"""Tell the user how a table was read and what was flagged: in words, as JSON, or as a page."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hiforest.cli.terminal import say, say_wrapped, show_json, show_table, warn
from hiforest.tables.opening import STANDARD_STREAM, source_name
from hiforest.wording import count, listed, percent, shortened

if TYPE_CHECKING:
    from hiforest.cli.job import Job
    from hiforest.cli.sampled import SampledTable
    from hiforest.report.tally import Tally

_MOST_LINES = 8  # of reasons
_NAMES_SHOWN = 24


def check_json(as_json: bool, *outputs: Path | None) -> None:
    if as_json and STANDARD_STREAM in outputs:
        raise ValueError("--json prints to standard output, so the rows must go to a file; name one with -o")


def reading_summary(job: SampledTable) -> dict[str, Any]:
    """How each column was read, for --json."""
    columns = [
        {
            "name": each.column,
            "kind": each.kind,
            "read_as": each.describe(),
            "unread_cells": job.unread[each.column],
        }
        for each in job.readings
    ]
    return {"columns": columns, "notes": job.table.notes, "warnings": _unread_warnings(job)}


def say_reading(job: SampledTable, source: Path, rows: int) -> None:
    say(f"Read {count(rows, 'row')} and {count(len(job.table.names), 'column')} from {source_name(source)}.")
    alike: dict[str, list[str]] = {}
    for reading in sorted(job.readings, key=lambda reading: not reading.used):
        alike.setdefault(reading.describe(), []).append(shortened(reading.column, 40))
    for description, names in alike.items():
        # Columns that are not plain numbers are the ones to check, so they are all named.
        text = f"{description}: {listed(names, _NAMES_SHOWN if description == 'number' else 10 * _NAMES_SHOWN)}"
        say_wrapped(text)
    for note in job.table.notes:
        say_wrapped(note)
    for warning in _unread_warnings(job):
        warn(warning)


def summarise(
    job: SampledTable,
    tally: Tally,
    source: Path,
    verb: str,
    as_json: bool,
    extra: dict[str, Any] | None = None,
    groups_matter: bool = True,
) -> None:
    """`verb` is what became of the outliers, such as "Removed". `extra` is added to the JSON.

    Among alerts, a group that is mostly flagged is an attack and no cause for a warning: groups do not matter.
    """
    warnings = tally.warnings() if groups_matter else []
    share, asked = tally.flagged / max(tally.rows, 1), job.fitting.share
    if as_json:
        reading = reading_summary(job)
        show_json(
            {
                "rows": tally.rows,
                "outliers": tally.flagged,
                "kept": tally.rows - tally.flagged,
                "share": share,
                "contamination": "auto" if asked is None else asked,
                "threshold": float(tally.model.threshold),
                "reasons": [cause._asdict() for cause in tally.causes()],
                **reading,
                "warnings": reading["warnings"] + warnings,
                **(extra or {}),
            }
        )
        return
    say_reading(job, source, tally.rows)
    wanted = "" if asked is None else f"; --contamination asked for {percent(asked)}"
    say(f"{verb} {count(tally.flagged, 'outlier')} ({percent(share)} of the rows{wanted}).")
    if verb == "Removed" and asked is None and tally.rows and not tally.flagged:
        say_wrapped("No row stands clear of the others. To remove the oddest anyway, try --contamination 1%.")
    if asked is not None and not job.label and abs(tally.flagged - asked * tally.rows) > 1:
        say_wrapped("Rows with the same score get the same verdict, so this is the nearest share.")
    if causes := tally.causes():
        shown = len(causes) if len(causes) <= _MOST_LINES else _MOST_LINES - 1
        rows = [(cause.rows, cause.name, cause.example) for cause in causes[:shown]]
        if rest := causes[shown:]:
            rows.append((sum(cause.rows for cause in rest), count(len(rest), "other reason"), ""))
        show_table(["rows", "reason", "example"], rows)
    for warning in warnings:
        warn(warning)


def write_report(path: Path, job: Job, tally: Tally, source: Path, removed: bool, clusters: Any = None) -> None:
    from hiforest.report.page import render_report

    readings = {reading.name: reading.describe() for reading in job.readings}
    page = render_report(
        tally, Path(source_name(source)).name, readings, removed, clusters, threshold_rule=job.threshold_rule
    )
    path.write_text(page, encoding="utf-8")


def say_written(*paths: Path | None) -> None:
    if names := [str(path) for path in paths if path not in (None, STANDARD_STREAM)]:
        say(f"Wrote {', '.join(names)}.")


def _unread_warnings(job: SampledTable) -> list[str]:
    kinds = {reading.column: reading.describe() for reading in job.readings}
    return [
        f"{count(cells, 'cell')} of {column!r}, such as {shortened(job.unread_examples[column], 40)!r}, "
        f"could not be read as a {kinds[column]} and counted as missing."
        for column, cells in job.unread.items()
    ]
