import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from hiforest import HybridIsolationForest

COLUMNS = 10


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def forest(random):
    return HybridIsolationForest(random_state=0).fit(random.normal(size=(2000, COLUMNS)))


def kind(random, column, count, shift=2.5):
    """Rows that stand out in two columns, but not enough to be found without a label."""
    rows = random.normal(0, 0.7, (count, COLUMNS))
    rows[:, column : column + 2] += shift / 2**0.5
    return rows


def auc(forest, random, anomalies):
    rows = np.vstack([anomalies, random.normal(size=(2000, COLUMNS))])
    return roc_auc_score(np.arange(len(rows)) < len(anomalies), forest.anomaly_score(rows))


def test_the_first_label_gains_and_more_gain_more(forest, random):
    fresh, areas = kind(random, 0, 300), []
    for count in (0, 1, 10, 3000):
        areas.append(auc(forest.add_anomalies(kind(random, 0, count)), random, fresh))
    assert areas[1] > areas[0] + 0.1
    assert min(areas[2:]) > max(areas[1], 0.95)


def test_several_kinds_are_found_and_named(forest, random):
    for column in (0, 3, 6):
        forest.add_anomalies(kind(random, column, 8, 4), f"kind {column}")
    for column in (0, 3, 6):
        fresh = kind(random, column, 200, 4)
        assert auc(forest, random, fresh) > 0.98
        assert np.mean(forest.nearest_kind(fresh) == f"kind {column}") > 0.8
    assert forest.nearest_kind(np.zeros((1, COLUMNS)))[0] is None


def test_labels_hide_no_other_kind(forest, random):
    other = kind(random, 5, 300, -8)
    before = forest.is_outlier(other)
    forest.add_anomalies(kind(random, 0, 50))
    assert before.any()
    assert forest.is_outlier(other)[before].all()
    assert auc(forest, random, other) > 0.98


def test_labels_flag_few_ordinary_rows(forest, random):
    forest.add_anomalies(kind(random, 0, 5, 6))
    assert forest.is_outlier(random.normal(size=(5000, COLUMNS))).mean() <= 0.015


def test_a_known_kind_is_found_where_it_fills_a_third_of_the_training_rows(random):
    attacks = random.normal(4, 0.1, (1010, COLUMNS))
    rows = np.vstack([attacks[10:], random.normal(size=(2000, COLUMNS))])
    flags = HybridIsolationForest(random_state=0).fit(rows).add_anomalies(attacks[:10]).is_outlier(rows)
    assert flags[:1000].mean() > 0.95
    assert flags[1000:].mean() < 0.02


def test_the_alphas_weigh_the_three_parts(random):
    rows, known = random.normal(size=(1000, COLUMNS)), kind(random, 0, 5)

    def agreement(**alphas):
        forest = HybridIsolationForest(random_state=0, **alphas).fit(rows).add_anomalies(known)
        return [spearmanr(forest.anomaly_score(rows), part)[0] for part in forest.score_components(rows)]

    assert agreement(alpha1=1, alpha2=1)[0] > 0.999
    assert agreement(alpha1=0, alpha2=1)[1] > 0.999
    assert agreement(alpha2=0)[2] > agreement(alpha2=0.8)[2] > agreement(alpha2=1)[2]


def test_a_confirmed_row_and_its_like_are_no_longer_outliers(forest, random):
    rows = random.normal(6, 0.1, (20, COLUMNS))
    assert forest.is_outlier(rows).all()
    assert not forest.add_normals(rows[:1]).is_outlier(rows).any()
    assert forest.is_outlier(-rows).all()


@pytest.mark.parametrize("columns", [1, 2, 5])
@pytest.mark.parametrize("far", [6, 200])
def test_labelled_typos_make_no_outliers_of_the_rows_on_their_side(random, columns, far):
    known = np.eye(columns)[0] * far * np.array([[0.8], [1], [1.2]])
    forest = HybridIsolationForest(random_state=0).fit(random.normal(size=(3000, columns))).add_anomalies(known)
    assert forest.is_outlier(random.normal(size=(20_000, columns))).mean() <= 0.008


