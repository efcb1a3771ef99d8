import numpy as np
import oracle
import pytest
from forests import PLAN, grown, table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hiforest.forest.growing import grow_forest
from hiforest.forest.measuring import PEAK, coordinates_of, leaves_of, measure
from hiforest.forest.space import no_scaling, weighted_metric
from hiforest.forest.totals import leaf_totals, mean_centroids
from hiforest.forest.trees import COLUMN, THRESHOLD, point_forest


def assert_agrees(features, scaling, forest):
    points = oracle.coordinates(features, scaling, forest.metric)
    assert_array_equal(coordinates_of(features, scaling, forest.metric), points)
    assert_array_equal(leaves_of(features, scaling, forest), oracle.leaves(points, forest))
    assert_allclose(measure(features, scaling, forest), oracle.sums(features, scaling, forest), rtol=1e-5)


@pytest.mark.parametrize("key_bits", [8, 16, 32])
def test_row_counts_around_the_vector_widths(key_bits):
    scaling, forest = grown(table(300, 11), key_bits=key_bits)
    assert forest.key_bits == key_bits
    for rows in {0, *(2**power + step for power in range(1, 11) for step in (-1, 0, 1))}:
        assert_agrees(table(rows, 11, seed=rows), scaling, forest)


@pytest.mark.parametrize("columns", [1, 2, 3, 4, 5, 7, 8, 9, 16, 31, 32, 33, 64, 100, 513])
@pytest.mark.parametrize("centroid_rows", [0, 1])
def test_widths(columns, centroid_rows):
    scaling, forest = grown(table(300, columns), bent=columns % 2, centroid_rows=centroid_rows)
    for rows in 3, 300:
        assert_agrees(table(rows, columns, seed=1), scaling, forest)


@pytest.mark.parametrize("columns", [65, 512])
def test_projection(columns):
    scaling, forest = grown(table(300, columns), projected=True, bent=True)
    for rows in 1, 5, 300:
        assert_agrees(table(rows, columns, seed=1), scaling, forest)


@pytest.mark.parametrize("used", [slice(0), slice(3), slice(20, 23)])
def test_a_projection_with_few_directions(used):
    scaling, forest = grown(table(300, 70), projected=True)
    projection = np.zeros_like(forest.metric.projection)
    projection[40:, used] = forest.metric.projection[40:, used]
    assert_agrees(table(99, 70), scaling, forest._replace(metric=forest.metric._replace(projection=projection)))


def test_rows_far_out_along_a_projection_keep_an_exact_residual():
    scaling, forest = grown(table(300, 200), projected=True)
    along = np.random.default_rng(0).standard_normal((100, 32)) @ forest.metric.projection.T / forest.metric.weights
    features = table(100, 200) + along * np.geomspace(1, 1e4, 100)[:, None] / scaling.gain
    assert_agrees(features, scaling, forest)


@pytest.mark.parametrize("key_bits", [8, 16, 32])
@pytest.mark.parametrize("rows", [1, 10_000])
def test_a_row_at_a_threshold_goes_right_and_one_just_below_goes_left(key_bits, rows):
    training = np.random.default_rng(0).standard_normal((128, 8), np.float32)
    forest = grow_forest(training, weighted_metric(np.ones(8)), PLAN._replace(key_bits=key_bits), 1)
    ties = []
    for tree in range(forest.tree_count):
        for node, _, reaching in oracle.descend(training, forest, tree):
            threshold = node[THRESHOLD].view(np.float32)
            for value in () if oracle.is_leaf(node) else (threshold, np.nextafter(threshold, np.float32(-np.inf))):
                ties.append(np.where(np.arange(8) == node[COLUMN], value, training[reaching[0]]))
    ties = np.array(ties)
    reached = np.hstack([leaves_of(ties[i : i + rows], no_scaling(8), forest) for i in range(0, len(ties), rows)])
    assert_array_equal(reached, oracle.leaves(ties, forest))
    assert (reached[:, ::2] != reached[:, 1::2]).any(axis=0).all()


@pytest.mark.parametrize("key_bits", [8, 16, 32])
def test_cells_far_outside_the_training_range(key_bits):
    scaling, forest = grown(table(300, 6), key_bits=key_bits)
    extremes = np.array([300, 7e4, 3e9, 1e14, 1e39, 1e308, np.inf])
    features = table(6 * 14, 6)
    features[np.arange(len(features)), np.arange(len(features)) % 6] = np.repeat([extremes, -extremes], 6)
    assert_agrees(features, scaling, forest)


@pytest.mark.parametrize("projected", [False, True])
@pytest.mark.parametrize("centroid_rows", [0, 1])
def test_a_missing_cell_shows_in_the_peak_and_harms_no_other_row(projected, centroid_rows):
    scaling, forest = grown(table(300, 70), projected=projected, centroid_rows=centroid_rows)
    features = table(140, 70)
    whole = measure(features, scaling, forest)
    features[np.arange(0, 140, 2), np.arange(70)] = np.nan
    sums = measure(features, scaling, forest)
    assert np.isnan(sums[PEAK, ::2]).all()
    assert_array_equal(sums[:, 1::2], whole[:, 1::2])


