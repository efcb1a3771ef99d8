import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest.analysis.evaluation import evaluate


@settings(deadline=None, derandomize=True, max_examples=40)
@given(
    *[st.lists(st.sampled_from([0, 1, 2, 3, np.inf]), min_size=1, max_size=150)] * 2,
    st.sampled_from([0, 0.01, 0.3]),
)
def test_measures_match_their_definitions_with_ties(normal, anomalies, rate):
    kinds = [None] * len(normal) + ["a"] * len(anomalies)
    overall = evaluate(np.array(normal + anomalies, float), kinds, false_alarm_rate=rate).overall
    assert overall.roc_auc == pytest.approx(np.mean([(a > n) + (a == n) / 2 for a in anomalies for n in normal]))
    precisions = [
        np.sum(np.greater_equal(anomalies, a)) / np.sum(np.greater_equal(normal + anomalies, a)) for a in anomalies
    ]
    assert overall.average_precision == pytest.approx(np.mean(precisions))
    threshold = min(t for t in normal if np.mean(np.greater(normal, t)) <= rate)
    assert overall.recall == np.mean(np.greater(anomalies, threshold))
    assert overall.false_alarm_rate <= rate


def test_tied_rows_share_the_top_places_whatever_their_order():
    assert evaluate(np.zeros(1000), ["a"] * 100 + [None] * 900).overall.in_top == pytest.approx(10)


def test_kinds_and_groups_are_measured_at_one_threshold():
    scores = np.array([1, 2, 3, 4, 9, 9, 2.5])
    kinds = [None, None, None, None, "loud", "loud", "quiet"]
    groups = np.array(["dns", "dns", "web", "ssh", "web", "web", "dns"])
    result = evaluate(scores, kinds, groups, 0.25)
    assert [(m.name, m.anomalies, m.roc_auc, m.recall) for m in result.kinds] == [
        ("loud", 2, 1, 1),
        ("quiet", 1, 0.5, 0),
    ]
    assert [(m.name, m.roc_auc, m.recall, m.false_alarm_rate) for m in result.groups] == [
        ("dns", 1, 0, 0),
        ("web", 1, 1, 0),
        ("ssh", None, None, 1),
    ]


@pytest.mark.parametrize("kinds", [[None, None], ["a", "a"]])
def test_needs_both_classes(kinds):
    with pytest.raises(ValueError, match="both anomalies and normal rows"):
        evaluate(np.zeros(2), kinds)
