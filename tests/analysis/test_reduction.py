import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.decomposition import PCA

from hiforest import datasets
from hiforest.analysis.reduction import learn_reduction
from hiforest.model.columns import learn_columns


def reduced(X, components=2):
    return learn_reduction(X, learn_columns(X), components).apply(X)


def test_no_unit_or_origin_matters():
    X = datasets.make_features(300, 6, outlier_share=0).X
    assert np.allclose(reduced(X * 10.0 ** np.arange(-3, 3) + 1e4), reduced(X), atol=1e-5)


def test_the_components_are_those_of_pca():
    X = datasets.make_features(300, 40, outlier_share=0).X
    low, high = np.quantile(X, [0.005, 0.995], axis=0, method="nearest")
    assert np.allclose(np.abs(reduced(X, 4)), np.abs(PCA(4).fit_transform(X / (high - low))))


def test_a_row_with_a_missing_cell_stays_with_its_like():
    X = np.repeat([[0.0, 0.0], [1.0, 1.0]], [80, 20], axis=0)
    X[-1, 0] = np.nan
    assert np.allclose(*reduced(X)[-2:])


@settings(deadline=None, max_examples=40)
@given(arrays(float, st.tuples(st.integers(1, 8), st.integers(1, 3))))
def test_any_cells_give_finite_points(X):
    assert np.isfinite(reduced(X)).all()
