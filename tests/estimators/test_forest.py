"""What both forests promise, as scikit-learn estimators."""

import doctest
import pickle
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from frames import every_frame, trips, with_cells
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from hiforest import CleanClustering, HybridIsolationForest, IsolationForest, datasets

DATA = datasets.make_blobs(400, 3)
X = DATA.X
WEIGHTS_ARE_CHANCES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a weight is a chance of being drawn, not a repeat"
    for kind in ("dense", "sparse")
}


@pytest.fixture(params=[HybridIsolationForest, IsolationForest])
def forest(request):
    return request.param(n_estimators=20, contamination=0.05, random_state=0)


@parametrize_with_checks(
    [
        HybridIsolationForest(n_estimators=10, contamination=0.1),
        HybridIsolationForest(n_estimators=10, contamination=0.1, scoring="paper"),
        IsolationForest(n_estimators=10, contamination=0.1),
    ],
    expected_failed_checks=lambda estimator: WEIGHTS_ARE_CHANCES,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [HybridIsolationForest, IsolationForest, CleanClustering])
def test_docstring_examples(estimator):
    result = doctest.testmod(sys.modules[estimator.__module__])
    assert result.attempted and not result.failed


def test_the_calls_agree_with_each_other(forest):
    scores = forest.fit(X).anomaly_score(X)
    flagged = scores > forest.threshold_
    assert scores.dtype == np.float64 and flagged.sum() == 20
    np.testing.assert_array_equal(forest.score_samples(X), -scores)
    np.testing.assert_array_equal(forest.decision_function(X), -scores - forest.offset_)
    np.testing.assert_array_equal(forest.is_outlier(X), flagged)
    np.testing.assert_array_equal(forest.predict(X), np.where(flagged, -1, 1))
    assert np.all(np.diff(forest.p_values(X)[np.argsort(scores)]) <= 0)
    np.testing.assert_allclose(forest.explain(X).sum(axis=1), 1, rtol=1e-5)


def test_the_threshold_can_be_moved(forest):
    forest.fit(X)
    forest.offset_ = np.median(forest.score_samples(X))
    assert forest.is_outlier(X).sum() == 200
    with pytest.raises(ValueError, match="NaN"):
        forest.threshold_ = np.nan


@pytest.mark.parametrize("convert", [np.ndarray.tolist, np.asfortranarray, sparse.csc_array, pd.DataFrame])
def test_the_container_does_not_change_the_scores(forest, convert):
    expected = forest.fit(X).anomaly_score(X)
    np.testing.assert_array_equal(forest.fit(convert(X)).anomaly_score(convert(X)), expected)


@every_frame
def test_nor_does_the_kind_of_frame(forest, frame):
    table = trips(300)
    expected = forest.fit(table).anomaly_score(table)
    np.testing.assert_array_equal(forest.fit(frame(table)).anomaly_score(frame(table)), expected)
    assert forest.anomaly_score(frame(table[5:6])) == expected[5]
    assert forest.feature_names_in_.tolist() == table.column_names
    assert not hasattr(forest.fit(X), "feature_names_in_")


@pytest.mark.parametrize("call", ["anomaly_score", "is_outlier", "predict", "p_values", "explain", "reasons"])
@pytest.mark.parametrize("table", [X, trips(100), trips(100).to_pandas()], ids=["array", "arrow", "pandas"])
def test_zero_rows_give_an_empty_result(forest, call, table):
    assert len(getattr(forest.fit(table), call)(table[:0])) == 0


@pytest.mark.parametrize("call", ["anomaly_score", "predict", "p_values", "explain", "reasons"])
def test_swapped_columns_are_refused(forest, call):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    with pytest.raises(NotFittedError):
        getattr(forest, call)(frame)
    with pytest.raises(ValueError, match="'a', 'b' are in another order"):
        getattr(forest.fit(frame), call)(frame[["b", "a", "c"]])


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("table", [X, trips(5)], ids=["array", "arrow"])
def test_too_few_training_rows_are_refused(forest, table, rows):
    with pytest.raises(ValueError, match="row"):
        forest.fit(table[:rows])


@pytest.mark.parametrize(
    "parameter",
    [
        {"n_estimators": 0},
        {"n_estimators": 2.5},
        {"max_samples": "all"},
        {"contamination": 5},
        {"contamination": None},
        {"device": "tpu"},
        {"n_jobs": 0},
        {"n_jobs": "all"},
        {"random_state": -1},
        {"random_state": 2**64},
        {"random_state": "seed"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named_and_the_old_fit_stays(forest, parameter):
    model = forest.fit(X).model_
    with pytest.raises(ValueError, match=next(iter(parameter))):
        forest.set_params(**parameter).fit(X)
    assert forest.model_ is model


@pytest.mark.parametrize("seeded", [int, np.int32, np.random.RandomState, np.random.default_rng])
def test_a_seed_fixes_the_scores(forest, seeded):
    first, again, other = (forest.set_params(random_state=seeded(n)).fit(X).anomaly_score(X) for n in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_rows_of_no_weight_are_not_learned(forest):
    rows = np.vstack([X, X + 100])
    scores = forest.fit(rows, sample_weight=np.repeat([1, 0], len(X))).anomaly_score(rows)
    assert scores[len(X) :].min() > np.quantile(scores[: len(X)], 0.9)


def test_pickle_keeps_the_fit_and_clone_drops_it(forest):
    scores = forest.fit(trips(100)).anomaly_score(trips(9))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(forest)).anomaly_score(trips(9)), scores)
    assert not hasattr(clone(forest), "offset_")


def test_grid_search_over_a_pipeline_ignores_the_classes(forest):
    pipeline = make_pipeline(StandardScaler(), forest)
    grid = {f"{pipeline.steps[-1][0]}__max_samples": np.array([2, 128])}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=KFold(2), error_score="raise")
    search.fit(X, np.where(DATA.is_outlier, -1, 1))
    assert search.best_score_ > 0.9
    np.testing.assert_array_equal(search.predict(X), clone(search.best_estimator_).fit_predict(X))


def test_weights_are_routed(forest):
    weights = np.arange(len(X))
    expected = clone(forest).fit(X, sample_weight=weights).score_samples(X)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(forest.set_fit_request(sample_weight="chance"))
        np.testing.assert_array_equal(pipeline.fit(X, chance=weights).score_samples(X), expected)


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, sparse.coo_matrix, pd.DataFrame])
def test_fit_resample_drops_the_same_rows_from_both(forest, convert):
    table = convert(X)
    kept, targets = forest.fit_resample(table, pd.Series(range(len(X))))
    assert type(kept) is type(table)
    np.testing.assert_array_equal(targets, np.flatnonzero(~forest.is_outlier(X)))
    np.testing.assert_array_equal(kept.toarray() if sparse.issparse(kept) else kept, X[targets])


@every_frame
def test_fit_resample_returns_the_callers_frame(frame):
    table = frame(with_cells(trips(300), "fare", [299], [5000.0]))
    kept, targets = HybridIsolationForest(contamination=1 / 300, random_state=0).fit_resample(table)
    assert targets is None and kept.equals(table[:299])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_a_large_input_is_neither_copied_nor_changed(forest, dtype, order):
    rows = np.asarray(np.random.default_rng(0).random((400_000, 32), dtype), order=order)
    rows.flags.writeable = False
    labels = {"known_anomalies": np.arange(len(rows)) < 5} if hasattr(forest, "add_anomalies") else {}
    forest.fit(rows[:1000]).anomaly_score(rows[:1000])  # compile first
    tracemalloc.start()
    forest.fit(rows, **labels).anomaly_score(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2
