"""A fitted model, and everything that it can say about a table."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hiforest.forest.arrays import Doubles, check_arrays, require
from hiforest.forest.threads import in_chunks, serial_products, thread_count
from hiforest.forest.tiles import BLOCK, padded
from hiforest.model import threshold
from hiforest.model.blending import labelled_scorer
from hiforest.model.columns import Columns
from hiforest.model.containers import Table, as_table, row_count
from hiforest.model.cpu import complete_cells, measure_features, measure_row, measure_scaled
from hiforest.model.explanation import feature_shares
from hiforest.model.labels import Known, Reference, nearest_kinds
from hiforest.model.scorer import Scorer
from hiforest.model.settings import Settings
from hiforest.model.typical import Typical, date_pairs, levels

_CHUNK_CELLS, _MOST_CHUNK_CELLS = 2**20, 2**22


class Components(NamedTuple):
    """The three scores, unscaled."""

    isolation: np.ndarray
    centroid: np.ndarray
    supervised: np.ndarray


class Model(NamedTuple):
    settings: Settings
    columns: Columns
    scorer: Scorer
    threshold: float  # a row that scores above this is an outlier
    calibration: Doubles  # the scores of held-out rows, in order
    reference: Reference
    known: Known
    typical: Typical

    def score(self, table: Table, threads: int | None = None, device: str = "cpu") -> np.ndarray:
        if device == "cuda":
            from hiforest.backends.gpu.scoring import score_table

            return score_table(self, table)
        if (
            type(table) is np.ndarray
            and table.shape == (1, len(self.columns.names))
            and self.columns.direct
            and table.dtype.kind == "f"
        ):
            return self._scores(table)  # the checks of other tables would take as long as the trees
        return self._by_row(table, self._scores, threads)

    def _scores(self, features: np.ndarray) -> np.ndarray:
        if len(features) == 1:
            return np.array([self.scorer.score(measure_row(self.scorer.ground, features))])
        return self.scorer.score(measure_features(self.scorer.ground, features))

    def components(self, table: Table, threads: int | None = None) -> Components:
        ground = self.scorer.ground

        def three(features: np.ndarray) -> np.ndarray:
            measure = measure_features(ground, features)
            parts = ground.parts(measure(ground.forest))
            return np.column_stack([parts.isolation, parts.centroid, self.scorer.supervised(parts, measure)])

        return Components(*self._by_row(table, three, threads).T)

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        return threshold.p_values(self.calibration, scores)

    @serial_products
    def explain(self, table: Table, threads: int | None = None) -> np.ndarray:
        """Rows x input columns. Two dates split the share of their difference."""

        def column_shares(features: np.ndarray) -> np.ndarray:
            shares = feature_shares(self.scorer, features)
            if self.columns.direct:
                return shares
            totals = np.zeros((len(self.columns.names), len(features)))
            for feature, (start, end) in zip(shares.T / 2, self.columns.sources, strict=True):
                totals[start] += feature
                totals[end] += feature
            return totals.T

        return self._by_row(table, column_shares, threads, _CHUNK_CELLS // 8)

    def nearest_kind(self, table: Table, threads: int | None = None) -> np.ndarray:
        """The kind of the nearest known anomaly, where a row is nearer to it than to the ordinary rows."""
        positions = self._by_row(table, self._kind_positions, threads, _CHUNK_CELLS // 8)
        return np.array([*self.known.kind_names, None], object)[positions]

    def _kind_positions(self, features: np.ndarray) -> np.ndarray:
        return nearest_kinds(self.scorer, self.known, complete_cells(self.scorer.ground, features))

    def with_anomalies(self, table: Table, kinds: Sequence[str | None] | np.ndarray | None = None) -> "Model":
        scaled = self._labelled_cells(table)
        names = [None if kind is None else str(kind) for kind in ([None] * len(scaled) if kinds is None else kinds)]
        if len(names) != len(scaled):
            raise ValueError(f"There are {len(scaled):,} known anomalies but {len(names):,} kinds.")
        return self._knowing(self.known.with_anomalies(scaled, names)) if len(scaled) else self

    def with_normals(self, table: Table) -> "Model":
        scaled = self._labelled_cells(table)
        return (
            self._knowing(self.known._replace(normals=np.vstack([self.known.normals, scaled]))) if len(scaled) else self
        )

    def _labelled_cells(self, table: Table) -> np.ndarray:
        if self.settings.scoring == "plain":
            raise ValueError("A plain isolation forest cannot learn from labels: use the scoring 'robust' or 'paper'.")
        return self._by_row(table, lambda features: complete_cells(self.scorer.ground, features), 1)

    @serial_products
    def _knowing(self, known: Known) -> "Model":
        scorer, held_out = labelled_scorer(self.scorer, self.settings, self.reference, known)
        limit = scorer.fence
        if self.settings.contamination != "auto":
            scores = scorer.score(measure_scaled(self.reference.rows))
            limit = threshold.threshold_for_share(scores, float(self.settings.contamination))
        return self._replace(scorer=scorer, known=known, threshold=limit, calibration=np.sort(held_out))

    def _by_row(
        self,
        table: Table,
        compute: Callable[[np.ndarray], Any],
        threads: int | None,
        cells: int = _CHUNK_CELLS,
    ) -> np.ndarray:
        """Apply `compute` to chunks of the table's features, small enough for their temporaries to stay in cache."""
        table = as_table(table)
        (read, fewest), rows = self.columns.reader(table), row_count(table)
        features = len(self.columns.sources)
        share = max(rows // (2 * thread_count(threads)), 2 * BLOCK)
        chunk = BLOCK * max(1, max(fewest, min(cells // max(features, 64), share)) // BLOCK)
        chunk = min(chunk, max(fewest, _MOST_CHUNK_CELLS // features))
        if rows <= chunk:
            return compute(read(slice(None)))
        empty = compute(np.empty((0, features)))
        results = np.empty((rows, *empty.shape[1:]), empty.dtype)

        def fill(part: slice) -> None:
            results[part] = compute(read(part))

        in_chunks(fill, rows, chunk, threads)
        return results

    def check(self) -> None:
        check_arrays(self)
        width, plain = padded(len(self.columns.sources)), self.settings.scoring == "plain"
        stored = (self.reference.rows, self.known.anomalies, self.known.normals, self.scorer.ground.donors)
        require(
            all(rows.shape[1] == width for rows in stored)
            and (plain or (len(self.reference.rows) and self.scorer.ground.forest.centroids.shape[1]))
            and len(self.typical.low) == len(self.columns.names) + len(date_pairs(self.columns))
            and len(self.typical.level_shares) == sum(map(len, levels(self.columns).values()))
            and len(self.calibration)
            and (self.calibration[:-1] <= self.calibration[1:]).all()
            and not np.isnan(self.threshold),
            "the model does not match its columns",
        )
