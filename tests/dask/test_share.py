import dask
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest.dask.share import threshold_across
from hiforest.model.threshold import threshold_for_share


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.lists(st.sampled_from([0, 1, 2, 7, 300, 5000]), min_size=1, max_size=5).filter(lambda sizes: sum(sizes) > 3),
    st.sampled_from([0, 0.001, 0.01, 0.2, 0.49]),
    st.sampled_from([-1, 0, 1, 12]),
    st.booleans(),
)
def test_it_is_the_threshold_of_all_scores_together(sizes, share, decimals, ordered):
    scores = np.random.default_rng(sum(sizes)).normal(size=sum(sizes)).round(decimals)
    parts = np.split(np.sort(scores) if ordered else scores, np.cumsum(sizes)[:-1])
    with dask.config.set(scheduler="sync"):
        assert threshold_across([*map(dask.delayed, parts)], share) == threshold_for_share(scores, share)
