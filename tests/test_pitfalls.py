"""Inputs that isolation forests commonly get wrong, each with the right result under the default settings."""

import numpy as np
import pandas as pd
import pytest

from hiforest import HybridIsolationForest, IsolationForest, datasets


@pytest.fixture(params=[0, 1])
def random(request):
    return np.random.default_rng(request.param)


def fit(random, rows, **parameters):
    return HybridIsolationForest(random_state=int(random.integers(2**31)), **parameters).fit(rows)


def flagged(random, rows, **parameters):
    return fit(random, rows, **parameters).is_outlier(rows)


def assert_verdicts(flags, outliers=0, lost=0.01, caught=1.0):
    """The outliers are the first rows."""
    assert flags[:outliers].sum() >= caught * outliers, f"caught {flags[:outliers].sum()} of {outliers}"
    assert flags[outliers:].mean() <= lost, f"lost {flags[outliers:].mean():.2%}"


def every_forest(seed):
    return [
        HybridIsolationForest(random_state=seed),
        HybridIsolationForest(random_state=seed, novelty=True),
        HybridIsolationForest(random_state=seed, scoring="paper"),
        IsolationForest(random_state=seed),
    ]


@pytest.mark.parametrize("columns", [10, 100])
def test_the_score_keeps_rising_with_distance(random, columns):
    forest = fit(random, random.normal(size=(1000, columns)))
    far = np.zeros((5, columns))
    far[:, 0] = [30, 1e3, 1e6, 1e9, 1e12]
    assert forest.is_outlier(far).all()
    assert (np.diff(forest.anomaly_score(far)) > 0).all()


@pytest.mark.parametrize("constant", [0.0, 7.0, 1.7e9])
def test_a_change_in_a_constant_column_is_an_outlier(random, constant):
    rows = np.column_stack([random.normal(size=(1000, 2)), np.full(1000, constant)])
    assert fit(random, rows).is_outlier([[0, 0, constant + 1e6], [0, 0, constant]]).tolist() == [True, False]


def test_the_centre_of_a_ring_is_an_outlier(random):
    ring = datasets.make_ring(random_state=random).train
    forest = fit(random, ring)
    assert forest.is_outlier([[0, 0]])[0], "the centre"
    assert_verdicts(forest.is_outlier(ring))


@pytest.mark.parametrize("huge", [np.inf, -np.inf, 1e39])
def test_one_huge_cell_is_an_outlier_and_the_others_rank_as_before(random, huge):
    rows = random.normal(size=(1000, 2))
    for forest in every_forest(int(random.integers(100))):
        rows[0, 0] = 0
        before = forest.fit(rows).anomaly_score(rows)
        rows[0, 0] = huge
        assert forest.fit(rows).is_outlier(rows)[0], forest
        assert np.corrcoef(before[1:], forest.anomaly_score(rows)[1:])[0, 1] > 0.9, forest


def test_no_unit_or_origin_matters(random):
    rows = np.rint(random.normal(size=(1000, 3)) * 8)
    for forest in every_forest(0):
        moved = rows * [1, 2.0**-30, 2.0**40] + [1.7e9, 0, 0]
        np.testing.assert_allclose(forest.fit(moved).anomaly_score(moved), forest.fit(rows).anomaly_score(rows), 1e-4)


@pytest.mark.parametrize("count", [2, 3, 20, 256, 257, 7000])
def test_identical_rows(random, count):
    rows = np.full((count, 3), 4.2)
    for forest in every_forest(0):
        assert not forest.fit(rows).is_outlier(rows).any(), forest
    assert fit(random, rows).is_outlier([[4.2, 4.2, 4.3]])[0]


@pytest.mark.parametrize("shape", [(1000, 1), (1000, 2), (20_000, 3), (1000, 10), (500, 40), (2000, 200)])
@pytest.mark.parametrize("law", ["normal", "uniform"])
def test_almost_nothing_is_flagged_in_data_without_outliers(random, law, shape):
    assert_verdicts(flagged(random, getattr(random, law)(size=shape)))


