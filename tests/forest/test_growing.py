import numpy as np
import oracle
import pytest
from forests import PLAN
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from hiforest.forest.growing import grow_forest
from hiforest.forest.space import weighted_metric
from hiforest.forest.trees import COLUMN, LEAF, THRESHOLD, average_path

POINTS = np.random.default_rng(0).standard_normal((128, 8), np.float32)


def grow(points=POINTS, threads=1, **plan):
    return grow_forest(points, weighted_metric(np.ones(points.shape[1])), PLAN._replace(**plan), threads)


def test_average_path():
    assert_allclose(average_path(np.arange(1, 300)), [oracle.average_path(rows) for rows in range(1, 300)])
    assert (average_path(1), average_path(2)) == (0, 1)


@pytest.mark.parametrize("key_bits", [8, 16, 32])
@pytest.mark.parametrize("least", [1, 5])
def test_leaves_hold_their_rows_depth_and_centroid(key_bits, least):
    forest = grow(key_bits=key_bits, centroid_rows=least, fewest_split=max(least, 2))
    for tree in range(forest.tree_count):
        leaf, above = forest.starts[tree], []
        for node, depth, members in oracle.descend(POINTS, forest, tree):
            above[depth:] = [members]
            assert len(members) > 0
            if not oracle.is_leaf(node):
                assert len(members) >= least
                continue
            assert forest.starts[tree] + node[LEAF] == leaf
            assert depth == PLAN.depth or (depth < PLAN.depth and len(members) < max(least, 2))
            assert forest.paths[leaf] == pytest.approx(depth + oracle.average_path(len(members)))
            enough = [rows for rows in above if len(rows) >= least][-1]
            assert_allclose(forest.centroids[leaf], POINTS[enough].mean(axis=0), atol=1e-5)
            leaf += 1
        assert leaf == forest.starts[tree + 1]


@pytest.mark.parametrize("key_bits", [8, 16, 32])
def test_columns_and_thresholds_are_uniform(key_bits):
    forest = grow(trees=2000, depth=1, key_bits=key_bits)
    roots = forest.nodes[2 * forest.starts[:-1]]
    columns, thresholds = roots[:, COLUMN], roots[:, THRESHOLD].view(np.float32)
    shares = (thresholds - POINTS.min(axis=0)[columns]) / np.ptp(POINTS, axis=0)[columns]
    assert stats.chisquare(np.bincount(columns)).pvalue > 0.001
    assert stats.kstest(shares, "uniform").pvalue > 0.001


@pytest.mark.parametrize("bootstrap", [False, True])
def test_rows_are_drawn_evenly(bootstrap):
    # Without a split, a tree's centroid counts the draws of each row.
    forest = grow(np.eye(16, dtype=np.float32), trees=2000, rows=8, fewest_split=9, bootstrap=bootstrap)
    draws = np.rint(forest.centroids * 8)
    assert (draws.max() > 1) == bootstrap
    assert stats.chisquare(draws.sum(axis=0)).pvalue > 0.001


def test_each_tree_keeps_to_its_own_columns():
    forest = grow(trees=50, columns=2)
    used = [
        frozenset(node[COLUMN] for node, *_ in oracle.descend(POINTS, forest, tree) if not oracle.is_leaf(node))
        for tree in range(50)
    ]
    assert {len(columns) for columns in used} == {2}
    assert len(set(used)) > 10


def test_identical_rows_are_one_leaf_and_exactly_its_centroid():
    forest = grow(np.tile(POINTS[0], (128, 1)))
    assert_array_equal(forest.centroids, np.tile(POINTS[0], (PLAN.trees, 1)))


@pytest.mark.parametrize(("far", "key_bits"), [(3, 8), (500, 16), (3e9, 32)])
def test_keys_widen_when_a_far_row_blurs_the_others(far, key_bits):
    assert grow(np.vstack([POINTS, np.full(8, far, np.float32)])).key_bits == key_bits


def test_the_seed_alone_decides_the_trees():
    forest = grow(trees=300)
    for mine, other in zip(forest[1:], grow(trees=300, threads=3)[1:], strict=True):
        assert_array_equal(mine, other)
    assert not np.array_equal(forest.starts, grow(trees=300, seed=1).starts)


@pytest.mark.parametrize("key_bits", [8, 16])
def test_no_threshold_lies_on_a_columns_centre(key_bits):
    forest = grow(trees=500, key_bits=key_bits)
    nodes = np.delete(forest.nodes, 2 * forest.starts[1:] - 1, axis=0)  # each tree's last row is unused
    assert np.abs(nodes[:, THRESHOLD].view(np.float32)).min() > 1e-5
