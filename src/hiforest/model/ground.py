"""Learn the scales and grow the trees, from a shuffled pool of rows."""

import numpy as np

from hiforest.forest.growing import Plan, grow_forest
from hiforest.forest.measuring import DISTANCE, coordinates_of, leaves_of
from hiforest.forest.space import LIMIT, Metric, Scaling, no_scaling, weighted_metric
from hiforest.forest.totals import leaf_totals
from hiforest.forest.trees import Forest, average_path
from hiforest.model.cpu import complete_in_place, measure_scaled
from hiforest.model.limits import learn_alarms
from hiforest.model.metric import learn_metric, structure_weights
from hiforest.model.missing import choose_donors
from hiforest.model.scales import linear_scaling, min_max_scaling, robust_scaling
from hiforest.model.scorer import Ground
from hiforest.model.settings import Settings
from hiforest.model.threshold import fence, thinned

_GROSS_REACH, _TRUSTED_GROSS_REACH = 2.0, 6.0
_LEAST_GROSS = 2.5
_SCOUT_TREES, _SCOUT_ROWS = 24, 256
_MOST_TRIMMED, _TRIM_PER_COLUMN = 0.2, 0.018
_FEWEST_CENTROID_ROWS, _MOST_CENTROID_ROWS = 3, 16
_PRIOR_ROWS = 4
_MOST_REWEIGHT = 3
_SPARSE_TO_DENSE = (0.04, 0.1)
_NEAREST_SHARE = 0.8
_PROJECTED_CANDIDATES = 2


def learn_ground(
    pool: np.ndarray,
    flags: np.ndarray,
    settings: Settings,
    tree_rows: int,
    random: np.random.Generator,
    threads: int | None,
    weights: np.ndarray | None = None,
) -> Ground:
    """The columns' `weights` are learnt too, unless they are given."""
    robust = settings.scoring == "robust"
    scaling, scaled = _robustly_scaled(pool, flags, settings.novelty) if robust else _linearly_scaled(pool, settings)
    metric, donors = weighted_metric(np.ones(scaled.shape[1])), choose_donors(scaled)
    alarms = learn_alarms(scaled, scaling) if robust else metric.alarms
    complete_in_place(scaled, donors, metric)
    varying = int(np.count_nonzero((scaled != scaled[0]).any(axis=0)))
    plan = _plan(settings, tree_rows, pool.shape[1], varying, int(random.integers(2**62)))
    if robust:
        metric = learn_metric(scaled, structure_weights(scaled) if weights is None else weights, random)
    if robust and not settings.novelty:
        trimmed = min(_TRIM_PER_COLUMN * max(varying - 1, 0), _MOST_TRIMMED)
        core = _core_rows(scaled, metric, plan, trimmed, threads)
        weights = metric.weights * _unstretching_weights(scaled, core) if weights is None else weights
        scaled, donors, metric = core, choose_donors(core), learn_metric(core, weights, random)
    forest = _grow(scaled, metric, plan, threads)
    if 1 < plan.centroid_rows < _MOST_CENTROID_ROWS:
        forest = _refined(forest, scaled, plan.centroid_rows)
    forest = forest._replace(metric=forest.metric._replace(alarms=alarms))
    path_unit = float(average_path(min(tree_rows, len(scaled))))
    return Ground(scaling, donors, forest, path_unit, _NEAREST_SHARE if robust and plan.centroid_rows == 1 else 0.0)


def _plan(settings: Settings, tree_rows: int, columns: int, varying: int, seed: int) -> Plan:
    centroid_rows = int(settings.scoring != "plain")
    # A sampled outlier must not be its own centroid, and more columns need more rows to average.
    # Clean rows can each be one, except in one or two columns, where the nearest row is mostly chance.
    if settings.scoring == "robust" and not (settings.novelty and varying > 2):
        centroid_rows = min(max(varying, _FEWEST_CENTROID_ROWS), _MOST_CENTROID_ROWS)
    return Plan(
        trees=int(settings.n_estimators),
        rows=tree_rows,
        depth=settings.tree_depth(tree_rows),
        columns=settings.tree_columns(columns),
        bootstrap=bool(settings.bootstrap),
        fewest_split=max(centroid_rows, 2),
        candidates=1,
        centroid_rows=centroid_rows,
        key_bits=8 if settings.scoring == "robust" else 16,
        seed=seed,
    )


