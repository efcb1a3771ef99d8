"""Count what a model flags, batch by batch, in memory that does not grow with the table."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hiforest.model.cells import CATEGORY, FLAG, codes
from hiforest.model.containers import Table, arrow_columns, as_table, column_names, row_slices, take_rows
from hiforest.model.groups import AnyModel
from hiforest.model.reasons import diagnose, reasons
from hiforest.model.typical import read_levels
from hiforest.report.evidence import Evidence
from hiforest.wording import count, percent, shortened

LABELLED = "labelled as an anomaly"
SMALLEST_GROUP = 10  # of fewer rows, losing most is what removing outliers is for
_MOST_WARNINGS = 5
_MOST_VALUES = 50_000
_MOST_LEFT_OUT_VALUES = 1000  # with more, a left-out column is taken for an ID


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


class Tally:
    """What a model flags in a table.

    `for_report` also keeps what only the page needs. `label` names a column that marks known anomalies, whose
    groups are meant to go.
    """

    def __init__(self, model: AnyModel, for_report: bool = False, label: str | None = None) -> None:
        self.model, self.label = model, label
        self.rows = self.flagged = 0
        self.evidence = Evidence(model) if for_report else None
        self._cause_rows: Counter[str] = Counter()
        self._examples = {LABELLED: (np.inf, "scores as an ordinary row")}
        self._groups: dict[str, dict[str | None, tuple[int, int]]] = {}
        self._identifiers: set[str] = set()
        self._grouping = [index for index, kind in enumerate(model.columns.kinds) if kind in (CATEGORY, FLAG)]

    def add(self, table: Table, scores: np.ndarray, left_out: Table | None = None, worded: bool = False) -> list[str]:
        """Count the next rows. If `worded`, give the reason of each flagged one.

        `left_out` holds the same rows' columns that the model does not see, such as a class or an ID.
        """
        width, start, texts = len(self.model.columns.sources), 0, []
        for rows in row_slices(as_table(table), width):
            end = start + rows.shape[0]
            texts += self._add_block(rows, scores[start:end], None if left_out is None else left_out[start:end], worded)
            start = end
        return texts

    def merge(self, later: "Tally") -> None:
        """Take in the count of the rows that follow, made elsewhere. Its model is not needed."""
        if self.evidence and later.evidence:
            self.evidence.merge(later.evidence, self.rows)
        self.rows += later.rows
        self.flagged += later.flagged
        self._cause_rows += later._cause_rows
        for cause, example in later._examples.items():
            self._examples[cause] = max(self._examples.get(cause, example), example, key=lambda each: each[0])
        self._identifiers |= later._identifiers
        for column, values in later._groups.items():
            self._count(column, ((value, *counts) for value, counts in values.items()))

    def causes(self) -> list[Cause]:
        """The outliers grouped by reason, largest group first."""
        ranked = sorted(self._cause_rows.items(), key=lambda entry: (-entry[1], entry[0]))
        return [Cause(name, rows, self._examples[name][1]) for name, rows in ranked]

    def groups(self) -> list[Group]:
        """What removal takes from each value of each category column and left-out column."""
        return [
            Group(column, value, rows, removed, column != self.label and SMALLEST_GROUP <= rows < 2 * removed)
            for column, values in self._groups.items()
            # With more values than this, the column names rows and not groups.
            if 1 < len(values) <= max(self.rows / 2, 2) and column not in self._identifiers
            for value, (rows, removed) in sorted(values.items(), key=lambda item: (-item[1][0], item[0] or ""))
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

    def _add_block(self, table: Table, scores: np.ndarray, left_out: Table | None, worded: bool) -> list[str]:
        flagged = scores > self.model.threshold
        # A command raises a labelled row that the model would keep to the least score above the threshold.
        labelled = (scores == np.nextafter(self.model.threshold, np.inf)) & bool(self.label)
        outliers = take_rows(table, np.flatnonzero(flagged))
        found = diagnose(self.model, outliers, worded)
        found.causes[labelled[flagged]] = found.reasons[labelled[flagged]] = LABELLED
        self._add_causes(outliers, found.causes.tolist(), scores[flagged])
        self._add_columns(table, flagged)
        if left_out is not None:
            self._add_left_out(left_out, flagged)
        if self.evidence:
            self.evidence.add(table, scores, labelled, left_out, self.rows)
        self.rows += len(scores)
        self.flagged += len(found.causes)
        return found.reasons.tolist() if worded else []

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
        columns, cells = self.model.columns, arrow_columns(table) if self._grouping else []
        for index in self._grouping:
            self._add_group(columns.names[index], *read_levels(cells[index], columns.kinds[index]), flagged)

    def _add_left_out(self, table: Table, flagged: np.ndarray) -> None:
        for name, column in zip(column_names(table) or (), arrow_columns(table), strict=True):
            # The look at the head saves naming each cell of an ID column.
            head = column[: 2 * _MOST_LEFT_OUT_VALUES].unique()
            if max(len(head), len(self._groups.get(name, ()))) > _MOST_LEFT_OUT_VALUES:
                self._identifiers.add(name)
            if name not in self._identifiers:
                self._add_group(name, *codes(column), flagged)

    def _add_group(self, column: str, positions: np.ndarray, names: list[str | None], flagged: np.ndarray) -> None:
        rows, removed = (np.bincount(part, minlength=len(names)).tolist() for part in (positions, positions[flagged]))
        self._count(column, zip(names, rows, removed, strict=True))

    def _count(self, column: str, counts: Iterable[tuple[str | None, int, int]]) -> None:
        groups = self._groups.setdefault(column, {})
        for name, rows, removed in counts:
            value = name or None
            if rows and (value in groups or len(groups) < _MOST_VALUES):
                rows_before, removed_before = groups.get(value, (0, 0))
                groups[value] = (rows_before + rows, removed_before + removed)
