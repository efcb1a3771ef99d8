from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest import HybridIsolationForest
from hiforest.model.reasons import reasons
from hiforest.report.tally import LABELLED, Tally


def tallied(forest, table, cuts=(), left_out=None):
    tally, scores = Tally(forest.model_, for_report=True), forest.anomaly_score(table)
    for start, end in pairwise([0, *sorted(cuts), len(table)]):
        others = None if left_out is None else left_out.iloc[start:end]
        tally.add(table.iloc[start:end], scores[start:end], others)
    return tally


def test_counts_and_sums_are_those_of_the_table(forest, orders):
    tally, flagged = tallied(forest, orders), forest.is_outlier(orders)
    assert (tally.rows, tally.flagged) == (1200, flagged.sum())
    assert sum(cause.rows for cause in tally.causes()) == tally.flagged
    shops = orders.assign(flagged=flagged).fillna({"shop": ""}).groupby("shop").flagged
    found = {group.value or "": group[2:4] for group in tally.groups() if group.column == "shop"}
    assert found == {shop: (len(rows), rows.sum()) for shop, rows in shops}
    assert {group.value for group in tally.groups() if group.column == "paid"} == {"yes", "no"}
    assert [total.column for total in tally.evidence.sums.totals()] == ["price", "change"]
    for name, *figures in tally.evidence.sums.totals():
        cells = orders[name]
        share = cells[flagged].abs().sum() / cells.abs().sum()
        assert figures == pytest.approx([cells.sum(), cells[~flagged].sum(), cells[flagged].sum(), share])


def test_add_gives_the_reasons_of_the_flagged_rows(forest, orders):
    found = Tally(forest.model_).add(orders, forest.anomaly_score(orders), worded=True)
    assert found == reasons(forest.model_, orders[forest.is_outlier(orders)])


def assert_alike(tally, other):
    def exact(tally):
        rankings = tally.evidence.oddest, tally.evidence.just_above, tally.evidence.just_below
        return tally.rows, tally.flagged, tally.causes(), tally.groups(), [ranking.rows for ranking in rankings]

    assert exact(tally) == exact(other)
    first, second = tally.evidence, other.evidence
    assert np.array_equal(first.histogram.counts, second.histogram.counts)
    assert np.array_equal(first.flagged.points, second.flagged.points, equal_nan=True)
    assert np.allclose(*([total[1:] for total in evidence.sums.totals()] for evidence in (first, second)))


@settings(max_examples=8, deadline=None)
@given(st.lists(st.integers(0, 1200), max_size=4))
def test_batches_change_nothing(forest, orders, cuts):
    assert_alike(tallied(forest, orders, cuts), tallied(forest, orders))


@pytest.mark.parametrize("cut", [0, 5, 100])
def test_merged_tallies_equal_one(forest, orders, cut):
    others = pd.DataFrame({"id": np.arange(1200).astype(str), "batch": ["first"] * 15 + ["later"] * 1185})
    first, later = (tallied(forest, orders[part], (), others[part]) for part in (slice(cut), slice(cut, None)))
    later.model = later.evidence.model = None
    first.merge(later)
    assert_alike(first, tallied(forest, orders, (), others))


def test_the_closest_calls_lie_on_both_sides_of_the_threshold(forest, orders):
    evidence, ranked = tallied(forest, orders).evidence, np.argsort(-forest.anomaly_score(orders)) + 1
    shown = evidence.just_above.rows[::-1] + evidence.just_below.rows
    assert [row.row for row in shown] == ranked[19:29].tolist()


def test_a_row_removed_for_its_label_alone_says_so(forest, orders):
    scores, tally = forest.anomaly_score(orders), Tally(forest.model_, for_report=True, label="fraud")
    scores[scores.argmin()] = np.nextafter(forest.threshold_, np.inf)
    assert tally.add(orders, scores, worded=True).count(LABELLED) == 1
    assert {cause.name: cause.rows for cause in tally.causes()}[LABELLED] == 1
    assert tally.evidence.just_above.rows == tallied(forest, orders).evidence.just_above.rows


def test_losing_most_of_a_group_is_a_warning(forest, orders):
    (warning,) = tallied(forest, orders).warnings()
    assert warning.startswith("12 of the 12 rows where shop is 'kiosk' are outliers (100%)")


def test_a_left_out_class_is_a_group_and_an_id_is_not(forest, orders):
    others = pd.DataFrame({"id": np.arange(1200).astype(str), "batch": ["first"] * 15 + ["later"] * 1185})
    tally = tallied(forest, orders, [600], others)
    assert {group.column for group in tally.groups()} == {"shop", "paid", "batch"}
    assert any("batch is 'first'" in warning for warning in tally.warnings())
    top = tally.evidence.oddest.rows[0]
    assert (top.row, top.left_out) == (12, {"id": "11", "batch": "first"})


def test_endless_new_categories_take_bounded_room(forest, orders, monkeypatch):
    monkeypatch.setattr("hiforest.report.tally._MOST_VALUES", 1000)
    stream = pd.concat([orders] * 3, ignore_index=True)
    stream["shop"] = stream.index.astype(str)
    tally = tallied(forest, stream, [1200, 2400])
    assert sum(group.column == "shop" for group in tally.groups()) == 1000


def test_a_lost_group_is_noticed_after_thousands_of_others(forest, orders):
    stream = pd.concat([orders[12:]] * 4 + [orders[:12]], ignore_index=True)
    stream.loc[stream.shop != "kiosk", "shop"] = (stream.index[:-12] % 2000).astype(str)
    assert any("shop is 'kiosk'" in warning for warning in tallied(forest, stream).warnings())


def test_a_huge_outlier_leaves_the_kept_total_exact():
    X = np.random.default_rng(0).integers(1, 9, (400, 1)).astype(float)
    X[:2, 0] = 1e300, np.inf
    forest = HybridIsolationForest(random_state=0).fit(X)
    tally = Tally(forest.model_, for_report=True)
    tally.add(X, forest.anomaly_score(X))
    assert tally.evidence.sums.totals()[0].kept == X[~forest.is_outlier(X)].sum()
    assert X[0, 0] == 1e300
