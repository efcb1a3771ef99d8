import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from hiforest import HybridIsolationForest, IsolationForest, datasets
from hiforest.model.fitting import fit_model
from hiforest.model.settings import SCORINGS, Settings
from hiforest.model.storage import load_contents, save_model

COLUMN_MAKERS = [
    lambda random, rows: random.normal(size=rows),
    lambda random, rows: random.lognormal(0, 4, rows),
    lambda random, rows: random.standard_cauchy(rows) * 1e290,
    lambda random, rows: random.normal(size=rows) * 1e-310,
    lambda random, rows: random.integers(2, size=rows),
    lambda random, rows: random.normal(size=rows) * (random.random(rows) < 0.02),
    lambda random, rows: random.choice([0, 1, np.nan, np.inf, -np.inf, 1.7e308, -1.7e308], rows),
    lambda random, rows: np.full(rows, random.choice([0, -3.5, np.nan, np.inf])),
    lambda random, rows: np.where(random.random(rows) < 0.9, np.nan, random.exponential(size=rows)),
]


@settings(derandomize=True, deadline=None, database=None, max_examples=120)
@given(
    st.lists(st.sampled_from(range(len(COLUMN_MAKERS))), min_size=1, max_size=4),
    st.sampled_from([1, 1, 20]),
    st.sampled_from([2, 3, 7, 60, 600]),
    st.sampled_from(SCORINGS),
    st.booleans(),
    st.integers(0, 99),
)
def test_any_table_gives_a_sound_model(tmp_path_factory, makers, repeats, rows, scoring, novelty, seed):
    random = np.random.default_rng(seed)
    table = np.column_stack([COLUMN_MAKERS[maker](random, rows) for maker in makers * repeats]).astype(float)
    model = fit_model(table, Settings(scoring, 8, novelty=novelty, seed=seed))
    if scoring != "plain" and seed % 2:
        model = model.with_anomalies(table[:2]).with_normals(table[-1:])
    scores = model.score(table)
    assert np.isfinite([*scores, model.threshold]).all()
    assert np.isfinite(model.explain(table[:5])).all()
    path = tmp_path_factory.getbasetemp() / "any.model"
    save_model(model, path)
    np.testing.assert_array_equal(load_contents(path).model.score(table), scores)


def test_the_ring_experiment():
    ring = datasets.make_ring()
    centre = np.isin(ring.groups, (0, 2))
    plain = IsolationForest(n_estimators=512, max_samples=64, random_state=0).fit(ring.train).anomaly_score(ring.test)
    assert roc_auc_score(ring.is_outlier[centre], plain[centre]) < 0.6
    for parameters in ({}, {"novelty": True}, {"scoring": "paper", "n_estimators": 512, "max_samples": 64}):
        forest = HybridIsolationForest(random_state=0, **parameters).fit(ring.train)
        assert roc_auc_score(ring.is_outlier, forest.anomaly_score(ring.test)) > 0.93


def test_noise_columns_drown_nothing():
    blobs = datasets.make_noisy_blobs()
    scores = HybridIsolationForest(random_state=0).fit(blobs.X).anomaly_score(blobs.X)
    assert roc_auc_score(blobs.is_outlier, scores) > 0.98


@pytest.mark.parametrize("columns", [2, 10])
def test_clusters_of_different_density_are_kept(columns):
    random, sizes = np.random.default_rng(0), [1400, 450, 150]
    centres = np.repeat(random.normal(0, 40 / np.sqrt(columns), (3, columns)), sizes, axis=0)
    rows = centres + random.normal(size=centres.shape) * np.repeat([0.5, 1, 3], sizes)[:, None]
    flags = HybridIsolationForest(random_state=0).fit(rows).is_outlier(rows)
    assert max(part.mean() for part in np.split(flags, np.cumsum(sizes)[:-1])) <= 0.04


def test_weights_decide_what_is_ordinary():
    rows = np.random.default_rng(0).normal(size=(2000, 2)) + np.repeat([[0], [30]], 1000, axis=0)
    flags = HybridIsolationForest(random_state=0).fit(rows, sample_weight=np.repeat([1, 0], 1000)).is_outlier(rows)
    assert flags[1000:].all()
    assert flags[:1000].mean() <= 0.01


def test_a_forest_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="fewer or smaller trees"):
        HybridIsolationForest(n_estimators=100_000, max_samples=1.0).fit(np.zeros((10_000, 2)))


def test_noise_columns_drown_no_clusters_whose_columns_barely_correlate():
    random = np.random.default_rng(0)
    rows = random.normal(size=(2000, 300))
    rows[:, :6] += 8 * np.eye(6)[random.integers(6, size=2000)]
    rows[:40, :6] = random.uniform(-3, 11, (40, 6))
    scores = HybridIsolationForest(random_state=0).fit(rows).anomaly_score(rows)
    assert roc_auc_score(np.arange(2000) < 40, scores) > 0.9
