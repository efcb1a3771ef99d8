"""NumPy's functions give NumPy's values and types on each back end's arrays."""

import numpy as np
import pytest

VALUES = np.array([[0.5, -1.5, 2.5, 2.5], [3.0, 0.0, -0.25, -0.25], [np.inf, 1.5, 7.0, 1.5]], np.float32)
BY_COLUMN = np.array([0.5, 1.0, -2.0, 2.5])
FORMULAS = {
    "python numbers keep the type": lambda x: (2 - x * 0.1) / 3 + 1,
    "NumPy's numbers widen it": lambda x: -x * np.float64(0.1),
    "so do its arrays": lambda x: BY_COLUMN * x - BY_COLUMN.astype(np.float32),
    "comparisons": lambda x: np.logical_not((x >= BY_COLUMN) & (x < 3)) & (x <= 2.5) & (x > -1),
    "ties round to even": np.rint,
    "powers": lambda x: np.log(np.sqrt(abs(x) + 1) ** 2) + np.exp(x),
    "NaN passes limits": lambda x: np.minimum(np.maximum(np.where(x == 2.5, np.nan, x), -1), BY_COLUMN),
    "choices between numbers": lambda x: np.where(np.isnan(x), 1.0, 2.0),
    "reductions": lambda x: np.sum(x, axis=0) + np.max(x, axis=0) * np.min(x.T, axis=1),
    "the first least one": lambda x: np.take(x.T, np.argmin(x, axis=1), axis=0),
    "indices": lambda x: np.argmin(x, axis=1),
    "products": lambda x: np.minimum(x, 9) @ np.outer(BY_COLUMN, BY_COLUMN),
}


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_a_formula_gives_what_numpy_gives(backend, formula):
    np.testing.assert_allclose(backend.evaluate(formula, VALUES), formula(VALUES), rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (np.arctan, "numpy.arctan needs a line in the table of hiforest.backends"),
        (np.median, "numpy.median needs a line"),
        (np.add.reduce, "only as a plain call"),
        (lambda x: x if x > 0 else -x, "cannot branch"),
    ],
)
def test_what_a_back_end_lacks_is_named(backend, formula, message):
    with pytest.raises(NotImplementedError, match=message):
        backend.evaluate(formula, VALUES)
