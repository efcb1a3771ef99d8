import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from hiforest.model.categories import MOST_MARKS, learn_categories

tallies = st.lists(st.integers(1, 60), min_size=1, max_size=30)


def column_of(counts):
    return pa.array([f"level {index}" for index, count in enumerate(counts) for _ in range(count)])


@given(tallies)
def test_an_unseen_category_is_the_rarest_one_moved_no_closer(counts):
    categories = learn_categories(column_of(counts))
    categories.check()
    seen = categories.encode(column_of([1] * len(counts))).T
    unseen = categories.encode(pa.array(["new"]))[:, 0]
    assert unseen[0] >= seen[:, 0].max()
    assert any(np.array_equal(row[1:], unseen[1:]) for row in seen[np.array(counts) == min(counts)])


@given(tallies, st.randoms())
def test_the_order_of_rows_does_not_matter(counts, random):
    cells = column_of(counts).to_pylist()
    random.shuffle(cells)
    first, second = learn_categories(column_of(counts)), learn_categories(pa.array(cells))
    assert first.levels == second.levels
    np.testing.assert_array_equal(first.features, second.features)


def test_equally_common_categories_stay_apart():
    for count in range(2, MOST_MARKS + 2):
        encoded = learn_categories(column_of([50] * count)).encode(column_of([1] * count))
        assert len(np.unique(encoded.T, axis=0)) == count


def test_many_categories_make_few_features():
    assert learn_categories(column_of([2000] * 10 + [3] * 5000)).features.shape[1] == MOST_MARKS + 1


def test_fresh_ids_look_like_the_training_ones():
    categories = learn_categories(column_of([1] * 500))
    assert categories.levels == ()
    np.testing.assert_array_equal(categories.encode(pa.array(["level 3", "new", None])), [[1, 1, np.nan]])


def test_thousands_of_values_are_encoded_as_a_few_at_a_time_are():
    rng = np.random.default_rng(0)
    categories = learn_categories(pa.array(rng.zipf(1.3, 20_000).astype(str)))
    cells = pa.array(rng.integers(3000, size=2000).astype(str), mask=rng.random(2000) < 0.1)
    expected = np.hstack([categories.encode(cells[start : start + 100]) for start in range(0, 2000, 100)])
    for column in cells, cells.cast(pa.large_string()), cells.dictionary_encode():
        np.testing.assert_array_equal(categories.encode(column), expected)
