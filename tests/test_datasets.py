import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, pairwise_distances

from hiforest import datasets

MAKERS = [datasets.make_blobs, datasets.make_shapes, datasets.make_features, datasets.make_noisy_blobs]


def test_the_ring_is_the_published_one():
    ring = datasets.make_ring()
    radii = np.linalg.norm(np.vstack([ring.train, ring.test[~ring.is_outlier]]), axis=1)
    assert len(radii) == 2000
    assert 1.5 <= radii.min() < 1.52 and 3.98 < radii.max() <= 4
    for group, centre, variance in [(1, 3, 0.25), (2, 0, 0.5), (3, -3, 0.25)]:
        cluster = ring.test[ring.groups == group]
        np.testing.assert_allclose(cluster.mean(axis=0), centre, atol=0.1)
        np.testing.assert_allclose(cluster.var(axis=0), variance, rtol=0.15)
    assert ring.known.shape == (5, 2) and ring.known.min() > 1


@pytest.mark.parametrize("make", MAKERS)
def test_a_seed_fixes_the_rows_and_the_share_is_exact(make):
    data = make(400, outlier_share=0.1, random_state=1)
    assert len(data.X) == 400 and data.is_outlier.sum() == 40
    np.testing.assert_array_equal(data.X, make(400, outlier_share=0.1, random_state=1).X)
    assert not np.array_equal(data.X, make(400, outlier_share=0.1, random_state=2).X)
    assert not make(400, outlier_share=0).is_outlier.any()
    with pytest.raises(ValueError, match="share"):
        make(400, outlier_share=5)


@pytest.mark.parametrize("make", [datasets.make_blobs, datasets.make_shapes])
def test_no_outlier_lies_inside_a_cluster(make):
    data = make()
    assert pairwise_distances(data.X[data.is_outlier], data.X[~data.is_outlier]).min() > 0.7


def test_corrupted_features_wreck_k_means():
    data = datasets.make_features()
    good = ~data.is_outlier
    k_means = KMeans(5, n_init=3, random_state=0)
    assert adjusted_rand_score(data.labels[good], k_means.fit_predict(data.X[good])) > 0.95
    assert adjusted_rand_score(data.labels[good], k_means.fit_predict(data.X)[good]) < 0.3


def test_noise_columns_leave_the_useful_ones_alone():
    wide = datasets.make_noisy_blobs(300, 64).X
    assert wide.shape == (300, 72)
    np.testing.assert_array_equal(wide[:, :8], datasets.make_noisy_blobs(300, 0).X)
