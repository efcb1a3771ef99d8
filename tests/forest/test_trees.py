import numpy as np
import pytest
from forests import grown, table

from hiforest.forest.arrays import aligned
from hiforest.forest.measuring import leaves_of, measure


@pytest.mark.parametrize("field", ["starts", "nodes", "splits", "tests"])
def test_an_altered_forest_is_refused_or_stays_within_its_trees(field):
    scaling, forest = grown(table(40, 5), trees=11)
    random, verdicts = np.random.default_rng(0), set()
    for _ in range(300):
        altered = getattr(forest, field).copy()
        altered.flat[random.integers(altered.size)] = random.choice([-1, 2**31 - 1, *random.integers(60, size=6)])
        changed = forest._replace(**{field: altered})
        try:
            changed.check()
        except ValueError:
            verdicts.add("refused")
            continue
        for rows in 2, 200:
            reached = leaves_of(table(rows, 5), scaling, changed)
            assert ((reached >= changed.starts[:-1, None]) & (reached < changed.starts[1:, None])).all()
    assert "refused" in verdicts


def test_aligning_keeps_the_sums():
    scaling, forest = grown(table(100, 5))
    moved = aligned(forest._replace(centroids=np.append(np.float32(0), forest.centroids)[1:].reshape(-1, 8)))
    assert moved.centroids.ctypes.data % 64 == moved.metric.weights.ctypes.data % 64 == 0
    np.testing.assert_array_equal(measure(table(50, 5), scaling, moved), measure(table(50, 5), scaling, forest))
