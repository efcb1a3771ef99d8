import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest import HybridIsolationForest, IsolationForest
from hiforest.model.threshold import fence, p_values, past_the_tail, threshold_for_share


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=40), st.floats(0, 0.5))
def test_the_share_flagged_is_the_nearest_that_ties_allow(scores, share):
    scores = np.array(scores, float)
    wanted, threshold = round(share * len(scores)), threshold_for_share(scores, share)
    reachable = [np.count_nonzero(scores > score) for score in scores]
    assert abs(np.count_nonzero(scores > threshold) - wanted) == min(abs(count - wanted) for count in reachable)


def test_a_share_s_threshold_lies_between_scores():
    assert threshold_for_share(np.arange(10.0), 0.2) == 7.5


def test_a_gap_stops_the_fence_and_a_tail_draws_it_out():
    random = np.random.default_rng(0)
    bulk = 1 + np.abs(random.normal(0, 0.2, 5000))
    gapped = np.concatenate([bulk, random.uniform(5, 50, 500)])
    assert np.quantile(bulk, 0.99) < past_the_tail(gapped, fence(gapped, 2)) < 5
    tailed = 1 + random.pareto(2, 5000)
    assert np.mean(tailed > past_the_tail(tailed, fence(tailed, 2))) < 0.01


def test_p_values_count_the_row_itself():
    assert p_values(np.array([1.0, 2, 3]), np.array([0.0, 2, 9])).tolist() == [1, 0.75, 0.25]


@pytest.mark.parametrize(("rows", "columns", "fits"), [(30, 3, 40), (300, 100, 6), (1500, 6, 4), (15_000, 4, 1)])
@pytest.mark.parametrize(
    "forest",
    [
        HybridIsolationForest(),
        HybridIsolationForest(novelty=True),
        HybridIsolationForest(scoring="paper"),
        IsolationForest(),
    ],
    ids=repr,
)
def test_p_values_of_fresh_rows_are_valid(forest, rows, columns, fits):
    random, fresh, found = np.random.default_rng(0), 4000, []
    for seed in range(fits):
        table = random.gamma(3, size=(rows + fresh, columns))
        found.append(forest.set_params(random_state=seed).fit(table[:rows]).p_values(table[rows:]))
    for level in (0.01, 0.05, 0.2):
        error = np.sqrt(level * (1 / min(rows, 10_000) + 1 / fresh) / fits)
        assert np.mean(np.array(found) <= level) <= level + 3 * error
    assert np.mean(np.array(found) <= 0.2) > 0.1


@pytest.mark.parametrize(("rows", "least"), [(99, 1 / 100), (50_000, 1 / 10_001)])
def test_the_smallest_p_value(rows, least):
    forest = HybridIsolationForest(random_state=0).fit(np.random.default_rng(0).normal(size=(rows, 2)))
    assert forest.p_values([[1e6, 0]])[0] == least
