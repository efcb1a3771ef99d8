"""Counts over a sliding window of recent flows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LARGEST_WINDOW = 100_000


class PairWindow:
    """Remembers the latest address pairs, so that counts do not depend on where a batch ends."""

    def __init__(self, length: int) -> None:
        if not 2 <= length <= LARGEST_WINDOW:
            raise ValueError(f"the window must hold 2 to {LARGEST_WINDOW:,} flows, not {length}")
        self._length = length
        self._recent = pa.array([], pa.string())

    def count(self, sources: pa.Array, destinations: pa.Array) -> dict[str, pa.Array]:
        """For each flow: the distinct pairs in the window that it ends, and the flows of its own pair."""
        length, remembered = self._length, len(self._recent)
        pairs = pa.concat_arrays([self._recent, pc.binary_join_element_wise(sources, destinations, " ")])
        self._recent = pairs[-(length - 1) :]
        total = len(pairs)

        # On this line, one pair's flows lie in order and different pairs lie over a window apart.
        codes = pc.dictionary_encode(pairs).indices.to_numpy().astype(np.int64)
        places = np.sort(codes * (total + length) + np.arange(total))
        flows = places % (total + length)
        same_pair = np.empty(total, np.int64)
        same_pair[flows] = np.arange(1, total + 1) - np.searchsorted(places, places - length, side="right")

        # A flow is a repeat from its arrival until its pair's previous flow leaves the window.
        repeats = np.diff(places) < length
        arrivals = np.bincount(flows[1:][repeats], minlength=total)
        departures = np.bincount(flows[:-1][repeats] + length, minlength=total)[:total]
        distinct = length - np.cumsum(arrivals - departures)

        # Counts from a window that is still filling would make a log's first flows look odd.
        filling = np.arange(remembered, total) < length - 1
        return {
            "address_pairs": pa.array(distinct[remembered:], mask=filling),
            "same_pair_flows": pa.array(same_pair[remembered:], mask=filling),
        }
