import numpy as np
import oracle
import pytest
from forests import table
from numpy.testing import assert_allclose, assert_array_equal

from hiforest.model.fitting import fit_model
from hiforest.model.settings import SCORINGS, Settings


def test_the_three_published_scores():
    training, anomalies, features = table(200, 3), table(9, 3, seed=1) + 4, table(300, 3, seed=2) + 1
    model = fit_model(training, Settings("paper", n_estimators=20, max_samples=1.0), anomalies=anomalies)
    points, training, anomalies = (
        np.pad((rows - training.min(axis=0)) / np.ptp(training, axis=0), [(0, 0), (0, 5)])
        for rows in (features, training, anomalies)
    )
    expected = oracle.published_scores(points, model.scorer.ground.forest, training, anomalies)
    assert expected[2].any()
    assert_allclose(model.components(features), expected, rtol=1e-4)


@pytest.fixture(scope="module", params=[(scoring, columns) for scoring in SCORINGS for columns in (3, 100)], ids=str)
def model(request):
    scoring, columns = request.param
    anomalies = None if scoring == "plain" else table(5, columns, seed=1) + 9
    return fit_model(table(7000, columns), Settings(scoring, n_estimators=20), anomalies=anomalies)


def test_scores_agree_with_the_oracle(model):
    features = table(300, len(model.columns.names), seed=2)
    expected = model.scorer.score(oracle.measure(features, model.scorer.ground.scaling))
    assert_allclose(model.score(features), expected, rtol=1e-4, atol=1e-6)


def test_a_row_scores_the_same_among_mostly_incomplete_rows(model):
    features = table(600, len(model.columns.names), seed=2)
    features[::5] *= 3
    features[::2, 1] = np.nan
    assert_array_equal(model.score(features), np.concatenate([model.score(part) for part in np.split(features, 2)]))


def test_scores_are_bit_identical_for_any_threads_batch_and_position(model):
    features = table(5000, len(model.columns.names), seed=2)
    features[::7] *= 3
    features[::11, 1] = np.nan
    scores = model.score(features, threads=1)
    assert_array_equal(model.score(features, threads=3), scores)
    assert_array_equal(model.score(features[::-1]), scores[::-1])
    assert_array_equal(model.score(features[3:200]), scores[3:200])
    assert_array_equal([model.score(row[None])[0] for row in features[:30]], scores[:30])