@pytest.mark.parametrize("columns", [1, 2, 8, 40])
@pytest.mark.parametrize("law", ["lognormal", "exponential"])
def test_an_honest_tail_stays(random, law, columns):
    assert_verdicts(flagged(random, getattr(random, law)(size=(2000, columns))), lost=0.015)


def test_contamination_zero_flags_no_training_row(random):
    rows = random.standard_cauchy((1000, 2))
    for forest in every_forest(0):
        assert not forest.set_params(contamination=0).fit(rows).is_outlier(rows).any(), forest


def test_tied_rows_get_one_verdict(random):
    rows = np.vstack([np.full((120, 2), 50.0), random.normal(size=(880, 2))])
    assert_verdicts(flagged(random, rows, contamination=0.1), 120, lost=0)


def test_twenty_rows_work_as_many_do(random):
    tables = random.normal(size=(10, 20, 3))
    tables[:, 0] = 30
    flags = np.array([flagged(random, rows) for rows in tables])
    assert_verdicts(flags.T.ravel(), 10, lost=0.02)


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_rows_are_refused(random, count):
    with pytest.raises(ValueError, match="at least 2 rows"):
        fit(random, np.zeros((count, 2)))


def test_no_rows_give_empty_results(random):
    forest = fit(random, random.normal(size=(100, 2)))
    assert forest.anomaly_score(np.empty((0, 2))).shape == (0,)
    assert forest.explain(np.empty((0, 2))).shape == (0, 2)


@pytest.mark.parametrize("columns", [2, 8, 100])
@pytest.mark.parametrize("in_training", [False, True])
def test_a_missing_cell_makes_no_outlier_and_hides_none(random, columns, in_training):
    rows = datasets.make_blobs(2000, columns, outlier_share=0, random_state=random).X
    holed = np.where(random.random(rows.shape) < 0.2, np.nan, rows)
    holed[:10, 0] = 100
    assert_verdicts(fit(random, holed if in_training else rows).is_outlier(holed), 10)


def test_an_unseen_category_is_as_odd_as_the_rarest(random):
    shops = random.choice(["a", "b", "c", "d"], 1000, p=[0.6, 0.3, 0.09, 0.01])
    forest = fit(random, pd.DataFrame({"x": random.normal(size=1000), "shop": shops}))
    common, rarest, unseen = forest.anomaly_score(pd.DataFrame({"x": [0.0] * 3, "shop": ["a", "d", "z"]}))
    assert common < rarest <= unseen


def test_explain_puts_the_shifted_column_first(random):
    rows = random.normal(size=(1000, 5))
    rows[:20, 0] += 10
    forest = fit(random, rows)
    assert_verdicts(forest.is_outlier(rows), 20)
    assert (forest.explain(rows[:20]).argmax(axis=1) == 0).all()


@pytest.mark.parametrize("columns", [2, 8, 30, 100])
@pytest.mark.parametrize(("share", "width"), [(0.03, 1), (0.03, 3), (0.05, 3), (0.04, 0.3)])
def test_a_small_cluster_is_kept(random, columns, share, width):
    rows = datasets.make_blobs(2000, columns, outlier_share=0, random_state=random).X
    size = round(share * len(rows))
    rows[:size] = random.normal(np.full(columns, 40 / np.sqrt(columns)), width, (size, columns))
    flags = flagged(random, rows)
    assert flags[:size].mean() <= 0.05, f"lost {flags[:size].mean():.0%} of the cluster"
    assert_verdicts(flags[size:])


@pytest.mark.parametrize("columns", [2, 12])
def test_a_thousand_rows_among_a_hundred_thousand_are_kept(random, columns):
    rows = random.normal(size=(100_000, columns))
    rows[:1000] += 20
    assert_verdicts(flagged(random, rows)[:1000], lost=0.02)


