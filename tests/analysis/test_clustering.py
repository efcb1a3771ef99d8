import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from hiforest import datasets
from hiforest.analysis import clustering
from hiforest.analysis.clustering import Recipe, learn_clustering
from hiforest.analysis.contrast import contrast
from hiforest.analysis.traits import cluster_traits
from hiforest.model.columns import learn_columns
from hiforest.model.typical import learn_typical


def clustered(X, **recipe):
    return learn_clustering(X, learn_columns(X), Recipe(**recipe))


@pytest.mark.parametrize("count", [2, 6])
def test_the_number_of_clusters_is_found(count):
    X, truth = datasets.make_blobs(400, 8, n_clusters=count, outlier_share=0)
    found = clustered(X)
    assert found.n_clusters == count
    assert adjusted_rand_score(truth, found.assign(X)) > 0.99


def test_clusters_in_a_long_line_are_not_just_cut_in_two():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [1, 1], [8, 8], [9, 9]])[np.arange(600) % 4]
    X = np.column_stack([np.tile(centres, 4), np.arange(600) % 2]) + rng.normal(0, 0.15, (600, 9))
    assert clustered(X).n_clusters == 4


def test_slices_of_one_cloud_are_not_distinct():
    X = np.random.default_rng(0).normal(size=(500, 2))
    assert clustered(X).distinctness < 0.1 < clustered(X + 8 * (np.arange(500) % 2)[:, None]).distinctness


def test_hdbscan_follows_shapes_and_extends_past_its_sample(monkeypatch):
    monkeypatch.setattr(clustering, "MOST_HDBSCAN_ROWS", 1500)
    X, truth = datasets.make_shapes(3000, outlier_share=0)
    assert adjusted_rand_score(truth, clustered(X, method="hdbscan", min_cluster_share=0.1).assign(X)) > 0.95


def test_the_largest_cluster_comes_first():
    X = np.repeat([[5.0], [0.0], [9.0]], [10, 30, 20], axis=0)
    assert clustered(X, clusters=3).assign(np.array([[0.0], [9.0], [5.0]])).tolist() == [0, 1, 2]


def test_too_few_different_rows():
    assert clustered(np.ones((20, 3))).n_clusters == 1
    with pytest.raises(ValueError, match="3 clusters of 2 different rows"):
        clustered(np.repeat(np.eye(2), 10, axis=0), clusters=3)


def test_the_contrast_shows_what_outliers_do():
    data = datasets.make_features(1500)
    cleaned = clustered(data.X[~data.is_outlier], clusters=5)
    result = contrast(cleaned, Recipe(), data.X, learn_columns(data.X), data.is_outlier, data.labels)
    assert result.cleaned.quality.agreement > 0.95 > 0.5 > result.without.quality.agreement
    assert result.without.quality.outlier_clusters > result.cleaned.quality.outlier_clusters == 0
    assert result.moved_share > 0.5


def test_clusters_that_cleaning_leaves_alone_keep_their_numbers():
    X = np.repeat([[0.0], [5.0], [9.0]], [30, 29, 28], axis=0)
    flagged = np.arange(len(X)) < 5  # which makes the largest cluster the smallest
    result = contrast(clustered(X[~flagged], clusters=3), Recipe(), X, learn_columns(X), flagged)
    assert result.moved_share == 0


def test_traits_name_the_columns_that_differ():
    X = np.column_stack([np.repeat([10.0, 50.0], [70, 30]), np.tile([1.0, 2.0, 3.0, 2.0, 2.0], 20)])
    columns = learn_columns(X)
    traits = cluster_traits(columns, learn_typical(X, columns), X, np.repeat([0, 1], [70, 30]))
    assert traits == {0: "near the overall middle in every column", 1: "x0 about 50 (overall 10)"}
