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


def test_the_components_hold_the_variance_that_they_claim():
    X = datasets.make_features(300, 6, outlier_share=0).X
    variances = reduced(X, 6).var(axis=0)
    assert np.allclose(learn_reduction(X, np.zeros(6, bool), 6).shares, variances / variances.sum())


@settings(deadline=None, max_examples=40)
@given(arrays(float, st.tuples(st.integers(1, 8), st.integers(1, 3))))
def test_any_cells_give_finite_points(X):
    assert np.isfinite(reduced(X)).all()
