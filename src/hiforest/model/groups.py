"""One model for each value of a column, such as a network service, with scores on one scale."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hiforest.forest.threads import in_chunks, limited_to, thread_count
from hiforest.model.cells import codes, counted
from hiforest.model.columns import Columns
from hiforest.model.containers import (
    Table,
    arrow_columns,
    as_table,
    column_names,
    default_names,
    row_count,
    slice_rows,
    take_columns,
    take_rows,
)
from hiforest.model.detector import Components, Model
from hiforest.model.fitting import fit_model
from hiforest.model.sampling import SAMPLE_ROWS
from hiforest.model.settings import Settings
from hiforest.model.threshold import p_values, threshold_for_share
from hiforest.model.typical import Typical

SMALLEST_GROUP = 100
MOST_GROUPS = 256
GROUPED_SAMPLE_ROWS = 8 * SAMPLE_ROWS  # of a table that is not in memory: eight equal groups each get a whole sample
# Rows are copied to sort them into groups, a piece at a time. Each group in a piece has a fixed cost.
_PIECE_CELLS, _PIECE_ROWS_A_GROUP = 2**24, 4000

# The common scale: 1 is above 90% of the group's ordinary rows, 2 above 99%, and 3 is its own threshold.
_QUANTILES = np.array([0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98, 0.99])
_AT_THRESHOLD = 3.0
_COMMON_SCORES = np.append(-np.log10(1 - _QUANTILES), _AT_THRESHOLD)

Kinds = Sequence[str | None] | np.ndarray | None


class GroupedModel(NamedTuple):
    """Has the methods of `Model`. Rows of small, unseen and missing groups go to the model of all rows."""

    by: str
    settings: Settings
    names: tuple[str, ...]
    models: tuple[Model, ...]
    overall: Model
    sizes: np.ndarray  # training rows of each group, and last those in none
    fallback_scores: np.ndarray  # sorted; of a sample of the training rows that are in no group
    threshold: float
    calibration: np.ndarray

    @property
    def columns(self) -> Columns:
        return self.overall.columns

    @property
    def typical(self) -> Typical:
        return self.overall.typical

    def score(self, table: Table, threads: int | None = None, device: str = "cpu") -> np.ndarray:
        threads = threads if device == "cpu" else 1
        return self._gather(table, lambda model, rows: self._common(model, model.score(rows, None, device)), threads)

    def components(self, table: Table, threads: int | None = None) -> Components:
        """Each row's components are on the scale of its own group's model."""
        return Components(*self._gather(table, lambda model, rows: np.column_stack(model.components(rows)), threads).T)

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        return p_values(self.calibration, scores)

    def explain(self, table: Table) -> np.ndarray:
        return self._gather(table, Model.explain)

    def nearest_kind(self, table: Table) -> np.ndarray:
        """An attack that was labelled in one group is also known by name in the others."""
        kinds = self._gather(table, Model.nearest_kind)
        unnamed = np.flatnonzero([kind is None for kind in kinds])
        kinds[unnamed] = self.overall.nearest_kind(take_rows(as_table(table), unnamed))
        return kinds

    def with_anomalies(self, table: Table, kinds: Kinds = None) -> "GroupedModel":
        overall = self.overall.with_anomalies(table, kinds)
        named = np.full(row_count(as_table(table)), None) if kinds is None else np.asarray(kinds, object)
        return self._taught(overall, table, lambda model, at, rows: model.with_anomalies(rows, named[at]))

    def with_normals(self, table: Table) -> "GroupedModel":
        return self._taught(self.overall.with_normals(table), table, lambda model, _, rows: model.with_normals(rows))

    def split(self, table: Table) -> Iterator[tuple[Model, np.ndarray, Table]]:
        """Each model that has rows in the table, with their positions and the rows."""
        table = as_table(table)
        self.columns.check_table(table)
        models = (*self.models, self.overall)
        for group, positions in _members(table, self.columns.names.index(self.by), self.names).items():
            yield models[group], positions, take_rows(table, positions)

    def check(self) -> None:
        if not len(set(self.names)) == len(self.names) == len(self.models) <= MOST_GROUPS:
            raise ValueError("the groups do not match their models")
        if self.by not in self.columns.names or any(m.columns.names != self.columns.names for m in self.models):
            raise ValueError("the groups' models have different columns")
        least = [1] * len(self.names) + [len(self.fallback_scores)]
        if self.sizes.dtype != np.int64 or self.sizes.shape != (len(self.names) + 1,) or np.any(self.sizes < least):
            raise ValueError("the groups do not match their sizes")
        for scores in (self.fallback_scores, self.calibration):
            if scores.dtype != np.float64 or scores.ndim != 1 or not np.array_equal(scores, np.sort(scores)):
                raise ValueError("the groups' calibration scores are malformed")
        if np.isnan(self.threshold) or not len(self.calibration) or not (self.names or len(self.fallback_scores)):
            raise ValueError("the groups have no threshold")

    def _common(self, model: Model, scores: np.ndarray) -> np.ndarray:
        near = None if model.scorer.near_anomalies else self.overall.scorer.near_anomalies
        return common_scale(model, scores, near.damping if near else 1.0)

    def _calibrated(self) -> "GroupedModel":
        held_out = [*(self._common(model, model.calibration) for model in self.models), self.fallback_scores]
        return self._replace(calibration=_pooled(held_out, self.sizes))

    def _gather(
        self, table: Table, compute: Callable[[Model, Table], np.ndarray], threads: int | None = None
    ) -> np.ndarray:
        table = as_table(table)
        rows, threads = row_count(table), thread_count(threads)
        if not rows:
            return compute(self.overall, table)
        piece = min(-(-_PIECE_CELLS // len(self.columns.sources)), _PIECE_ROWS_A_GROUP * len(self.sizes))
        parts: list[tuple[np.ndarray, np.ndarray]] = []

        def work(run: slice) -> None:
            with limited_to(threads if piece >= rows else 1):
                for model, positions, members in self.split(slice_rows(table, run)):
                    parts.append((run.start + positions, compute(model, members)))

        in_chunks(work, rows, piece, threads)
        gathered = np.empty((rows, *parts[0][1].shape[1:]), parts[0][1].dtype)
        for positions, values in parts:
            gathered[positions] = values
        return gathered

    def _taught(
        self, overall: Model, table: Table, teach: Callable[[Model, np.ndarray, Table], Model]
    ) -> "GroupedModel":
        taught = {id(model): teach(model, *part) for model, *part in self.split(table) if model is not self.overall}
        models = tuple(taught.get(id(model), model) for model in self.models)
        grouped = self._replace(models=models, overall=overall)._calibrated()
        if self.settings.contamination == "auto":
            return grouped._replace(threshold=_AT_THRESHOLD)
        return grouped._replace(threshold=threshold_for_share(grouped.calibration, float(self.settings.contamination)))


AnyModel = Model | GroupedModel


def fit_grouped(
    table: Table,
    by: str,
    settings: Settings,
    *,
    anomalies: Table | None = None,
    kinds: Kinds = None,
    sample_weight: np.ndarray | None = None,
    exclude: np.ndarray | None = None,
    threads: int | None = None,
    population: int | None = None,
) -> GroupedModel:
    """As `fit_model`, for each group that is large enough. A contamination holds over all together."""
    settings.check()
    table = as_table(table)
    if exclude is not None:
        kept = np.delete(np.arange(row_count(table)), exclude)
        table, sample_weight = take_rows(table, kept), None if sample_weight is None else sample_weight[kept]
    columns = column_names(table) or default_names(table.shape[1])
    if by not in columns:
        raise ValueError(f"Cannot group by {by!r}: the table has no such column.")
    column = columns.index(by)
    names = _large_groups(table, column, sample_weight)
    members = _members(table, column, names)

    own_settings = settings._replace(contamination="auto")

    def fit(rows: Table, weights: np.ndarray | None) -> Model:
        share = population and population * row_count(rows) // row_count(table)
        return fit_model(rows, own_settings, sample_weight=weights, threads=threads, population=share)

    overall = fit(table, sample_weight)
    models = tuple(
        fit(take_rows(table, rows), None if sample_weight is None else sample_weight[rows])
        for group, rows in members.items()
        if group < len(names)
    )
    sizes = np.array([len(members.get(group, ())) for group in range(len(names) + 1)], np.int64)
    ungrouped = members.get(len(names), np.arange(0))[:: 1 + sizes[-1] // SAMPLE_ROWS]
    fallback_scores = np.sort(common_scale(overall, overall.score(take_rows(table, ungrouped), threads)))
    grouped = GroupedModel(by, settings, names, models, overall, sizes, fallback_scores, _AT_THRESHOLD, np.empty(0))
    grouped = grouped._calibrated()
    if anomalies is not None and row_count(anomalies):
        grouped = grouped.with_anomalies(anomalies, kinds)
    if settings.contamination == "auto":
        return grouped
    return grouped._replace(threshold=threshold_for_share(grouped.score(table, threads), float(settings.contamination)))


def common_scale(model: Model, scores: np.ndarray, damping: float = 1.0) -> np.ndarray:
    """A model's scores by their rank among its ordinary rows, keeping their order.

    With `damping`, its outliers give way to the rows of other groups that are like a known anomaly. Even the wildest
    do, since a group of near identical rows has many.
    """
    ordinary, threshold = model.calibration, model.threshold
    if model.settings.novelty:
        # A group whose normal rows have a long tail must not fill the list of alerts.
        threshold = max(threshold, ordinary[int(_QUANTILES[-1] * len(ordinary))])
    else:
        # Ranks among all training rows would hide the attacks in a service that is under attack.
        ordinary = ordinary[: max(1, np.searchsorted(ordinary, threshold, side="right"))]
    marks = np.minimum(ordinary[(_QUANTILES * len(ordinary)).astype(int)], threshold)
    unit = threshold - marks[len(marks) // 4] or 1.0
    # Tied marks are moved apart, so that a tied score gets the lowest of their ranks.
    marks = np.append(marks, threshold) + np.arange(len(marks) + 1) * 1e-9 * max(unit, abs(threshold))
    within = np.interp(scores, marks, _COMMON_SCORES) - np.log1p(np.maximum(marks[0] - scores, 0) / unit)
    excess = np.log1p(damping * np.maximum(scores - threshold, 0) / unit)
    beyond = np.nextafter(_AT_THRESHOLD, np.inf) + excess / (1 + (1 - damping) * excess)
    return np.where(scores > threshold, beyond, within)


def _pooled(held_out: list[np.ndarray], sizes: np.ndarray) -> np.ndarray:
    """Held-out scores of all groups, each group in proportion to its training rows."""
    parts = [(scores, size) for scores, size in zip(held_out, sizes, strict=True) if len(scores)]
    rate = min(len(scores) / size for scores, size in parts)
    thinned = []
    for scores, size in parts:
        count = max(1, round(rate * size))
        thinned.append(scores[np.arange(1, count + 1) * len(scores) // count - 1])
    return np.sort(np.concatenate(thinned))


def _group_codes(table: Table, column: int) -> tuple[np.ndarray, list[str | None]]:
    return codes(arrow_columns(take_columns(table, [column]))[0])


def _large_groups(table: Table, column: int, weights: np.ndarray | None) -> tuple[str, ...]:
    positions, names = _group_codes(table, column)
    sizes = counted(positions if weights is None else positions[weights > 0], names)
    large = sorted((-size, name) for name, size in sizes.items() if size >= SMALLEST_GROUP)
    return tuple(name for _, name in large[:MOST_GROUPS])


def _members(table: Table, column: int, groups: tuple[str, ...]) -> dict[int, np.ndarray]:
    """Positions of rows by their group's place in `groups`; other rows come after the last."""
    if not row_count(table):
        return {}
    positions, names = _group_codes(table, column)
    places: dict[str | None, int] = {name: place for place, name in enumerate(groups)}
    row_groups = np.array([places.get(name, len(groups)) for name in names], np.uint16)[positions]
    counts = np.bincount(row_groups)
    runs = np.split(np.argsort(row_groups, kind="stable"), np.cumsum(counts)[:-1])
    return {group: run for group, run in enumerate(runs) if len(run)}
