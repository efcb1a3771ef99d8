import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest.flows.window import PairWindow

hosts = st.sampled_from(["a", "b", "ab", ""])


@settings(deadline=None, derandomize=True)
@given(st.lists(st.lists(st.tuples(hosts, hosts), min_size=1, max_size=15), min_size=1), st.integers(2, 9))
def test_counts_match_a_plain_count_wherever_batches_end(batches, length):
    window = PairWindow(length)
    counted = []
    for batch in batches:
        counted += pa.table(window.count(*map(pa.array, zip(*batch, strict=True)))).to_pylist()

    pairs = [pair for batch in batches for pair in batch]
    for end, counts in enumerate(counted, start=1):
        recent = pairs[max(0, end - length) : end]
        expected = (len(set(recent)), recent.count(recent[-1])) if end >= length else (None, None)
        assert (counts["address_pairs"], counts["same_pair_flows"]) == expected


@pytest.mark.parametrize("length", [1, 100_001])
def test_refuses_a_useless_length(length):
    with pytest.raises(ValueError, match="window must hold"):
        PairWindow(length)
