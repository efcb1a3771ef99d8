"""The review loop: show the most suspicious row, learn from the answer, rank again."""

import copy
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hiforest.answers import ANOMALY, ENOUGH, NORMAL, SKIP, UNDO, VERDICTS, Answer, append_answer, read_answers
from hiforest.model.cells import codes
from hiforest.model.containers import Table, arrow_columns, as_table, row_count, take_rows
from hiforest.model.groups import AnyModel
from hiforest.model.reasons import reasons
from hiforest.model.search import Search

_CHANCES = {ANOMALY: 1.0, SKIP: 0.5, NORMAL: 0.0, ENOUGH: 0.0}


class Question(NamedTuple):
    row: int
    score: float
    p_value: float
    reason: str
    nearest_kind: str | None


class Review:
    """Asks about the rows of `table`, the most suspicious first.

    `forest` is a fitted `HybridIsolationForest`, or its model, and is not changed. With `label_file`, each
    answer is saved as it is given, and the answers already there are taken up.

    `answers` holds the answers by row, and `model` has learnt from them.
    """

    def __init__(
        self,
        forest: Any,
        table: Table,
        label_file: str | os.PathLike[str] | None = None,
        threads: int | None = None,
    ) -> None:
        self.answers: dict[int, Answer] = {}
        self._forest, self._table = forest, as_table(table)
        self._first_model: AnyModel = forest if isinstance(forest, AnyModel) else forest._model()
        self._first_model.columns.check_table(self._table)
        if not row_count(self._table):
            raise ValueError("The table has no rows to review.")
        self._path = None if label_file is None else Path(label_file)
        if self._path:
            for answer in read_answers(self._path):
                self._check_same_row(answer)
                self._note(answer)
        self._learn()
        if self._path:
            append_answer(self._path, None)
        self._search = Search(self.model.columns, self._table, self._first_model.score(self._table, threads))

    @property
    def forest(self) -> Any:
        """A copy of the given forest that has learnt from the answers."""
        if self._forest is self._first_model:
            return self.model
        forest = copy.copy(self._forest)
        forest.model_ = self.model
        return forest

    def __iter__(self) -> Iterator[Question]:
        """Questions until every row has an answer. A row comes again until it is answered."""
        while (row := self._next_row()) is not None:
            cells = take_rows(self._table, [row])
            score = self.model.score(cells)
            yield Question(
                row,
                float(score[0]),
                float(self.model.p_values(score)[0]),
                reasons(self.model, cells)[0],
                self.model.nearest_kind(cells)[0],
            )

    def answer(self, row: int, verdict: str, kind: str | None = None) -> None:
        """Take "anomaly" (with a kind, if known), "normal" or "skip" for a row. The last answer counts.

        "enough" skips the row, and turns the review from the anomalies found so far to look for other kinds.
        """
        if verdict not in VERDICTS:
            raise ValueError(f"An answer is one of {', '.join(VERDICTS)}, not {verdict!r}.")
        if kind is not None and (verdict != ANOMALY or not isinstance(kind, str)):
            raise ValueError("A kind is a string, and only an anomaly has one.")
        if not 0 <= row < row_count(self._table):
            raise ValueError(f"Row {row} is outside the table's {row_count(self._table):,} rows.")
        self._take(Answer(int(row), verdict, kind or None, self._cells(row)))

    def undo(self) -> None:
        """Withdraw the latest answer that still stands, if there is one."""
        if self.answers:
            self._take(next(reversed(self.answers.values()))._replace(verdict=UNDO, kind=None))

    def rows(self, verdict: str) -> list[int]:
        return [row for row, answer in self.answers.items() if answer.verdict == verdict]

    def _next_row(self) -> int | None:
        chances: dict[int, float] = {}
        for row, answer in self.answers.items():
            if answer.verdict == ENOUGH:
                chances = dict.fromkeys(chances, 0.0)
            chances[row] = _CHANCES[answer.verdict]
        return self._search.next_row(chances)

    def _take(self, answer: Answer) -> None:
        if self._path:
            append_answer(self._path, answer)
        self._note(answer)
        self._learn()

    def _note(self, answer: Answer) -> None:
        self.answers.pop(answer.row, None)
        if answer.verdict != UNDO:
            self.answers[answer.row] = answer

    def _learn(self) -> None:
        """Always from the first model, so that a resumed or corrected review learns as an unbroken one."""
        anomalies = self.rows(ANOMALY)
        model = self._first_model.with_normals(take_rows(self._table, self.rows(NORMAL)))
        self.model = model.with_anomalies(take_rows(self._table, anomalies), [self.answers[i].kind for i in anomalies])

    def _cells(self, row: int) -> dict[str, str | None]:
        coded = map(codes, arrow_columns(take_rows(self._table, [row])))
        texts = (names[positions[0]] for positions, names in coded)
        return dict(zip(self._first_model.columns.names, texts, strict=True))

    def _check_same_row(self, answer: Answer) -> None:
        cells = self._cells(answer.row) if 0 <= answer.row < row_count(self._table) else {}
        shared = cells.keys() & answer.cells.keys()
        if not shared or any(cells[name] != answer.cells[name] for name in shared):
            raise ValueError(
                f"{self._path} holds answers about another table, or the rows have changed or moved since: "
                "use a new label file."
            )
