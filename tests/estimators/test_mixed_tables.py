"""The default forest's verdicts on categories, flags, dates and missing cells."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from frames import trips, with_cells

from hiforest import HybridIsolationForest


@pytest.fixture(params=range(3))
def forest(request):
    return HybridIsolationForest(random_state=request.param)


def gaussian(rows=1000, columns=2, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def test_a_mixed_table_without_outliers_keeps_its_rows(forest):
    assert forest.fit(trips()).is_outlier(trips(seed=1)).mean() <= 0.01


@pytest.mark.parametrize("counts", [[1000], [500, 500], [990, 10], [600, 300, 100], [700, 299, 1], [25] * 40])
def test_an_unseen_category_is_at_least_as_odd_as_the_rarest(forest, counts):
    names = [f"c{index:02}" for index in range(len(counts))]
    forest.fit(gaussian().assign(category=np.repeat(names, counts)))
    fresh = gaussian(300, seed=1)
    unseen, rarest = (forest.anomaly_score(fresh.assign(category=name)) for name in ("new", names[-1]))
    assert unseen.mean() >= rarest.mean()


@pytest.mark.parametrize("rare_rows", [1, 10])
def test_a_rare_category_alone_is_no_outlier(forest, rare_rows):
    forest.fit(gaussian().assign(category=np.repeat(["a", "b", "rare"], [600, 400 - rare_rows, rare_rows])))
    assert forest.is_outlier(gaussian(300, seed=1).assign(category="rare")).mean() <= 0.05


@pytest.mark.parametrize("spell", [np.asarray, lambda flags: np.where(flags, "yes", "no")], ids=["bool", "text"])
def test_rare_flags_do_not_drown_real_outliers(forest, spell):
    flags = np.random.default_rng(1).random((20, 1000)) < 0.01
    table = gaussian().assign(**{f"flag{index}": spell(flag) for index, flag in enumerate(flags)})
    table.loc[:9, "x0"] = 8.0
    flagged = forest.fit(table).is_outlier(table)
    assert flagged[:10].all() and flagged[10:].mean() <= 0.01


def test_a_many_valued_category_hides_nothing_and_flags_nothing(forest):
    def table(seed):
        return gaussian(seed=seed).assign(shop=np.random.default_rng(seed).zipf(1.3, 1000).astype(str))

    forest.fit(table(0))
    assert forest.is_outlier(table(1)).mean() <= 0.01
    assert forest.is_outlier(table(1).assign(x0=9.0)).all()


def test_trips_that_last_a_day_or_end_before_they_start_are_outliers(forest):
    table = trips()
    lengths = [timedelta(days=1)] * 10 + [timedelta(hours=-1)] * 10
    ends = [start + length for start, length in zip(table["start"][:20].to_pylist(), lengths, strict=True)]
    table = with_cells(table, "end", range(20), ends)
    flagged = forest.fit(table).is_outlier(table)
    assert flagged[:20].all() and flagged[20:].mean() <= 0.01
    assert set(forest.feature_names_in_[forest.explain(table[:20]).argmax(axis=1)]) <= {"start", "end"}
    assert all("start" in reason and "end" in reason for reason in forest.reasons(table[:20]))


@pytest.mark.parametrize("name", trips(1).column_names)
def test_a_missing_cell_alone_is_no_outlier_and_hides_none(forest, name):
    forest.fit(trips().drop_null())
    fresh = with_cells(trips(300, seed=1).drop_null()[:200], name, range(200), [None] * 200)
    assert forest.is_outlier(fresh).mean() <= 0.02
    other = "riders" if name == "fare" else "fare"
    assert forest.is_outlier(with_cells(fresh, other, range(200), [500] * 200)).all()


def test_empty_columns_hide_nothing_and_flag_nothing(forest):
    table = gaussian()
    table.loc[:4, "x0"] = 12.0
    without, flagged = (forest.fit_predict(rows) == -1 for rows in (table, table.assign(a=None, b=np.nan)))
    assert flagged[:5].all() and np.mean(flagged != without) <= 0.005


def test_an_integer_offset_changes_no_score(forest):
    steps = np.random.default_rng(0).integers(50, size=(1000, 2))
    expected = forest.fit(steps).anomaly_score(steps)
    np.testing.assert_allclose(forest.fit(steps + 2**62).anomaly_score(steps + 2**62), expected, atol=1e-3)