def test_the_gaps_between_clusters_are_found(random):
    centres = np.array([[0, 0], [20, 0], [0, 20], [20, 20]])
    rows = random.normal(size=(2000, 2)) + centres[np.arange(2000) % 4]
    rows[:5] = [[10, 10], [10, 0], [0, 10], [20, 10], [10, 20]]
    assert_verdicts(flagged(random, rows), 5)


def test_a_huge_value_hides_no_smaller_one(random):
    rows = random.normal(size=(1000, 2))
    rows[:11, 0] = [99999] + [15] * 10
    assert_verdicts(flagged(random, rows), 11)


@pytest.mark.parametrize("dtype", [float, bool])
def test_rare_flags_drown_nothing(random, dtype):
    numbers = random.normal(size=(1000, 2))
    numbers[:10] = 8 * np.eye(2)[np.arange(10) % 2] * random.choice([-1, 1], (10, 1))
    flags = (random.random((1000, 20)) < 0.01).astype(dtype)
    assert_verdicts(
        flagged(random, pd.DataFrame(np.hstack([numbers, flags])).astype(dict.fromkeys(range(2, 22), dtype))), 10
    )


@pytest.mark.parametrize("columns", [1, 2, 5, 12])
def test_a_wrong_sign_in_a_skewed_column_is_found(random, columns):
    rows = random.lognormal(size=(1000, columns))
    rows[np.arange(5), np.arange(5) % columns] = -5
    assert_verdicts(flagged(random, rows), 5)


@pytest.mark.parametrize("share", [0.01, 0.05, 0.15])
@pytest.mark.parametrize("cells", [slice(None), slice(1)])
def test_a_block_of_sentinels_is_no_cluster(random, share, cells):
    rows = random.normal(size=(1000, 2))
    rows[: round(1000 * share), cells] = -999
    assert_verdicts(flagged(random, rows), round(1000 * share))


@pytest.mark.parametrize("share", [0.002, 0.05, 0.2])
@pytest.mark.parametrize("columns", [2, 20])
def test_the_number_flagged_follows_the_data(random, share, columns):
    rows, count = random.normal(size=(2000, columns)), round(2000 * share)
    scatter = random.normal(size=(count, columns))
    rows[:count] = scatter / np.linalg.norm(scatter, axis=1, keepdims=True) * random.uniform(20, 100, (count, 1))
    assert_verdicts(flagged(random, rows), count)


def test_mostly_zero_rows_make_no_cliff(random):
    rows = random.normal(size=(1000, 2))
    rows[100:] = 0
    assert_verdicts(flagged(random, rows)[:100], lost=0.05)


@pytest.mark.parametrize("columns", [1, 2, 3, 10])
def test_a_mostly_zero_column_makes_no_cliff(random, columns):
    rows = random.normal(size=(1000, columns))
    rows[50:, 0] = 0
    assert_verdicts(flagged(random, rows)[:50], lost=0.06)


@pytest.mark.parametrize("columns", [30, 100])
def test_rows_that_break_correlations_are_found(random, columns):
    rows = random.normal(size=(2000, 5)) @ random.normal(size=(5, columns)) + random.normal(0, 0.1, (2000, columns))
    rows[:40] = random.permuted(rows[:40], axis=1)
    assert_verdicts(flagged(random, rows), 40, caught=0.9)


@pytest.mark.parametrize("columns", [50, 500])
def test_one_spike_among_many_columns_is_found(random, columns):
    rows = random.normal(size=(1000, columns))
    rows[np.arange(10), random.integers(columns, size=10)] = 12
    assert_verdicts(flagged(random, rows), 10)


@pytest.mark.parametrize("novelty", [False, True])
def test_fresh_rows_of_a_wide_table_are_ordinary(random, novelty):
    rows = random.normal(size=(1200, 500))
    flags = fit(random, rows[:200], novelty=novelty).is_outlier(rows)
    assert_verdicts(flags[:200])
    assert_verdicts(flags[200:])


