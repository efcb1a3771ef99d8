"""Fit a model to a table."""

from collections.abc import Callable, Sequence

import numpy as np

from hiforest.forest.arrays import aligned
from hiforest.forest.threads import serial_products
from hiforest.model.blending import unlabelled_scorer
from hiforest.model.columns import learn_columns
from hiforest.model.containers import Table, as_table, row_count, take_rows
from hiforest.model.cpu import complete_cells, measure_features, measure_scaled
from hiforest.model.detector import Model
from hiforest.model.ground import learn_ground
from hiforest.model.labels import Known, Reference
from hiforest.model.sampling import draw_rows, sample_sizes
from hiforest.model.scales import flag_features
from hiforest.model.scorer import Ground, Parts
from hiforest.model.settings import Settings
from hiforest.model.sparing import sparing_groups
from hiforest.model.threshold import threshold_for_share
from hiforest.model.typical import learn_typical

_REFERENCE_CELLS, _FEWEST_REFERENCE_ROWS = 2**19, 2000
_TYPICAL_ROWS, _COMPARED_ROWS = 2000, 512

Learn = Callable[[np.ndarray, np.ndarray], Ground]


@serial_products
def fit_model(
    table: Table,
    settings: Settings,
    *,
    anomalies: Table | None = None,
    kinds: Sequence[str | None] | np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
    exclude: np.ndarray | None = None,
    population: int | None = None,
    threads: int | None = None,
) -> Model:
    """Learn from a sample of the table's rows, less those at the sorted positions `exclude`.

    If the table is itself a sample, `population` is the number of rows that it stands for.
    """
    settings.check()
    table = as_table(table)
    exclude = np.empty(0, np.intp) if exclude is None else exclude
    rows = row_count(table) - len(exclude)
    if rows < 2:
        raise ValueError(f"Fitting needs at least 2 rows that are not known anomalies, but got {rows} sample(s).")
    tree_rows = settings.tree_rows(rows)
    pool_rows, spare_rows = sample_sizes(table.shape[1], settings, tree_rows)
    random = np.random.default_rng(settings.seed)
    drawn = draw_rows(rows, pool_rows + spare_rows, sample_weight, exclude, random)
    sample = take_rows(table, drawn)
    columns = learn_columns(sample)
    blocks = list(columns.blocks(sample))
    features = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    flags = columns.bounded | flag_features(features)

    def learn(pool: np.ndarray, weights: np.ndarray | None) -> Ground:
        return learn_ground(pool, flags, settings, tree_rows, random, threads, weights)

    first = pool_rows if len(features) >= pool_rows + spare_rows // 5 else 0
    ground = learn(features[: first or None], None)
    measured = _parts(ground, features[first:])
    held_out = measured if first else _cross_fitted(learn, ground, features, drawn, Parts(*measured))
    scaled = complete_cells(ground, features[first:])
    kept = 0 if settings.scoring == "plain" else max(_REFERENCE_CELLS // scaled.shape[1], _FEWEST_REFERENCE_ROWS)
    reference = Reference(scaled[:kept].copy(), held_out[:, :kept].copy())
    scorer = unlabelled_scorer(ground, settings, reference, Parts(*held_out))
    # A small table's own rows may score higher in the final forest than they did held out.
    highest = np.maximum(held_out, measured)
    scorer = sparing_groups(scorer, settings.scoring == "robust", scaled, Parts(*highest), population or rows)
    scores = scorer.score_parts(Parts(*held_out), measure_scaled(scaled))

    ordinary = first + np.flatnonzero(scores <= scorer.fence)[:_TYPICAL_ROWS]
    typical = learn_typical(take_rows(sample, ordinary), columns)
    known = Known(scaled[:0].copy(), np.empty(0, np.int32), (), scaled[:0].copy())
    model = Model(settings, columns, aligned(scorer), scorer.fence, np.sort(scores), reference, known, typical)
    if anomalies is not None and row_count(anomalies):
        model = model.with_anomalies(anomalies, kinds)
    if settings.contamination == "auto":
        return model
    training = np.delete(model.score(table, threads), exclude)
    return model._replace(threshold=threshold_for_share(training, float(settings.contamination)))


def _parts(ground: Ground, features: np.ndarray) -> np.ndarray:
    return np.array(ground.parts(measure_features(ground, features)(ground.forest)))


def _cross_fitted(learn: Learn, ground: Ground, features: np.ndarray, drawn: np.ndarray, own: Parts) -> np.ndarray:
    """With too few rows to spare any, each fold is measured by a forest grown on the others.

    `own` is what `ground`, which has seen them all, measures of the rows.
    """
    count = 3 if len(features) > 500 else 5
    # Copies of a heavy row share the fold of the first.
    _, firsts, copy_of = np.unique(drawn, return_index=True, return_inverse=True)
    folds = firsts[copy_of] % count
    held_out = np.empty((len(Parts._fields), len(features)))
    for fold in np.unique(folds):
        inside = folds == fold
        rest = features[~inside]
        others = learn(rest, ground.forest.metric.weights) if len(rest) >= 2 else ground
        held_out[:, inside] = _parts(others, features[inside])
    # Rows that a forest has seen are no farther from it than fresh ones, unless the folds' units came out smaller.
    distances = Parts(*held_out).centroid
    if typical := np.median(distances[:_COMPARED_ROWS]):
        distances *= max(np.median(own.centroid[:_COMPARED_ROWS]) / typical, 1)
    # Nor are they more isolated, unless the folds' projections kept other directions.
    isolation = Parts(*held_out).isolation
    if np.median(own.isolation) > np.quantile(isolation, 0.75):
        np.maximum(isolation, own.isolation, out=isolation)
    return held_out