def _linearly_scaled(pool: np.ndarray, settings: Settings) -> tuple[Scaling, np.ndarray]:
    scaling = min_max_scaling(pool) if settings.scoring == "paper" else linear_scaling(pool)
    scaled = coordinates_of(pool, scaling)
    return scaling, _rows_within(scaled, _lengths(scaled), LIMIT / 2)


def _robustly_scaled(pool: np.ndarray, flags: np.ndarray, novelty: bool) -> tuple[Scaling, np.ndarray]:
    """Gross rows go first, so that they set no scale, split or centroid."""
    first_look = robust_scaling(pool, flags, trusted=novelty)
    scaled = coordinates_of(pool, first_look)
    lengths = _lengths(scaled)
    limit = fence(lengths, _TRUSTED_GROSS_REACH if novelty else _GROSS_REACH)
    kept = _rows_within(pool, lengths, max(limit, _LEAST_GROSS * float(np.quantile(lengths, 0.75))))
    if novelty and kept is pool:
        return first_look, scaled
    scaling = robust_scaling(kept, flags, trusted=True)
    return scaling, coordinates_of(kept, scaling)


def _lengths(scaled: np.ndarray) -> np.ndarray:
    squares = np.fmax(scaled * scaled, 0)
    return np.sqrt(squares @ np.ones(scaled.shape[1], np.float32))


def _rows_within(rows: np.ndarray, lengths: np.ndarray, limit: float) -> np.ndarray:
    within = lengths <= limit
    return rows[within] if 2 <= np.count_nonzero(within) < len(rows) else rows


def _core_rows(scaled: np.ndarray, metric: Metric, plan: Plan, trimmed: float, threads: int | None) -> np.ndarray:
    """Outliers mask each other, so a few scout trees set the oddest rows aside."""
    scouting = plan._replace(trees=_SCOUT_TREES, rows=min(plan.rows, _SCOUT_ROWS), seed=plan.seed + 1)
    distances = measure_scaled(scaled)(_grow(scaled, metric, scouting, threads))[DISTANCE]
    ordered = thinned(distances)
    cut = max(ordered[-1 - int(trimmed * len(ordered))], np.quantile(distances, 1 - trimmed))
    return _rows_within(scaled, distances, cut)


def _unstretching_weights(scaled: np.ndarray, core: np.ndarray) -> np.ndarray:
    """The rows set aside may have stretched a column's unit."""
    middle = np.sort(core[:127], axis=0)[min(len(core), 127) // 2]
    before, after = (np.ones(len(rows), np.float32) @ np.abs(rows - middle) / len(rows) for rows in (scaled, core))
    # A mostly constant column's rows are set aside just for differing.
    most = np.interp((scaled[:512] != middle).mean(axis=0), _SPARSE_TO_DENSE, (1, _MOST_REWEIGHT))
    weights = (before + 1e-9) / (np.maximum(after, before / most) + 1e-9)
    return weights / np.median(weights[before > 0]) if before.any() else weights


def _grow(scaled: np.ndarray, metric: Metric, plan: Plan, threads: int | None) -> Forest:
    projected = len(metric.projection) > 0
    # A projection's later directions hold little but noise.
    plan = plan._replace(rows=min(plan.rows, len(scaled)), candidates=_PROJECTED_CANDIDATES if projected else 1)
    forest = grow_forest(coordinates_of(scaled, no_scaling(scaled.shape[1]), metric), metric, plan, threads)
    if projected:  # what different rows leave out of the projection points every way, and so averages to nothing
        forest.centroids[:, -1] = 0
    return forest


def _refined(forest: Forest, scaled: np.ndarray, least: int) -> Forest:
    """Move each centroid toward all the pool's rows in its leaf: a tree's own few rows place it roughly."""
    scaling = no_scaling(scaled.shape[1])
    coordinates = coordinates_of(scaled, scaling, forest.metric)
    totals, counts = leaf_totals(leaves_of(scaled, scaling, forest), coordinates, len(forest.paths))
    prior = _PRIOR_ROWS * (least / _FEWEST_CENTROID_ROWS) ** 2
    return forest._replace(centroids=(totals + prior * forest.centroids) / (counts + prior))
