import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.cluster import DBSCAN, KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from hiforest import CleanClustering, HybridIsolationForest, datasets

DATA = datasets.make_features(1000)
GOOD = ~DATA.is_outlier


def k_means(clusters=5):
    return KMeans(clusters, n_init=5, random_state=0)


@parametrize_with_checks(
    [CleanClustering(k_means(3), HybridIsolationForest(n_estimators=10, random_state=0))],
    expected_failed_checks=lambda estimator: {
        f"check_sample_weight_equivalence_on_{kind}_data": "neither part treats a weight as a repeat"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "clusterer", [k_means(), make_pipeline(PCA(5), k_means()), GaussianMixture(5, n_init=3, random_state=0)]
)
def test_cleaning_restores_the_clusters(clusterer):
    fitted = CleanClustering(clusterer).fit(DATA.X)
    assert adjusted_rand_score(DATA.labels[GOOD], clusterer.fit_predict(DATA.X)[GOOD]) < 0.7
    assert adjusted_rand_score(DATA.labels, fitted.labels_) > 0.9
    np.testing.assert_array_equal(fitted.labels_ == -1, fitted.outlier_mask_)
    np.testing.assert_array_equal(fitted.predict(DATA.X), fitted.labels_)
    assert fitted.predict(DATA.X[:2] * 1000).tolist() == [-1, -1]


def test_the_mask_tells_outliers_from_the_clusterers_noise():
    fitted = CleanClustering(DBSCAN(eps=1.5)).fit(DATA.X)
    noise = (fitted.labels_ == -1) & ~fitted.outlier_mask_
    assert noise.sum() == (fitted.clusterer_.labels_ == -1).sum() > 0
    assert not hasattr(fitted, "predict")


def test_a_pipeline_gets_the_inliers_as_a_frame():
    frame = pd.DataFrame(DATA.X).add_prefix("x").assign(site="a")
    pipeline = make_pipeline(make_column_transformer((PCA(2), ["x0", "x1", "x2"])), k_means())
    fitted = CleanClustering(pipeline).fit(frame)
    assert fitted.clusterer_[0]["pca"].n_samples_ == (~fitted.outlier_mask_).sum()
    assert fitted.feature_names_in_.tolist() == list(frame)


def test_any_detector_serves():
    fitted = CleanClustering(k_means(), LocalOutlierFactor(contamination=0.03)).fit(DATA.X)
    assert fitted.outlier_mask_.sum() == 30


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_labels_reach_their_parts(routing):
    weights, known = np.arange(1.0, 1001), np.arange(1000) == GOOD.argmax()
    with sklearn.config_context(enable_metadata_routing=routing):
        last = k_means(1).set_fit_request(sample_weight=True) if routing else k_means(1)
        fitted = CleanClustering(make_pipeline(last)).fit(DATA.X, sample_weight=weights, known_anomalies=known)
    kept = ~fitted.outlier_mask_
    assert not kept[known]
    np.testing.assert_allclose(fitted.clusterer_[-1].cluster_centers_[0], np.average(DATA.X[kept], 0, weights[kept]))


def test_grid_search_reaches_both_parts():
    estimator = CleanClustering(k_means(), HybridIsolationForest(random_state=0))
    grid = {"clusterer__n_clusters": [2, 5], "detector__contamination": [0, "auto"]}
    search = GridSearchCV(estimator, grid, scoring="adjusted_rand_score", cv=2).fit(DATA.X, DATA.labels)
    assert search.best_params_ == {"clusterer__n_clusters": 5, "detector__contamination": "auto"}


def test_what_is_not_a_clusterer_is_refused():
    with pytest.raises(ValueError, match="fit_predict"):
        CleanClustering(5).fit(DATA.X)