def test_a_known_kind_ranks_above_mild_outliers_and_below_wild_ones(forest, random):
    mild, wild, fresh = kind(random, 5, 50, -15), kind(random, 5, 50, -1e5), kind(random, 0, 200, 6)
    assert forest.anomaly_score(fresh).max() < forest.anomaly_score(mild).min()
    forest.add_anomalies(kind(random, 0, 10, 6))
    assert forest.is_outlier(mild).all()
    assert forest.anomaly_score(mild).max() < np.median(forest.anomaly_score(fresh)) < forest.anomaly_score(wild).min()


def test_a_label_never_lowers_its_own_score(forest, random):
    known = np.vstack([kind(random, 0, 3, shift) for shift in (0, 5, 50, 1e6)])
    before = forest.anomaly_score(known)
    assert (forest.add_anomalies(known).anomaly_score(known) >= before).all()
    assert forest.is_outlier(known).all()


def test_one_label_of_a_rare_kind_counts_beside_many_of_another(forest, random):
    known, rare = np.vstack([kind(random, 0, 19, 5), kind(random, 4, 1, 5)]), kind(random, 4, 300, 5)
    before = forest.is_outlier(rare).mean()
    assert forest.add_anomalies(known).is_outlier(rare).mean() > before + 0.1
    assert forest.is_outlier(random.normal(size=(5000, COLUMNS))).mean() <= 0.01


@pytest.mark.parametrize("novelty", [False, True])
@pytest.mark.parametrize("rows", [100, 3000])
@pytest.mark.parametrize(("columns", "shift"), [(2, 2), (4, 2), (10, 0), (50, 3)])
def test_labels_among_the_ordinary_rows_cost_about_one_false_alarm_in_a_hundred(random, columns, shift, rows, novelty):
    forest = HybridIsolationForest(novelty=novelty, random_state=0).fit(random.normal(size=(rows, columns)))
    forest.add_anomalies(random.normal(size=(5, columns)) + shift * np.eye(columns)[0])
    assert forest.is_outlier(random.normal(size=(20_000, columns))).mean() <= (0.02 if rows < 1000 else 0.015)


@pytest.mark.parametrize("columns", [2, 10])
@pytest.mark.parametrize("share", [0.05, 0.15])
def test_a_labelled_cluster_as_wide_as_the_ordinary_rows_is_flagged_whole(random, columns, share):
    rows = random.normal(size=(3010, columns))
    is_anomaly = np.arange(len(rows)) < share * len(rows)
    rows[is_anomaly, 0] += 8
    flags = HybridIsolationForest(random_state=0).fit(rows[10:]).add_anomalies(rows[:10]).is_outlier(rows)
    assert flags[is_anomaly].mean() > 0.95
    assert flags[~is_anomaly].mean() < 0.01


def test_a_real_cluster_beside_the_known_anomalies_is_kept(random):
    rows = random.normal(size=(3000, COLUMNS))
    rows[:300, 0] += 10
    known = random.normal(0, 0.7, (10, COLUMNS)) + np.array([10, 5, *[0] * (COLUMNS - 2)])
    forest = HybridIsolationForest(random_state=0).fit(rows).add_anomalies(known)
    assert forest.is_outlier(rows[:300]).mean() < 0.05


@pytest.mark.parametrize("novelty", [False, True])
@pytest.mark.parametrize(("columns", "labels"), [(30, 100), (300, 30)])
def test_a_small_tables_p_values_hold_after_labels(columns, labels, novelty):
    shares = []
    for random in map(np.random.default_rng, range(8)):
        forest = HybridIsolationForest(novelty=novelty, random_state=0).fit(random.normal(size=(150, columns)))
        forest.add_anomalies(random.normal(size=(labels, columns)) + 2 * np.eye(columns)[0])
        shares.append(np.mean(forest.p_values(random.normal(size=(2000, columns))) <= 0.01))
    assert np.mean(shares) <= 0.02
    assert max(shares) <= 0.06
