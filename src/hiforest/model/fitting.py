"""Fit a model to a table."""

from collections.abc import Sequence

import numpy as np

from hiforest.forest.measuring import NEAREST
from hiforest.forest.trees import Forest
from hiforest.model.blending import unlabelled_scorer
from hiforest.model.clusters import find_clusters
from hiforest.model.columns import Table, as_table, learn_columns, row_count, take_rows
from hiforest.model.cpu import complete_cells, measure_features, measure_scaled
from hiforest.model.detector import Model
from hiforest.model.ground import learn_ground
from hiforest.model.labels import Known, Reference
from hiforest.model.scorer import Ground, Parts, Scorer
from hiforest.model.settings import Settings
from hiforest.model.threshold import threshold_for_share
from hiforest.model.typical import learn_typical

_POOL_ROWS = 4096
_HELD_OUT_ROWS, _FEWEST_HELD_OUT = 10_000, 2000
SAMPLE_ROWS = _POOL_ROWS + _HELD_OUT_ROWS
_FOLDS = 5
_REFERENCE_CELLS, _FEWEST_REFERENCE_ROWS = 2**19, 2000
MOST_FEATURES = 100_000
MOST_SAMPLED_CELLS = 2**26
MOST_LEAF_CELLS = 2**31


def fit_model(
    table: Table,
    settings: Settings,
    *,
    anomalies: Table | None = None,
    kinds: Sequence[str | None] | np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
    exclude: np.ndarray | None = None,
    threads: int | None = None,
) -> Model:
    """Learn from a sample of the table's rows, less those at the sorted positions `exclude`."""
    settings.check()
    table = as_table(table)
    exclude = np.empty(0, np.intp) if exclude is None else exclude
    rows = row_count(table) - len(exclude)
    if rows < 2:
        raise ValueError(f"Fitting needs at least 2 rows that are not known anomalies, but got {rows} sample(s).")
    tree_rows = settings.tree_rows(rows)
    _check_size(table.shape[1], settings, tree_rows)
    # Very wide tables get a smaller sample, so that memory stays bounded.
    shrink = min(1.0, MOST_SAMPLED_CELLS / SAMPLE_ROWS / max(table.shape[1], 1))
    pool_rows = max(int(_POOL_ROWS * shrink), (4 if shrink == 1 else 1) * tree_rows)
    random = np.random.default_rng(settings.seed)
    drawn = _draw_rows(rows, pool_rows + int(_HELD_OUT_ROWS * shrink), sample_weight, exclude, random)
    sample = take_rows(table, drawn)
    columns = learn_columns(sample)
    blocks = list(columns.blocks(sample))
    features = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def learn(pool: np.ndarray) -> Ground:
        return learn_ground(pool, columns.bounded, settings, tree_rows, int(random.integers(2**62)), threads)

    def parts_of(ground: Ground, unseen: np.ndarray) -> np.ndarray:
        return np.array(ground.parts(measure_features(ground, unseen)(ground.forest)))

    if len(features) >= pool_rows + _FEWEST_HELD_OUT * shrink:
        ground, first = learn(features[:pool_rows]), pool_rows
        held_out = parts_of(ground, features[first:])
    else:
        # Too few rows to spare any: each fold is measured by a forest grown on the others.
        ground, first = learn(features), 0
        folds = (
            np.unique(drawn, return_inverse=True)[1] % _FOLDS
            if sample_weight is not None
            else np.arange(len(drawn)) % _FOLDS
        )
        held_out = np.empty((len(Parts._fields), len(features)))
        for fold in np.unique(folds):
            inside = folds == fold
            others = learn(features[~inside]) if np.count_nonzero(~inside) >= 2 else ground
            held_out[:, inside] = parts_of(others, features[inside])

    scaled = complete_cells(ground, features[first:])
    kept = 0 if settings.scoring == "plain" else max(_REFERENCE_CELLS // scaled.shape[1], _FEWEST_REFERENCE_ROWS)
    reference = Reference(scaled[:kept].copy(), held_out[:, :kept].copy())
    scorer = unlabelled_scorer(ground, settings, reference, Parts(*held_out))
    scores = scorer.score_parts(Parts(*held_out), measure_scaled(scaled))
    # A small table's own rows may score higher in the final forest than they did held out.
    highest = scores if first else np.maximum(scores, scorer.score(measure_scaled(scaled)))
    if clusters := find_clusters(scaled, highest, scorer.fence, ground.forest.metric, rows):
        scorer = _sparing(scorer, clusters, settings, scaled, highest)
        scores = scorer.score_parts(Parts(*held_out), measure_scaled(scaled))
    typical = learn_typical(take_rows(sample, first + np.flatnonzero(scores <= scorer.fence)[:2000]), columns)
    known = Known(scaled[:0].copy(), np.empty(0, np.int32), (), scaled[:0].copy())
    model = Model(settings, columns, scorer, scorer.fence, np.sort(scores), reference, known, typical)
    if anomalies is not None and row_count(anomalies):
        model = model.with_anomalies(anomalies, kinds)
    if settings.contamination == "auto":
        return model
    training = np.delete(model.score(table, threads), exclude)
    return model._replace(threshold=threshold_for_share(training, float(settings.contamination)))


def _sparing(scorer: Scorer, clusters: Forest, settings: Settings, scaled: np.ndarray, scores: np.ndarray) -> Scorer:
    """Keep small clusters. A published score stays as it is, so there the threshold gives way."""
    if settings.scoring == "robust":
        return scorer._replace(clusters=clusters)
    members = scores[measure_scaled(scaled)(clusters)[NEAREST] < 1]
    return scorer._replace(fence=max(scorer.fence, threshold_for_share(members, 0.02)))


def _check_size(columns: int, settings: Settings, tree_rows: int) -> None:
    if columns > MOST_FEATURES:
        raise ValueError(f"The table has {columns:,} columns, and the limit is {MOST_FEATURES:,}.")
    centroid = {"plain": 0, "robust": min(columns, 64), "paper": columns}[settings.scoring]
    if settings.n_estimators * tree_rows * (20 + centroid) > MOST_LEAF_CELLS:
        raise ValueError(
            f"{settings.n_estimators:,} trees of {tree_rows:,} rows could take over 8 GB: use fewer or smaller trees."
        )


def _draw_rows(
    rows: int, wanted: int, weights: np.ndarray | None, exclude: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Positions in the table, in random order. A heavy row may be drawn more than once."""
    if weights is not None:
        weights = np.array(weights, np.float64)
        weights[exclude] = 0
        if not np.isfinite(weights).all() or (weights < 0).any() or np.count_nonzero(weights) < 2:
            raise ValueError("Sample weights must be finite and not negative, and at least two must be above zero.")
        if np.ptp(np.delete(weights, exclude)):
            count, totals = min(wanted, np.count_nonzero(weights)), np.cumsum(weights / weights.max())
            steps = (np.arange(count) + random.random()) * (totals[-1] / count)
            return random.permutation(np.searchsorted(totals, steps))
    drawn = random.choice(rows, min(wanted, rows), replace=False)
    return drawn + np.searchsorted(exclude - np.arange(len(exclude)), drawn, side="right")
