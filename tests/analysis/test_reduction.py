import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hiforest import datasets
from hiforest.analysis.reduction import learn_reduction


def reduced(X, components=2):
    return learn_reduction(X, np.zeros(X.shape[1], bool), components).apply(X)


def test_no_unit_or_origin_matters():
    X = datasets.make_features(300, 6, outlier_share=0).X
    assert np.allclose(reduced(X * 10.0 ** np.arange(-3, 3) + 1e4), reduced(X), atol=1e-5)


def test_components_are_uncorrelated_and_widest_first():
    X = datasets.make_features(300, 6, outlier_share=0).X
    covariance = np.cov(reduced(X, 6).T)
    assert np.allclose(covariance, np.diag(np.sort(covariance.diagonal())[::-1]))


@settings(deadline=None, max_examples=40)
@given(arrays(float, st.tuples(st.integers(1, 8), st.integers(1, 3))))
def test_any_cells_give_finite_points(X):
    assert np.isfinite(reduced(X)).all()
