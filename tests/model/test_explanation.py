import numpy as np
import pytest

from hiforest import HybridIsolationForest, IsolationForest, datasets


def corrupted_table(columns, seed):
    random = np.random.default_rng(seed)
    rows = datasets.make_features(2000, columns, outlier_share=0, random_state=random).X
    corrupted = np.zeros(rows.shape, bool)
    for row in range(60):
        corrupted[row, random.choice(columns, 1 + row % 3, replace=False)] = True
    shifts = random.uniform(6, 20, rows.shape) * random.choice([-1, 1], rows.shape) * rows.std(axis=0)
    return rows + corrupted * shifts, corrupted


@pytest.mark.parametrize("columns", [5, 30, 200])
@pytest.mark.parametrize("scoring", ["robust", "paper"])
def test_the_first_column_is_a_corrupted_one(columns, scoring):
    rows, corrupted = corrupted_table(columns, 0)
    forest = HybridIsolationForest(scoring=scoring, random_state=0).fit(rows)
    assert scoring == "paper" or forest.is_outlier(rows[:60]).mean() >= 0.9
    shares = forest.explain(rows[:60])
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert corrupted[np.arange(60), shares.argmax(axis=1)].mean() >= (0.95 if scoring == "robust" else 0.8)


def test_a_plain_forest_explains_too():
    rows, corrupted = corrupted_table(5, 0)
    shares = IsolationForest(random_state=0).fit(rows).explain(rows[:60])
    assert corrupted[np.arange(60), shares.argmax(axis=1)].mean() >= 0.9


def test_mending_the_first_column_lowers_the_score_most():
    rows, _ = corrupted_table(8, 1)
    forest = HybridIsolationForest(random_state=0).fit(rows)
    mended = np.repeat(rows[:60, None], 8, axis=1)
    mended[:, np.arange(8), np.arange(8)] = np.nan
    scores = forest.anomaly_score(mended.reshape(-1, 8)).reshape(60, 8)
    assert (scores.argmin(axis=1) == forest.explain(rows[:60]).argmax(axis=1)).mean() >= 0.9


def test_a_missing_cell_has_no_share():
    rows = np.random.default_rng(0).normal(size=(500, 3))
    shares = HybridIsolationForest(random_state=0).fit(rows).explain([[np.nan, 20, 0]])
    assert shares[0, 0] == 0
    assert shares[0, 1] > 0.9


def test_a_row_raised_by_labels_is_explained_by_what_marks_them():
    random = np.random.default_rng(0)
    known = random.normal(0, 0.2, (6, 6)) + np.array([0, 0, 2.5, 0, 0, 0])
    forest = HybridIsolationForest(random_state=0).fit(random.normal(size=(1000, 6))).add_anomalies(known[1:])
    assert forest.explain(known[:1]).argmax() == 2
