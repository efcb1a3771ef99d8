"""Which row to ask about next: a Gaussian process that corrects the ranking by the answers so far.

A model's scores move only near a labelled row, as they should for alerts. A search must leave a whole region after a
few normal answers, and try the regions that it knows least about.
"""

from typing import NamedTuple

import numpy as np

from hiforest.model.columns import Columns, Table

MOST_ANSWERS = 500  # the time of a step grows with their square
_TRUST = 0.25  # the chance, before any answer, that the top row is an anomaly
_NOISE = 0.2
_CURIOSITY = 0.5


class RankSpace(NamedTuple):
    """Rows by the ranks of their cells, so that neither a unit nor a wild cell decides which rows are alike."""

    columns: Columns
    ordered: np.ndarray  # features x sampled rows, each feature in order, with missing cells last
    spread: float = 1.0

    def place(self, table: Table) -> np.ndarray:
        features = _features(self.columns, table)
        ranks = np.empty(features.shape, np.float32)
        for rank, cells, ordered in zip(ranks, features, self.ordered, strict=True):
            present = ordered[~np.isnan(ordered)]
            below, above = np.searchsorted(present, cells), len(present) - np.searchsorted(present, cells, "right")
            rank[:] = np.where(np.isnan(cells), 0, (below - above) / max(len(present), 1) / self.spread)
        return ranks.T


def learn_rank_space(columns: Columns, sample: Table) -> RankSpace:
    """Its unit is the usual distance of a row from the centre."""
    space = RankSpace(columns, np.sort(_features(columns, sample), axis=1))
    return space._replace(spread=float(np.sqrt(space.place(sample).var(axis=0).sum())) or 1.0)


def suspicion(points: np.ndarray, scores: np.ndarray, answered: np.ndarray, anomalous: np.ndarray) -> np.ndarray:
    """An optimistic estimate of each point's chance to be an anomaly. `answered` holds positions, the latest last."""
    answered, anomalous = answered[-MOST_ANSWERS:], anomalous[-MOST_ANSWERS:]
    places = len(scores) - np.searchsorted(np.sort(scores), scores)
    prior = _TRUST * (1 - np.log(places) / np.log(len(scores) + 1))
    squares = np.einsum("ij,ij->i", points, points)
    distances = np.sqrt(np.maximum(squares[answered, None] + squares - 2 * points[answered] @ points.T, 0))
    likeness = np.exp(-distances)
    whitening = np.linalg.inv(np.linalg.cholesky(likeness[:, answered] + _NOISE * np.eye(len(answered))))
    evidence = whitening.astype(np.float32) @ likeness
    doubt = np.sqrt(np.maximum(1 - np.einsum("ij,ij->j", evidence, evidence), 0))
    return prior + whitening @ (anomalous - prior[answered]) @ evidence + _CURIOSITY * doubt


def _features(columns: Columns, table: Table) -> np.ndarray:
    return np.concatenate(list(columns.blocks(table))).T
