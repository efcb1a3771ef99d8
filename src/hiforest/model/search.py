"""Which row to ask about next: a Gaussian process that corrects a model's ranking by the answers so far.

A model's scores move only near a labelled row, as they should for alerts. A search must leave a whole region after a
few normal answers, and try the regions that it knows least about.
"""

from collections.abc import Mapping

import numpy as np

from hiforest.model.columns import Columns
from hiforest.model.containers import Table, take_rows
from hiforest.model.metric import distances_between

MOST_CANDIDATES, _FEWEST_CANDIDATES, _CANDIDATE_CELLS = 20_000, 5000, 2**22
MOST_ANSWERS = 500  # the time of a step grows with their square
_TRUST = 0.25  # the chance, before any answer, that the top row is an anomaly
_NOISE = 0.2
_CURIOSITY = 0.5
_SCORE_WEIGHT = 0.75


class Search:
    """Rows are alike if their scores and the ranks of their cells are, so no unit and no wild cell decides.

    In a long table the candidates are the rows that score highest, and an even sample of the others.
    """

    def __init__(self, columns: Columns, table: Table, scores: np.ndarray) -> None:
        self._columns, self._table, self._scores = columns, table, scores
        most = int(np.clip(_CANDIDATE_CELLS // len(columns.sources), _FEWEST_CANDIDATES, MOST_CANDIDATES))
        ranking = np.argsort(-scores, kind="stable")
        sample = ranking[:: 1 if len(scores) <= most else -(-2 * len(scores) // most)]
        self._rising_scores = scores[ranking[::-1]]
        self._middle, high = np.quantile(np.unique(scores[sample]), [0.5, 0.9])
        self._score_unit = high - self._middle or 1.0
        self._ordered = [np.sort(cells[~np.isnan(cells)]) for cells in self._features(sample)]
        self._rank_unit = np.sqrt(self._ranks(sample).var(axis=1).sum()) or 1.0
        self._candidates = np.union1d(ranking[: most // 2], sample)
        self._points, self._prior = self._place(self._candidates)

    def next_row(self, answers: Mapping[int, float]) -> int | None:
        """The row most worth asking about. Answers go from 0 for normal to 1 for an anomaly, the latest last."""
        waiting = np.isin(self._candidates, list(answers), invert=True)
        if not waiting.any():
            return None
        hopes = self._hopes(dict(list(answers.items())[-MOST_ANSWERS:])) if answers else self._prior
        return int(self._candidates[np.argmax(np.where(waiting, hopes, -np.inf))])

    def _hopes(self, answers: Mapping[int, float]) -> np.ndarray:
        """Each candidate's expected answer, plus a share of the doubt about it."""
        answered, prior = self._place(np.array(list(answers)))
        covariance = _likeness(answered, answered) + _NOISE * np.eye(len(answers))
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        evidence = whitening @ _likeness(answered, self._points)
        doubt = np.sqrt(np.maximum(1 - np.einsum("ij,ij->j", evidence, evidence), 0))
        return self._prior + whitening @ (np.array(list(answers.values())) - prior) @ evidence + _CURIOSITY * doubt

    def _place(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows as points, and their chance to be anomalies before any answer."""
        scores = self._scores[rows]
        oddness = _SCORE_WEIGHT * np.arcsinh((scores - self._middle) / self._score_unit)
        places = len(self._scores) - np.searchsorted(self._rising_scores, scores)
        prior = _TRUST * (1 - np.log(places) / np.log(len(self._scores) + 1))
        return np.vstack([self._ranks(rows) / self._rank_unit, oddness]).T, prior

    def _ranks(self, rows: np.ndarray) -> np.ndarray:
        """Features x rows, from -1 to 1. A missing cell is in the middle."""
        ranks = self._features(rows)
        for cells, ordered in zip(ranks, self._ordered, strict=True):
            balance = np.searchsorted(ordered, cells) + np.searchsorted(ordered, cells, "right") - len(ordered)
            cells[:] = np.where(np.isnan(cells), 0, balance / max(len(ordered), 1))
        return ranks

    def _features(self, rows: np.ndarray) -> np.ndarray:
        return self._columns.matrix(take_rows(self._table, rows)).T


def _likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.exp(-distances_between(first, second))
