import numpy as np
import pytest
from forests import grown, table
from numpy.testing import assert_array_equal

from hiforest.forest.measuring import coordinates_of
from hiforest.model.cpu import complete_in_place
from hiforest.model.missing import completed


@pytest.mark.parametrize(("columns", "projected"), [(1, False), (13, False), (70, True)])
@pytest.mark.parametrize("donor_count", [1, 11, 128])
def test_gaps_are_filled_with_the_same_bits_as_on_other_back_ends(columns, projected, donor_count):
    scaling, forest = grown(table(300, columns), projected=projected)
    donors, features = coordinates_of(table(donor_count, columns), scaling), table(1200, columns, seed=1)
    features[::7] *= np.geomspace(1, 1e20, 172)[:, None]
    features[np.random.default_rng(0).random(features.shape) < np.linspace(0, 1, 1200)[:, None]] = np.nan
    scaled = coordinates_of(features, scaling)
    expected = completed(scaled, donors, forest.metric)
    assert_array_equal(complete_in_place(scaled, donors, forest.metric), expected)
