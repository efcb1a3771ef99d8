"""Small forests of every kind, for holding a back end to the oracle."""

import numpy as np
import oracle

from hiforest.forest.growing import Plan, grow_forest
from hiforest.forest.space import PROJECTED, PROJECTION_GRID, Scaling, weighted_metric
from hiforest.forest.tiles import padded

PLAN = Plan(
    trees=7,
    rows=128,
    depth=8,
    columns=10_000,
    bootstrap=False,
    fewest_split=2,
    candidates=1,
    centroid_rows=1,
    key_bits=8,
    seed=0,
)


def table(rows, columns, seed=0):
    """Columns of different units, far from zero."""
    return np.random.default_rng(seed).standard_normal((rows, columns)) * (1 + np.arange(columns) % 5) + 20


def grown(training, *, bent=False, projected=False, **plan):
    """A scaling with arbitrary weights, alarms and bends, and a forest grown in it."""
    random, width = np.random.default_rng(1), padded(training.shape[1])
    centre, gain = np.zeros(width), np.ones(width)
    centre[: training.shape[1]], gain[: training.shape[1]] = training.mean(axis=0), 1 / (training.std(axis=0) + 0.1)
    bends = (random.random((2, width)) * [[-1], [1]] * (np.arange(width) % 24 < 13)).astype(np.float32)
    scaling, metric = Scaling(centre, gain, bends[: 2 * bent]), weighted_metric(random.uniform(0.5, 1.5, width))
    metric = metric._replace(alarms=metric.alarms * random.uniform(0.5, 1.5, (2, width)).astype(np.float32))
    if projected:
        directions = np.linalg.qr(random.standard_normal((width, PROJECTED)))[0]
        directions[:, -1] = 0
        rounded = np.rint(directions * PROJECTION_GRID) / PROJECTION_GRID
        metric = metric._replace(projection=np.ascontiguousarray(rounded, np.float32))
    points = oracle.coordinates(training, scaling, metric)
    forest = grow_forest(points, metric, PLAN._replace(rows=min(PLAN.rows, len(training)))._replace(**plan), 1)
    forest.check()
    return scaling, forest
