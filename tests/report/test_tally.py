from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest import HybridIsolationForest
from hiforest.model.reasons import reasons
from hiforest.report.tally import MOST_VALUES, Tally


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
    assert [total.column for total in tally.totals()] == ["price", "change"]
    for name, *figures in tally.totals():
        cells = orders[name]
        share = cells[flagged].abs().sum() / cells.abs().sum()
        assert figures == pytest.approx([cells.sum(), cells[~flagged].sum(), cells[flagged].sum(), share])


def test_add_gives_the_reasons_of_the_flagged_rows(forest, orders):
    found = Tally(forest.model_).add(orders, forest.anomaly_score(orders), worded=True)
    assert found == reasons(forest.model_, orders[forest.is_outlier(orders)])


@settings(max_examples=8, deadline=None)
@given(st.lists(st.integers(0, 1200), max_size=4))
def test_batches_change_nothing(forest, orders, cuts):
    whole, parts = tallied(forest, orders), tallied(forest, orders, cuts)
    assert (parts.causes(), parts.groups()) == (whole.causes(), whole.groups())
    assert parts.evidence.top == whole.evidence.top
    assert np.array_equal(parts.evidence.histogram.counts, whole.evidence.histogram.counts)
    assert np.allclose([total[1:] for total in parts.totals()], [total[1:] for total in whole.totals()])


def test_losing_most_of_a_group_is_a_warning(forest, orders):
    (warning,) = tallied(forest, orders).warnings()
    assert warning.startswith("12 of the 12 rows where shop is 'kiosk' are outliers (100%)")


def test_a_left_out_class_is_a_group_and_an_id_is_not(forest, orders):
    others = pd.DataFrame({"id": np.arange(1200).astype(str), "batch": ["first"] * 15 + ["later"] * 1185})
    tally = tallied(forest, orders, [600], others)
    assert {group.column for group in tally.groups()} == {"shop", "paid", "batch"}
    assert any("batch is 'first'" in warning for warning in tally.warnings())
    top = tally.evidence.top[0]
    assert (top.row, top.left_out) == (12, {"id": "11", "batch": "first"})


def test_endless_new_categories_take_bounded_room(forest, orders):
    stream = pd.concat([orders] * 3, ignore_index=True)
    stream["shop"] = stream.index.astype(str)
    tally = tallied(forest, stream, [1200, 2400])
    assert sum(group.column == "shop" for group in tally.groups()) == MOST_VALUES


def test_a_huge_outlier_leaves_the_kept_total_exact():
    X = np.random.default_rng(0).integers(1, 9, (400, 1)).astype(float)
    X[:2, 0] = 1e300, np.inf
    forest = HybridIsolationForest(random_state=0).fit(X)
    tally = Tally(forest.model_)
    tally.add(X, forest.anomaly_score(X))
    assert tally.totals()[0].kept == X[~forest.is_outlier(X)].sum()
    assert X[0, 0] == 1e300
