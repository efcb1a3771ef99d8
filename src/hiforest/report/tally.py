"""Count what a model flags, batch by batch, in memory that does not grow with the table."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from hiforest.model.cells import CATEGORY, FLAG, NUMBER, codes
from hiforest.model.columns import Table, as_table, row_count, take_rows
from hiforest.model.containers import arrow_columns, column_names, row_slices
from hiforest.model.reasons import diagnose, reasons
from hiforest.model.typical import read_measures
from hiforest.report.evidence import Evidence
from hiforest.wording import count, percent, shortened

MOST_VALUES = 1000
SMALLEST_GROUP = 10  # of fewer rows, losing most is what removing outliers is for
_MOST_WARNINGS = 5


class Cause(NamedTuple):
    name: str
    rows: int
    example: str  # the reason of its highest-scoring row


class Group(NamedTuple):
    column: str
    value: str | None  # None for the rows where the cell is missing
    rows: int
    removed: int
    mostly_removed: bool  # and so worth a warning


class Total(NamedTuple):
    """Sums of a numeric column's finite cells."""

    column: str
    total: float
    kept: float
    removed: float
    share: float  # of the sum of absolute values, which stays meaningful where signs are mixed


class Tally:
    """What a `Model` or `GroupedModel` flags in a table.

    `for_report` also keeps what the pictures need. `label` names a column that marks known anomalies, whose
    groups are meant to go.
    """

    def __init__(self, model: Any, for_report: bool = False, label: str | None = None) -> None:
        self.model, self.label = model, label
        self.rows = self.flagged = 0
        self.evidence = Evidence(model) if for_report else None
        self._cause_rows: Counter[str] = Counter()
        self._examples: dict[str, tuple[float, str]] = {}
        self._groups: dict[str, dict[str | None, list[int]]] = {}
        self._identifiers: set[str] = set()
        self._numeric = [index for index, kind in enumerate(model.columns.kinds) if kind == NUMBER]
        self._sums = np.zeros((4, len(self._numeric)))

    def add(self, table: Table, scores: np.ndarray, left_out: Table | None = None, worded: bool = False) -> list[str]:
        """Count the next rows. If `worded`, give the reason of each flagged one.

        `left_out` holds the same rows' columns that the model does not see, such as a class or an ID.
        """
        table = as_table(table)
        flagged = scores > self.model.threshold
        positions = np.flatnonzero(flagged)
        outliers = take_rows(table, positions)
        found = diagnose(self.model, outliers, worded)
        self._add_causes(outliers, found.causes.tolist(), scores[positions])
        start = 0
        for rows in row_slices(table, len(self.model.columns.sources)):
            self._add_columns(rows, flagged[start : start + row_count(rows)])
            start += row_count(rows)
        if left_out is not None:
            self._add_left_out(left_out, flagged)
        if self.evidence:
            self.evidence.add(table, scores, left_out, first_row=self.rows)
        self.rows += len(scores)
        self.flagged += len(positions)
        return found.reasons.tolist() if worded else []

    def causes(self) -> list[Cause]:
        """The outliers grouped by reason, largest group first."""
        ranked = sorted(self._cause_rows.items(), key=lambda entry: (-entry[1], entry[0]))
        return [Cause(name, rows, self._examples[name][1]) for name, rows in ranked]

    def groups(self) -> list[Group]:
        """What removal takes from each value of each category column (the first `MOST_VALUES` of one)."""
        return [
            Group(column, value, rows, removed, column != self.label and SMALLEST_GROUP <= rows < 2 * removed)
            for column, values in self._groups.items()
            if len(values) <= max(self.rows / 2, 2)  # else the column names rows, not groups
            for value, (rows, removed) in sorted(values.items(), key=lambda item: (-item[1][0], item[0] or ""))
        ]

    def totals(self) -> list[Total]:
        names = [self.model.columns.names[index] for index in self._numeric]
        return [
            Total(name, kept + removed, kept, removed, removed_size / size if size else 0.0)
            for name, (kept, kept_size, removed, removed_size) in zip(names, self._sums.T.tolist(), strict=True)
            if (size := kept_size + removed_size) < np.inf
        ]

    def warnings(self) -> list[str]:
        """A line for each of the largest groups that would lose most of their rows."""
        lost = sorted((group for group in self.groups() if group.mostly_removed), key=lambda group: -group.removed)
        lines = [
            f"{group.removed:,} of the {group.rows:,} rows where {group.column} is "
            f"{'missing' if group.value is None else repr(shortened(group.value, 60))} are outliers "
            f"({percent(group.removed / group.rows)}): check that this is not a real group."
            for group in lost[:_MOST_WARNINGS]
        ]
        if more := len(lost[_MOST_WARNINGS:]):
            lines.append(f"The same holds for {count(more, 'smaller group')}.")
        return lines

    def _add_causes(self, outliers: Table, causes: list[str], scores: np.ndarray) -> None:
        self._cause_rows.update(causes)
        strongest = {causes[row]: row for row in np.argsort(-scores, kind="stable")[::-1].tolist()}
        records = [
            row
            for cause, row in strongest.items()
            if cause not in self._examples or scores[row] > self._examples[cause][0]
        ]
        for row, reason in zip(records, reasons(self.model, take_rows(outliers, records)), strict=True):
            self._examples[causes[row]] = (scores[row], reason)

    def _add_columns(self, table: Table, flagged: np.ndarray) -> None:
        columns = self.model.columns
        values, names = read_measures(table, columns)
        numeric = values if len(self._numeric) == len(values) else values[self._numeric]
        with np.errstate(over="ignore", invalid="ignore"):
            # Summed apart: one huge outlier would swallow the kept rows' digits.
            self._sums[:2] += _finite_sums(numeric, (~flagged).astype(np.float64))
            self._sums[2:] += _finite_sums(numeric[:, flagged], np.ones(np.count_nonzero(flagged)))
        for index, kind in enumerate(columns.kinds):
            if kind in (CATEGORY, FLAG):
                positions = np.nan_to_num(values[index], nan=len(names[index])).astype(np.intp)
                self._add_group(columns.names[index], positions, [*names[index], None], flagged)

    def _add_left_out(self, table: Table, flagged: np.ndarray) -> None:
        for name, column in zip(column_names(table) or (), arrow_columns(table), strict=True):
            if name not in self._identifiers:
                self._add_group(name, *codes(column), flagged)
                if len(self._groups[name]) == MOST_VALUES:
                    self._identifiers.add(name)
                    del self._groups[name]

    def _add_group(self, column: str, positions: np.ndarray, names: list[Any], flagged: np.ndarray) -> None:
        groups = self._groups.setdefault(column, {})
        rows = np.bincount(positions, minlength=len(names)).tolist()
        removed = np.bincount(positions[flagged], minlength=len(names)).tolist()
        for name, name_rows, name_removed in zip(names, rows, removed, strict=True):
            if name_rows and (name in groups or len(groups) < MOST_VALUES):
                counts = groups.setdefault(name, [0, 0])
                counts[0] += name_rows
                counts[1] += name_removed


def _finite_sums(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of `values`, the weighted sum of its finite cells, and that of their sizes."""

    def sums(cells: np.ndarray) -> np.ndarray:
        return np.array([np.einsum("ij,j->i", part, weights) for part in (cells, np.abs(cells))])

    found = sums(values)
    if (gappy := ~np.isfinite(found[1])).any():
        cells = values[gappy]
        found[:, gappy] = sums(np.where(np.isfinite(cells), cells, 0.0))
    return found
