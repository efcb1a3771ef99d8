"""The threshold that flags a share of all rows, found without gathering their scores."""

from collections.abc import Sequence
from typing import Any

import dask
import numpy as np

from hiforest.model.threshold import threshold_for_share

_MARKS = 256


def threshold_across(scores: Sequence[Any], share: float) -> float:
    """`threshold_for_share` of some delayed arrays together.

    They stay sorted on the workers, while each round narrows the bracket around the cut some hundred times.
    """
    parts = dask.persist(*map(dask.delayed(np.sort), scores))

    def each(function: Any, *arguments: Any) -> Any:
        return dask.compute(*(dask.delayed(function)(part, *arguments) for part in parts))

    rows = sum(each(len))
    wanted = round(share * rows)
    low, high, too_many, too_few = -np.inf, np.inf, np.inf, wanted
    while len(marks := _marks(np.unique(np.concatenate(each(_marks, low, high))), low, high)):
        excess = rows - np.sum(each(np.searchsorted, marks, "right"), axis=0) - wanted
        cut = np.count_nonzero(excess > 0)
        if cut:
            low, too_many = marks[cut - 1], excess[cut - 1]
        if cut < len(marks):
            high, too_few = marks[cut], -excess[cut]
    last_kept = low if too_many < too_few else high
    # Where the line goes between the last kept score and the next is the model's to say.
    following = np.sort(np.concatenate(each(_marks, last_kept, np.inf, 1)))[:1]
    return threshold_for_share(np.append(last_kept, following), len(following) / 2)


def _marks(ascending: np.ndarray, low: float, high: float, most: int = _MARKS) -> np.ndarray:
    """Evenly spaced values among those strictly between the bounds, from the first."""
    inside = ascending[np.searchsorted(ascending, low, "right") : np.searchsorted(ascending, high)]
    return inside[:: len(inside) // most + 1].copy()
