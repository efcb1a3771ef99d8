"""Each back end's sums over trees, against the oracle."""

from types import SimpleNamespace

import forests
import numpy as np
import oracle
import pytest

from hiforest.forest.space import no_scaling, weighted_metric
from hiforest.forest.trees import THRESHOLD, point_forest


def assert_like_the_oracle(backend, features, scaling, forest):
    expected = oracle.sums(features, scaling, forest)
    ground = SimpleNamespace(scaling=scaling, forest=forest, donors=np.zeros((1, len(scaling.centre)), np.float32))
    np.testing.assert_allclose(backend.sums(features, ground, len(expected)), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("rows", "columns", "kind"),
    [
        (1, 1, {}),
        (127, 5, {"bent": True}),
        (128, 32, {"centroid_rows": 0}),
        (129, 41, {"bent": True}),
        (50, 70, {"bent": True, "projected": True}),
        (20, 600, {"projected": True}),
        (20, 600, {"trees": 2}),
        (60, 3, {"rows": 2000, "depth": 30, "trees": 2}),
    ],
)
def test_forests_of_every_kind(backend, rows, columns, kind):
    scaling, forest = forests.grown(forests.table(kind.get("rows", 200), columns), **{"trees": 3, **kind})
    features = forests.table(rows, columns, seed=1)
    assert_like_the_oracle(backend, features.astype(np.float32) if rows % 2 else features, scaling, forest)


def test_rows_on_a_threshold_and_just_below_it(backend):
    _, forest = forests.grown(forests.table(200, 1), trees=2)
    forest = forest._replace(metric=weighted_metric(np.ones(forest.metric.width)))
    thresholds = forest.nodes[:, THRESHOLD].view(np.float32)
    thresholds = thresholds[np.isfinite(thresholds)]
    features = np.concatenate([thresholds, np.nextafter(thresholds, -np.inf)])[:, None]
    assert_like_the_oracle(backend, features, no_scaling(forest.metric.width), forest)


def test_scaling_rounds_like_the_oracle_to_the_last_bit(backend):
    features = np.random.default_rng(0).standard_cauchy((500, 1))
    scaling, forest = forests.grown(features[:50], bent=True, trees=1)
    points = point_forest(weighted_metric(np.ones(forest.metric.width)), np.zeros((1, forest.metric.width)))
    ground = SimpleNamespace(scaling=scaling, forest=points, donors=points.centroids)
    peaks = backend.sums(features, ground, 4)[3]
    np.testing.assert_array_equal(peaks, np.abs(oracle.scaled_cells(features, scaling)[:, 0]))


def test_infinite_and_huge_cells(backend):
    scaling, forest = forests.grown(forests.table(200, 4), bent=True, trees=3)
    features = forests.table(6, 4)
    features[:, 2] = [np.inf, -np.inf, 1e308, -1e308, 1e12, 5e-324]
    with np.errstate(over="ignore"):
        assert_like_the_oracle(backend, features, scaling, forest)


def test_the_small_residual_of_a_row_far_out_along_the_projection(backend):
    scaling, forest = forests.grown(forests.table(200, 96), projected=True, trees=1)
    along = np.random.default_rng(0).normal(0, 3000, (20, 32)) @ forest.metric.projection.T
    assert_like_the_oracle(backend, along / forest.metric.weights / scaling.gain + scaling.centre, scaling, forest)


def test_trees_of_one_leaf_among_others(backend):
    training = np.repeat(forests.table(2, 2), [190, 10], axis=0)
    scaling, forest = forests.grown(training, rows=8, trees=12)
    assert set(np.diff(forest.starts)) == {1, 2}
    assert_like_the_oracle(backend, forests.table(30, 2), scaling, forest)


def test_points_with_factors_and_alarms(backend):
    random = np.random.default_rng(0)
    scaling, forest = forests.grown(forests.table(200, 8), trees=1)
    metric = forest.metric._replace(alarms=(random.random((2, 8)) * [[-1], [1]]).astype(np.float32))
    points = point_forest(metric, random.normal(size=(5, 8)), random.uniform(0.5, 2, 5))
    assert_like_the_oracle(backend, forests.table(30, 8, seed=1), scaling, points)