LAYOUTS = {
    "columns first": np.asfortranarray,
    "every other row": lambda rows: np.repeat(rows, 2, axis=0)[::2],
    "every other column": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "some columns": lambda rows: np.hstack([rows, rows * np.nan])[:, : rows.shape[1]],
    "reversed": lambda rows: rows[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned and read-only": lambda rows: np.frombuffer(b"x" + rows.tobytes(), rows.dtype, offset=1).reshape(
        rows.shape
    ),
    "other byte order": lambda rows: rows.astype(rows.dtype.newbyteorder()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [3, 19])
def test_memory_order_and_strides_change_nothing(layout, dtype, columns):
    scaling, forest = grown(table(300, columns))
    features = table(277, columns).astype(dtype)
    expected = measure(features.astype(np.float64), scaling, forest)
    assert_array_equal(measure(LAYOUTS[layout](features), scaling, forest), expected)


@pytest.mark.parametrize(("columns", "projected"), [(2, False), (8, False), (27, False), (90, True)])
def test_sums_are_bit_identical_for_any_batch_and_position(columns, projected):
    scaling, forest = grown(table(300, columns), projected=projected, trees=37)
    features = table(700, columns, seed=1)
    features[::9] *= 100
    whole = measure(features, scaling, forest)
    for start, rows in (0, 1), (5, 1), (1, 2), (3, 7), (9, 17), (1, 65), (77, 257), (130, 570):
        assert_array_equal(measure(features[start : start + rows], scaling, forest), whole[:, start : start + rows])


@pytest.mark.parametrize(("trees", "rows", "depth"), [(1024, 512, 9), (3, 3000, 12), (3, 3000, 3000), (5, 257, 257)])
def test_large_forests(trees, rows, depth):
    scaling, forest = grown(table(3000, 5), trees=trees, rows=rows, depth=depth)
    features = table(520, 5, seed=1)
    expected = oracle.sums(features, scaling, forest)
    assert_allclose(measure(features, scaling, forest), expected, rtol=1e-5)
    assert_allclose(measure(features[:5], scaling, forest), expected[:, :5], rtol=1e-5)


@pytest.mark.parametrize("rows", [2, 16, 17, 127, 128, 129, 255, 256, 257])
@pytest.mark.parametrize("key_bits", [8, 32])
def test_every_leaf_of_a_full_tree_is_reached(rows, key_bits):
    training = np.column_stack(np.divmod(np.arange(rows), 16)).astype(float)
    scaling, forest = grown(training, rows=rows, depth=rows, key_bits=key_bits)
    assert len(np.unique(leaves_of(training, scaling, forest))) == forest.tree_count * rows
    assert_agrees(np.tile(training, (512 // rows + 1, 1)), scaling, forest)


@pytest.mark.parametrize("points", [1, 3, 100])
@pytest.mark.parametrize("weighted", [False, True])
def test_distances_to_points(points, weighted):
    scaling, forest = grown(table(300, 13))
    features = table(300, 13, seed=1)
    centres = oracle.coordinates(features[:points], scaling, forest.metric)
    factors = np.resize([2, -0.25, 1.5], points) if weighted else None
    assert_agrees(features[points:], scaling, point_forest(forest.metric, centres, factors))


def test_totals_by_leaf_and_by_row():
    scaling, forest = grown(table(300, 13))
    points = oracle.coordinates(table(50, 13, seed=1), scaling, forest.metric)
    reached = oracle.leaves(points, forest).astype(np.int32)
    member = (reached[..., None] == np.arange(len(forest.paths))).sum(axis=0)
    totals, counts = leaf_totals(reached, points, len(forest.paths))
    assert_allclose(totals, member.T @ points, atol=1e-5)
    assert_array_equal(counts.ravel(), member.sum(axis=0))
    assert_allclose(mean_centroids(reached, forest.centroids), forest.centroids[reached].mean(axis=0), atol=1e-5)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    rows=st.integers(2, 400),
    columns=st.integers(1, 40),
    levels=st.sampled_from([0.3, 2, 1e6]),
    depth=st.integers(1, 20),
    key_bits=st.sampled_from([8, 16, 32]),
    centroid_rows=st.integers(0, 8),
    bootstrap=st.booleans(),
    scored=st.integers(1, 300),
)
def test_any_forest_agrees_with_the_oracle(rows, columns, levels, scored, **plan):
    training, features = (np.round(table(count, columns, seed=count) * levels) for count in (rows, scored))
    scaling, forest = grown(training, rows=rows, trees=3, bent=rows % 2, **plan)
    assert_agrees(features, scaling, forest)
