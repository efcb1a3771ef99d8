"""Fitted models give the processor's scores on each back end. Forests are small, for Triton's interpreter."""

import numpy as np
import pytest

from hiforest import HybridIsolationForest, IsolationForest
from hiforest.forest.measuring import coordinates_of
from hiforest.forest.trees import point_forest

TREES = 4


def table(rows, columns, seed=0):
    """Correlated columns with long tails, the first of them skewed."""
    mixing = np.random.default_rng(columns).normal(size=(3, columns))
    random = np.random.default_rng(seed)
    values = random.standard_t(4, (rows, 3)) @ mixing + random.normal(0, 0.3, (rows, columns))
    values[:, 0] = np.exp(values[:, 0] / 2)
    return values


def awkward_rows(columns):
    rows, random = table(60, columns, seed=1), np.random.default_rng(2)
    rows[:20] *= random.uniform(1, 8, (20, 1))
    rows[10:30][random.random((20, columns)) < 0.3] = np.nan
    rows[30], rows[31:35, -1] = np.nan, [np.inf, -np.inf, 1e30, 300]
    return rows


def hybrid(**settings):
    return HybridIsolationForest(n_estimators=TREES, random_state=0, **settings)


def assert_same_scores(backend, forest, rows):
    # The published score passes through zero.
    np.testing.assert_allclose(backend.scores(forest, rows), forest.anomaly_score(rows), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("columns", [1, 6, 33, 600])
@pytest.mark.parametrize("scoring", ["robust", "paper", "plain"])
def test_missing_infinite_and_far_cells(backend, scoring, columns):
    forest = IsolationForest(n_estimators=TREES, random_state=0) if scoring == "plain" else hybrid(scoring=scoring)
    assert_same_scores(backend, forest.fit(table(400, columns)), awkward_rows(columns))


@pytest.mark.parametrize("columns", [4, 80])
@pytest.mark.parametrize("scoring", ["robust", "paper"])
def test_known_anomalies_and_confirmed_normals(backend, scoring, columns):
    anomalies, normals = table(12, columns, seed=3) + 9, table(6, columns, seed=4) * 5
    rows = np.vstack([anomalies, normals, normals * 1.02, awkward_rows(columns)])
    forest = hybrid(scoring=scoring).fit(table(400, columns))
    for teach, examples in ((forest.add_anomalies, anomalies[:6]), (forest.add_normals, normals)):
        before = forest.anomaly_score(rows)
        assert not np.allclose(teach(examples).anomaly_score(rows), before)
    assert_same_scores(backend, forest, rows)


def test_small_clusters(backend):
    rows = np.vstack([table(30, 3, seed=1) / 10 + 50, awkward_rows(3)])
    forest = hybrid().fit(table(400, 3))
    before, scorer = forest.anomaly_score(rows), forest.model_.scorer
    metric = scorer.ground.forest.metric
    clusters = point_forest(metric, coordinates_of(rows[:2], scorer.ground.scaling, metric), np.array([1.0, 2.0]))
    forest.model_ = forest.model_._replace(scorer=scorer._replace(clusters=clusters))
    assert not np.allclose(forest.anomaly_score(rows), before)
    assert_same_scores(backend, forest, rows)


def test_huge_offsets_tiny_units_and_constants(backend):
    def moved(rows):
        return rows * [1, 1e-200, 1e200, 0] + [1e13, 0, 0, 7]

    assert_same_scores(backend, hybrid().fit(moved(table(400, 4))), moved(table(60, 4, seed=1) * 2))


def test_whole_numbers_in_single_precision(backend):
    rows = np.random.default_rng(0).poisson([0.1, 2, 30], (400, 3)).astype(np.float32)
    assert_same_scores(backend, hybrid().fit(rows), rows[:100])


def test_identical_rows(backend):
    assert_same_scores(backend, hybrid().fit(np.ones((50, 2))), np.array([[1.0, 1.0], [1.0, 2.0], [np.nan, 1.0]]))


def test_trees_grown_on_every_row(backend):
    assert_same_scores(backend, hybrid(max_samples=1.0).fit(table(20_000, 5)), awkward_rows(5))


def test_no_rows(backend):
    assert backend.scores(hybrid().fit(table(100, 3)), np.empty((0, 3))).shape == (0,)
