import numpy as np
import pytest
import sklearn
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from hiforest import HybridIsolationForest, datasets

RING = datasets.make_ring(400)
X = np.vstack([RING.train, RING.known])
KNOWN = np.arange(len(X)) >= len(RING.train)
KINDS = np.where(KNOWN, "upper right", None)


@pytest.fixture(params=["robust", "paper"])
def forest(request):
    return HybridIsolationForest(n_estimators=30, scoring=request.param, random_state=0)


def test_labels_in_fit_equal_labels_added_to_the_unlabelled_rows(forest):
    together = forest.fit(X, known_anomalies=KNOWN).score_components(RING.test)
    added = forest.fit(RING.train).add_anomalies(RING.known).score_components(RING.test)
    assert together._fields == ("isolation", "centroid", "supervised")
    assert together.supervised.any()
    np.testing.assert_allclose(together, added)


def test_kinds_add_up(forest):
    assert set(forest.fit(RING.train).nearest_kind(RING.known)) == {None}
    forest.fit(X, known_anomalies=KINDS).add_anomalies(-RING.known, "lower left")
    assert forest.nearest_kind([RING.known[0], -RING.known[0]]).tolist() == ["upper right", "lower left"]


def test_confirmed_normals_score_lower():
    forest = HybridIsolationForest(random_state=0).fit(RING.train)
    centre = RING.test[RING.groups == 2] / 4
    before = forest.anomaly_score(centre[5:])
    assert np.mean(forest.add_normals(centre[:5]).anomaly_score(centre[5:]) < before) > 0.9


def test_adding_no_rows_changes_nothing(forest):
    before = forest.fit(X).anomaly_score(X)
    np.testing.assert_array_equal(forest.add_anomalies(X[:0], []).add_normals(X[:0]).anomaly_score(X), before)


def test_known_anomalies_are_removed_beside_the_share_of_other_rows(forest):
    _, kept = forest.set_params(contamination=0.1).fit_resample(X, KNOWN, known_anomalies=KINDS)
    assert len(kept) == 360 and not kept.any()


def test_a_known_anomaly_is_removed_even_if_it_looks_normal(forest):
    assert forest.set_params(contamination=0).fit_predict(X, known_anomalies=np.arange(len(X)) == 0)[0] == -1


def test_known_anomalies_pass_through_a_pipeline(forest):
    pipeline = make_pipeline(FunctionTransformer(), forest)
    pipeline.fit(X, hybridisolationforest__known_anomalies=KINDS)
    assert forest.nearest_kind(RING.known[:1]) == "upper right"


def test_known_anomalies_are_routed_and_split_with_the_rows(forest):
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(FunctionTransformer(), forest.set_fit_request(known_anomalies=True))
        assert (pipeline.fit_predict(X, known_anomalies=KINDS)[KNOWN] == -1).all()
        result = cross_validate(
            pipeline,
            X,
            cv=KFold(2),
            params={"known_anomalies": KINDS},
            scoring=lambda fitted, rows: float(fitted[-1].nearest_kind(RING.known[:1])[0] is not None),
        )
    assert result["test_score"].tolist() == [1, 0]


@pytest.mark.parametrize("parameter", [{"scoring": "plain"}, {"alpha1": 2}, {"novelty": "no"}], ids=str)
def test_a_bad_parameter_is_named(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        HybridIsolationForest(**parameter).fit(X)
