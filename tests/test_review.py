from itertools import islice

import numpy as np
import pandas as pd
import pytest

from hiforest import HybridIsolationForest, IsolationForest, Review
from hiforest.model.search import MOST_CANDIDATES

BACKUPS, ATTACKS = range(1000, 1030), range(1030, 1060)


@pytest.fixture(scope="module")
def table():
    """Harmless backups stand out more than the attacks do."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(1060, 3))
    rows[BACKUPS] += [20, 0, 0]
    rows[ATTACKS] += [0, 8, 0]
    return pd.DataFrame(rows, columns=["sent", "logins", "seconds"])


@pytest.fixture(scope="module")
def forest(table):
    return HybridIsolationForest(novelty=True, random_state=0).fit(table[:1000])


def answer_truly(review, count):
    for question in islice(review, count):
        review.answer(question.row, *(("anomaly", "guessing") if question.row in ATTACKS else ("normal",)))


def test_asks_first_about_the_most_suspicious_row_and_says_why(forest, table):
    question = next(iter(Review(forest, table)))
    assert question.row == forest.anomaly_score(table).argmax()
    assert question.reason.startswith("sent")


def test_a_few_normal_answers_clear_the_way_to_the_attacks(forest, table):
    review = Review(forest, table)
    answer_truly(review, 30)
    assert len(review.rows("anomaly")) >= 20
    assert next(iter(review)).nearest_kind == "guessing"


def test_a_wide_harmless_crowd_is_left_after_a_few_answers():
    random = np.random.default_rng(0)
    usual, crowd, attacks = (random.normal(size=(count, 6)) for count in (2000, 500, 40))
    rows = np.vstack([usual, crowd * 3 + 20, attacks * 0.5 - 3])
    review = Review(HybridIsolationForest(novelty=True, random_state=0).fit(usual), rows)
    for question in islice(review, 30):
        review.answer(question.row, "anomaly" if question.row >= 2500 else "normal")
    assert len(review.rows("anomaly")) >= 20


def test_enough_turns_to_another_kind_and_the_model_keeps_the_first(forest, table):
    review = Review(forest, table)
    for question in islice(review, 5):
        review.answer(question.row, "anomaly", "backup")
    assert set(review.answers) < set(BACKUPS)
    for question in islice(review, 15):
        verdict = "enough" if question.row in BACKUPS else "skip" if question.row in ATTACKS else "normal"
        review.answer(question.row, verdict)
    assert len(review.rows("enough")) <= 4
    assert review.rows("skip")
    assert set(review.forest.nearest_kind(table.iloc[BACKUPS])) == {"backup"}


def test_gross_outliers_are_all_found_though_no_two_are_alike():
    rows = np.random.default_rng(0).normal(size=(2000, 10))
    rows[range(20), np.arange(20) // 2] = [100, -100] * 10
    review = Review(HybridIsolationForest(random_state=0).fit(rows), rows)
    for question in islice(review, 20):
        review.answer(question.row, "anomaly" if question.row < 20 else "normal")
    assert len(review.rows("anomaly")) == 20


def test_a_long_table_is_searched_by_its_top_rows_and_takes_answers_on_any(forest, table):
    usual = np.random.default_rng(1).normal(size=(3 * MOST_CANDIDATES, 3))
    review = Review(forest, np.vstack([table, usual]))
    for row in range(2000, 2010):
        review.answer(row, "normal")
    answer_truly(review, 30)
    assert len(review.rows("anomaly")) >= 20


def test_an_anomaly_puts_the_rows_like_it_first_in_a_copy_of_the_forest(forest, table):
    before = forest.anomaly_score(table)
    review = Review(forest, table)
    review.answer(ATTACKS[0], "anomaly")
    after = review.forest.anomaly_score(table)
    assert np.median(before[ATTACKS]) < np.median(before[BACKUPS])
    assert np.median(after[ATTACKS]) >= np.median(before[ATTACKS]) > np.median(after[BACKUPS])
    np.testing.assert_array_equal(forest.anomaly_score(table), before)


def test_skip_and_undo_teach_nothing(forest, table):
    review = Review(forest, table)
    first = next(iter(review)).row
    review.answer(first, "skip")
    second = next(iter(review)).row
    review.answer(second, "normal")
    review.undo()
    assert next(iter(review)).row == second != first
    np.testing.assert_array_equal(review.forest.anomaly_score(table), forest.anomaly_score(table))


def test_a_resumed_review_goes_on_as_an_unbroken_one(forest, table, tmp_path):
    unbroken = Review(forest, table)
    answer_truly(unbroken, 12)
    for _ in range(3):
        resumed = Review(forest, table, tmp_path / "labels")
        answer_truly(resumed, 5)
        resumed.undo()
    assert resumed.answers == unbroken.answers
    assert next(iter(resumed)) == next(iter(unbroken))


def test_answers_follow_a_table_that_grew_but_not_one_that_was_reordered(forest, table, tmp_path):
    answer_truly(Review(forest, table, tmp_path / "labels"), 2)
    assert len(Review(forest, pd.concat([table, table]), tmp_path / "labels").answers) == 2
    for other in (table[::-1], table[:10]):
        with pytest.raises(ValueError, match="another table"):
            Review(forest, other, tmp_path / "labels")


def test_ends_when_every_row_has_an_answer(forest, table):
    review = Review(forest, table[:4].to_numpy())
    answer_truly(review, 100)
    assert sorted(review.answers) == [0, 1, 2, 3]


def test_a_forest_that_cannot_learn_is_refused_before_the_first_question(table, tmp_path):
    with pytest.raises(ValueError, match="cannot learn"):
        Review(IsolationForest().fit(table), table, tmp_path / "labels")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("answer", [(0, "maybe"), (0, "normal", "kind"), (-1, "normal"), (1060, "skip")])
def test_a_bad_answer_is_not_saved(forest, table, tmp_path, answer):
    with pytest.raises(ValueError, match=r"An answer|A kind|outside"):
        Review(forest, table, tmp_path / "labels").answer(*answer)
    assert not Review(forest, table, tmp_path / "labels").answers
