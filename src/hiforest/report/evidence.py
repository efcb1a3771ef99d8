"""Keep what only the page needs from a stream of rows: a histogram, samples, rankings and totals."""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from hiforest.model.cells import NUMBER, codes
from hiforest.model.columns import Columns
from hiforest.model.containers import Table, arrow_columns, column_names, take_rows
from hiforest.model.groups import AnyModel
from hiforest.model.reasons import reasons
from hiforest.model.typical import read_measures

KEPT_POINTS, FLAGGED_POINTS = 4000, 1000

_TOP_ROWS, _CLOSE_CALLS = 50, 5
_MOST_CELLS = 2**22
_LEAST_POINTS = 100
_BINS_A_UNIT = 64
_REACH = 48  # in units of `ScoreHistogram.squeeze`, which is 1e20 spreads


class RankedRow(NamedTuple):
    row: int  # counted from 1
    score: float
    reason: str
    left_out: dict[str, str | None]


class Total(NamedTuple):
    """Sums of a numeric column's finite cells."""

    column: str
    total: float
    kept: float
    removed: float
    share: float  # of the sum of absolute values, which stays meaningful where signs are mixed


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

    def add(self, table: Table, positions: np.ndarray, keys: np.ndarray) -> None:
        """`keys` has one for each of the table's rows."""
        entering = positions[_smallest(keys[positions], self.size)]
        if len(self._keys) == self.size:
            entering = entering[keys[entering] < self._keys.max()]
        if len(entering):
            self._join(self.columns.matrix(take_rows(table, entering)), keys[entering])

    def merge(self, other: "PointSample") -> None:
        self._join(other.points, other._keys)

    def _join(self, points: np.ndarray, keys: np.ndarray) -> None:
        points, keys = np.concatenate([self.points, points]), np.concatenate([self._keys, keys])
        chosen = _smallest(keys, self.size)
        self.points, self._keys = points[chosen], keys[chosen]


class Ranking:
    """The rows with the highest scores so far, or with a `sign` of -1 the lowest. Of equals, the first."""

    def __init__(self, size: int, sign: int = 1) -> None:
        self.size, self.sign = size, sign
        self.rows: list[RankedRow] = []

    def entering(self, scores: np.ndarray, positions: np.ndarray) -> np.ndarray:
        if len(self.rows) == self.size:
            positions = positions[self.sign * scores[positions] > self.sign * self.rows[-1].score]
        return positions[np.argsort(-self.sign * scores[positions], kind="stable")[: self.size]]

    def add(self, rows: Iterable[RankedRow], start: int) -> None:
        """`start` rows come before those that `rows` were counted among."""
        self.rows += (row._replace(row=start + row.row) for row in rows)
        self.rows = sorted(self.rows, key=lambda row: (-self.sign * row.score, row.row))[: self.size]


class Sums:
    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self._numeric = [index for index, kind in enumerate(columns.kinds) if kind == NUMBER]
        self._sums = np.zeros((2, len(self._numeric), 2))  # cells or their sizes x columns x kept or flagged

    def add(self, table: Table, flagged: np.ndarray) -> None:
        cells = read_measures(table, self.columns).values[self._numeric]
        cells[~np.isfinite(cells)] = 0
        # Summed apart: one huge outlier would swallow the kept rows' digits.
        sides = np.column_stack([~flagged, flagged]).astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            self._sums[0] += cells @ sides
            self._sums[1] += np.abs(cells, out=cells) @ sides

    def merge(self, other: "Sums") -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            self._sums += other._sums

    def totals(self) -> list[Total]:
        """Those that lose the largest share first."""
        totals = [
            Total(self.columns.names[index], kept + removed, kept, removed, sizes[1] / sum(sizes))
            for index, (kept, removed), sizes in zip(self._numeric, *self._sums.tolist(), strict=True)
            if 0 < sum(sizes) < np.inf
        ]
        return sorted(totals, key=lambda total: -total.share)


class Evidence:
    def __init__(self, model: AnyModel) -> None:
        self.model = model
        self.histogram = ScoreHistogram(model.calibration)
        self.kept = PointSample(model.columns, KEPT_POINTS)
        self.flagged = PointSample(model.columns, FLAGGED_POINTS)
        self.oddest = Ranking(_TOP_ROWS)
        self.just_above = Ranking(_CLOSE_CALLS, sign=-1)
        self.just_below = Ranking(_CLOSE_CALLS)
        self.sums = Sums(model.columns)

    def add(self, table: Table, scores: np.ndarray, labelled: np.ndarray, left_out: Table | None, start: int) -> None:
        """`labelled` marks the rows that are flagged for their label alone. `start` rows came before."""
        flagged = scores > self.model.threshold
        kept, scored_out = np.flatnonzero(~flagged), np.flatnonzero(flagged & ~labelled)
        self.histogram.add(scores[~labelled], flagged[~labelled])
        self.sums.add(table, flagged)
        # Seeded by the scores too, since the pieces of a table that are counted apart all start at 0.
        keys = np.random.default_rng([start, zlib.crc32(scores.tobytes())]).random(len(scores))
        self.kept.add(table, kept, keys)
        self.flagged.add(table, np.flatnonzero(flagged), keys)
        for ranking, positions in ((self.oddest, scored_out), (self.just_above, scored_out), (self.just_below, kept)):
            if len(rows := ranking.entering(scores, positions)):
                why, cells = reasons(self.model, take_rows(table, rows)), _cells(left_out, rows)
                ranking.add(map(RankedRow, (1 + rows).tolist(), scores[rows].tolist(), why, cells), start)

    def merge(self, later: "Evidence", start: int) -> None:
        self.histogram.counts += later.histogram.counts
        self.sums.merge(later.sums)
        self.kept.merge(later.kept)
        self.flagged.merge(later.flagged)
        self.oddest.add(later.oddest.rows, start)
        self.just_above.add(later.just_above.rows, start)
        self.just_below.add(later.just_below.rows, start)


def _smallest(keys: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.argpartition(keys, count)[:count]) if len(keys) > count else np.arange(len(keys))


def _cells(table: Table | None, rows: np.ndarray) -> list[dict[str, str | None]]:
    cells: list[dict[str, str | None]] = [{} for _ in rows]
    if table is not None and (names := column_names(table)):
        for name, column in zip(names, arrow_columns(take_rows(table, rows)), strict=True):
            positions, texts = codes(column)
            for row_cells, position in zip(cells, positions, strict=True):
                row_cells[name] = texts[position]
    return cells