def test_the_difference_between_dates_counts(random):
    starts = pd.Timestamp("2024-03-01") + pd.to_timedelta(random.uniform(0, 30 * 86400, 2000), "s")
    minutes = random.lognormal(2.5, 0.6, 2000)
    minutes[:20] = [1440] * 10 + list(random.uniform(-120, -30, 10))
    trips = pd.DataFrame({"start": starts, "end": starts + pd.to_timedelta(minutes, "min")})
    assert_verdicts(flagged(random, trips), 20)


def test_a_copy_of_a_known_anomaly_scores_as_high_as_its_neighbours(random):
    known = np.array([[2.5, 2.5]])
    forest = fit(random, random.normal(size=(1000, 2))).add_anomalies(known)
    neighbours = known + random.normal(0, 0.1, (50, 2))
    assert forest.is_outlier(known)[0]
    assert forest.anomaly_score(known)[0] >= forest.anomaly_score(neighbours).max()


@pytest.mark.parametrize("signal", [0, 0.2, 1])
@pytest.mark.parametrize("shape", [(400, 1500), (1000, 600)])
def test_the_training_rows_of_a_very_wide_table_are_ordinary(random, shape, signal):
    rows = random.normal(size=shape) + signal * random.normal(size=(shape[0], 2)) @ random.normal(size=(2, shape[1]))
    assert_verdicts(flagged(random, rows), lost=0.015)


def test_fresh_rows_of_a_sparse_table_are_ordinary(random):
    rows = random.poisson(0.02, (1200, 200))
    assert_verdicts(fit(random, rows[:100]).is_outlier(rows), lost=0.02)


def test_a_gross_cell_in_a_skewed_column_is_found(random):
    rows = np.column_stack([random.lognormal(0.5, 0.8, (3000, 6)), random.choice([1, 1, 1, 1, 2, 5, 6], 3000)])
    rows[:10, 0] += 300
    rows[10:20, 6] += 40
    assert_verdicts(flagged(random, rows), 20)


@pytest.mark.parametrize("shape", ["arc", "sheet"])
def test_a_drawn_out_minority_is_kept(random, shape):
    rows, along = random.normal(size=(4000, 16)), random.uniform(0, 1, (2, 500))
    rows[-500:, 0] += 9 + 25 * along[0]
    rows[-500:, 1] += 12 * np.sin(4 * along[0]) if shape == "arc" else 15 * along[1]
    rows[:10, 5] = 30
    assert_verdicts(flagged(random, rows), 10)


def test_a_minority_with_its_own_categories_is_kept(random):
    airport = np.arange(4000) < 500
    trips = pd.DataFrame(random.lognormal(0, 0.4, (4000, 8)) * np.where(airport, 3, 1)[:, None]).add_prefix("x")
    for name in ("zone", "rate", "borough"):
        trips[name] = np.where(airport, random.choice(["x", "y"], 4000), random.choice(["a", "b", "c"], 4000))
    assert_verdicts(flagged(random, trips)[airport], lost=0.1)


def test_a_change_in_a_constant_does_not_outrank_a_known_attack(random):
    rows, known = np.zeros((2000, 10)), np.zeros((11, 10))
    rows[:, 1:], known[:, 1:] = random.normal(size=(2000, 9)), random.normal(4, 0.1, (11, 9))
    forest = fit(random, rows).add_anomalies(known[1:])
    changed, attack = forest.anomaly_score([np.eye(10)[0], known[0]])
    assert forest.threshold_ < changed < attack


@pytest.mark.parametrize(("columns", "apart"), [(2, 18), (5, 15), (10, 20)])
def test_a_wide_cluster_near_the_bulk_is_kept(random, columns, apart):
    rows = random.normal(size=(2000, columns))
    rows[:80] = rows[:80] * 3 + apart / np.sqrt(columns)
    assert_verdicts(flagged(random, rows)[:80], lost=0.05)
