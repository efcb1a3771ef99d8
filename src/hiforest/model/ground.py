"""Learn the scales and grow the trees, from a shuffled pool of rows."""

import numpy as np

from hiforest.forest.growing import Plan, grow_forest
from hiforest.forest.measuring import DISTANCE, coordinates_of, leaves_of
from hiforest.forest.space import LIMIT, Metric, no_scaling, weighted_metric
from hiforest.forest.totals import leaf_totals
from hiforest.forest.trees import Forest, average_path
from hiforest.model.cpu import complete_in_place, measure_scaled
from hiforest.model.metric import learn_metric
from hiforest.model.missing import choose_donors
from hiforest.model.scales import min_max_scaling, robust_scaling
from hiforest.model.scorer import Ground
from hiforest.model.settings import Settings
from hiforest.model.threshold import fence, thinned

_GROSS_REACH = 2.0
_SCOUT_TREES = 24
_MOST_TRIMMED, _TRIM_PER_COLUMN = 0.2, 0.015
_FEWEST_CENTROID_ROWS, _MOST_CENTROID_ROWS = 3, 16
_PRIOR_ROWS = 8
_MOST_REWEIGHT = 3
_NEAREST_SHARE = 0.8
_PROJECTED_CANDIDATES = 2


def learn_ground(
    pool: np.ndarray, bounded: np.ndarray, settings: Settings, tree_rows: int, seed: int, threads: int | None
) -> Ground:
    random = np.random.default_rng(seed)
    robust = settings.scoring == "robust"
    scaling = min_max_scaling(pool) if settings.scoring == "paper" else robust_scaling(pool, bounded, bend=False)
    scaled = coordinates_of(pool, scaling)
    present = np.nan_to_num(scaled)
    lengths = np.sqrt(np.einsum("ij,ij->i", present, present))
    usable = lengths <= fence(lengths, _GROSS_REACH) if robust and not settings.novelty else lengths < LIMIT
    if np.count_nonzero(usable) >= 2:
        pool, scaled = pool[usable], scaled[usable]
    if robust:
        scaling = robust_scaling(pool, bounded, bend=True)
        scaled = coordinates_of(pool, scaling)
    metric = weighted_metric(np.ones(scaled.shape[1]))
    donors = choose_donors(scaled)
    complete_in_place(scaled, donors, metric)

    def plan(rows: int) -> Plan:
        size = min(tree_rows, rows)
        return Plan(
            trees=int(settings.n_estimators),
            rows=size,
            depth=settings.tree_depth(size),
            columns=settings.tree_columns(pool.shape[1]),
            bootstrap=bool(settings.bootstrap),
            fewest_split=2,
            candidates=1,
            centroid_rows=int(settings.scoring != "plain"),
            key_bits=8 if robust else 16,
            seed=int(random.integers(2**62)),
        )

    if not robust:
        forest = grow_forest(scaled, metric, plan(len(scaled)), threads)
    elif settings.novelty:
        forest = _grow(scaled, learn_metric(scaled, metric.weights, random), plan(len(scaled)), threads)
    else:
        # A sampled outlier must not be its own centroid, and more columns need more rows to average.
        varying = int(np.count_nonzero(scaled.any(axis=0)))
        least = min(max(varying, _FEWEST_CENTROID_ROWS), _MOST_CENTROID_ROWS)
        scouts = plan(len(scaled))._replace(trees=_SCOUT_TREES, centroid_rows=least, fewest_split=least)
        scouts = scouts._replace(rows=min(scouts.rows, 256))
        distances = measure_scaled(scaled)(
            _grow(scaled, learn_metric(scaled, metric.weights, random), scouts, threads)
        )[DISTANCE]
        ordered = thinned(distances)
        trimmed = min(_TRIM_PER_COLUMN * varying, _MOST_TRIMMED)
        core = scaled[distances <= max(ordered[-1 - int(trimmed * len(ordered))], np.quantile(distances, 1 - trimmed))]
        before, after = np.abs(scaled).mean(axis=0), np.abs(core).mean(axis=0)
        weights = (before + 1e-9) / (np.maximum(after, before / _MOST_REWEIGHT) + 1e-9)
        weights /= np.median(weights[: pool.shape[1]])
        final = plan(len(core))._replace(centroid_rows=least, fewest_split=least)
        forest = _grow(core, learn_metric(core, weights, random), final, threads)
        if least < _MOST_CENTROID_ROWS:
            forest = _refined(forest, core, least)
        donors, scaled = choose_donors(core), core
    path_unit = float(average_path(min(tree_rows, len(scaled))))
    return Ground(scaling, donors, forest, path_unit, _NEAREST_SHARE if robust and settings.novelty else 0.0)


def _grow(scaled: np.ndarray, metric: Metric, plan: Plan, threads: int | None) -> Forest:
    if len(metric.projection):  # the later directions hold little but noise
        plan = plan._replace(candidates=_PROJECTED_CANDIDATES)
    forest = grow_forest(coordinates_of(scaled, no_scaling(scaled.shape[1]), metric), metric, plan, threads)
    if len(metric.projection):
        forest.centroids[:, -1] = 0
    return forest


def _refined(forest: Forest, scaled: np.ndarray, least: int) -> Forest:
    """Move each centroid toward all the pool's rows in its leaf: a tree's own few rows place it roughly."""
    scaling = no_scaling(scaled.shape[1])
    coordinates = coordinates_of(scaled, scaling, forest.metric)
    totals, counts = leaf_totals(leaves_of(scaled, scaling, forest), coordinates, len(forest.paths))
    prior = _PRIOR_ROWS * (least / _FEWEST_CENTROID_ROWS) ** 2
    return forest._replace(centroids=(totals + prior * forest.centroids) / (counts + prior))
