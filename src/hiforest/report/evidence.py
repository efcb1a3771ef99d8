"""Keep what the report's pictures need from a stream of rows: a histogram, two samples and the top rows."""

from typing import Any, NamedTuple

import numpy as np

from hiforest.analysis.features import features
from hiforest.model.cells import codes
from hiforest.model.columns import Columns, Table, take_rows
from hiforest.model.containers import arrow_columns, column_names
from hiforest.model.reasons import reasons

TOP_ROWS = 50

_KEPT_POINTS, _FLAGGED_POINTS = 4000, 1000
_MOST_CELLS = 2**22
_LEAST_POINTS = 100
_BINS_A_UNIT = 64
_REACH = 48  # in units of `ScoreHistogram.squeeze`, which is 1e20 spreads


class TopRow(NamedTuple):
    row: int  # counted from 1
    score: float
    reason: str
    left_out: dict[str, str | None]


class ScoreHistogram:
    """Exact counts in bins that widen away from the usual scores, since a score has no upper bound."""

    def __init__(self, usual_scores: np.ndarray) -> None:
        finite = usual_scores[np.isfinite(usual_scores)]
        low, middle, high = np.quantile(finite, [0.1, 0.5, 0.9]).tolist() if len(finite) else (0.0, 0.0, 0.0)
        self.centre: float = middle
        self.spread: float = high - low or 1.0
        self.edges = np.arange(-_REACH * _BINS_A_UNIT, _REACH * _BINS_A_UNIT + 1) / _BINS_A_UNIT
        self.counts = np.zeros((2, len(self.edges) - 1), np.int64)  # kept rows, then flagged ones

    def squeeze(self, scores: Any) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.arcsinh((np.asarray(scores) - self.centre) / self.spread)

    def stretch(self, squeezed: Any) -> np.ndarray:
        return self.centre + self.spread * np.sinh(np.clip(squeezed, -2 * _REACH, 2 * _REACH))

    def add(self, scores: np.ndarray, flagged: np.ndarray) -> None:
        width = self.counts.shape[1]
        bins = np.clip((self.squeeze(scores) + _REACH) * _BINS_A_UNIT, 0, width - 1).astype(np.intp)
        self.counts += np.bincount(bins + width * flagged, minlength=2 * width).reshape(2, width)


class PointSample:
    """A uniform sample of rows, as features: those with the smallest random keys so far."""

    def __init__(self, columns: Columns, size: int) -> None:
        self.columns = columns
        self.size = max(min(size, _MOST_CELLS // len(columns.sources)), _LEAST_POINTS)
        self.points = np.empty((0, len(columns.sources)))
        self._keys = np.empty(0)
        self._random = np.random.default_rng(0)

    def add(self, table: Table, positions: np.ndarray) -> None:
        held = len(self._keys)
        keys = np.concatenate([self._keys, self._random.random(len(positions))])
        chosen = (
            np.sort(np.argpartition(keys, self.size)[: self.size]) if len(keys) > self.size else np.arange(len(keys))
        )
        if len(entering := positions[chosen[chosen >= held] - held]):
            arrivals = features(self.columns, take_rows(table, entering))
            self.points = np.concatenate([self.points[chosen[chosen < held]], arrivals])
            self._keys = keys[chosen]


class Evidence:
    def __init__(self, model: Any) -> None:
        self.model, self.threshold = model, model.threshold
        self.histogram = ScoreHistogram(model.calibration)
        self.kept = PointSample(model.columns, _KEPT_POINTS)
        self.flagged = PointSample(model.columns, _FLAGGED_POINTS)
        self.top: list[TopRow] = []

    def add(self, table: Table, scores: np.ndarray, left_out: Table | None, first_row: int) -> None:
        flagged = scores > self.threshold
        positions = np.flatnonzero(flagged)
        self.histogram.add(scores, flagged)
        self.kept.add(table, np.flatnonzero(~flagged))
        self.flagged.add(table, positions)
        if len(self.top) == TOP_ROWS:
            positions = positions[scores[positions] > self.top[-1].score]
        rows = positions[np.argsort(-scores[positions], kind="stable")[:TOP_ROWS]]
        why, cells = reasons(self.model, take_rows(table, rows)), _cells(left_out, rows)
        self.top += map(TopRow, (first_row + 1 + rows).tolist(), scores[rows].tolist(), why, cells)
        self.top = sorted(self.top, key=lambda top: (-top.score, top.row))[:TOP_ROWS]


def _cells(table: Table | None, rows: np.ndarray) -> list[dict[str, str | None]]:
    cells: list[dict[str, str | None]] = [{} for _ in rows]
    if table is not None and len(rows) and (names := column_names(table)):
        for name, column in zip(names, arrow_columns(take_rows(table, rows)), strict=True):
            positions, texts = codes(column)
            for row_cells, position in zip(cells, positions, strict=True):
                row_cells[name] = texts[position]
    return cells
