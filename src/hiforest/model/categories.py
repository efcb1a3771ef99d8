"""Turn a column of categories into a few features between 0 and 1.

The first feature is the category's rarity, and the others mark the most common categories. The rarest has
no mark, so an unseen category takes the same way through every tree, and lies at least as far out.
"""

from typing import Any, NamedTuple

import numpy as np

from hiforest.model.cells import codes, codes_among, counted

MOST_MARKS = 7
LEAST_MARKED_SHARE = 0.02
_SECOND_OF_TWO = 0.75


class Categories(NamedTuple):
    levels: tuple[str, ...]  # most common first
    features: np.ndarray  # a row for each level, then one for any other value

    def encode(self, column: Any, out: np.ndarray | None = None) -> np.ndarray:
        """An Arrow column as features x rows, with NaN for missing cells."""
        positions, places = codes_among(column, self.levels)
        by_name = self.features.take(places, axis=0, mode="clip")
        by_name[places > len(self.levels)] = np.nan
        return by_name.T.take(positions, axis=1, out=out, mode="clip")  # any other mode buffers `out`

    def check(self) -> None:
        features = self.features
        if features.dtype != np.float64 or features.ndim != 2 or len(features) != len(self.levels) + 1:
            raise ValueError("the categories do not match their features")
        if not 1 <= features.shape[1] <= MOST_MARKS + 1 or not np.all((features >= 0) & (features <= 1)):
            raise ValueError("a category's features are out of range")


def learn_categories(column: Any) -> Categories:
    tally = counted(*codes(column))
    # A value seen once counts as unseen, or fresh rows of an ID-like column would all look odd.
    levels = sorted((name for name in tally if tally[name] > 1), key=lambda name: (-tally[name], name))
    if len(tally) == len(levels) == 2:
        return Categories(tuple(levels), np.array([[0.0], [_SECOND_OF_TWO], [1.0]]))
    counts = np.array([*(tally[name] for name in levels), 1])
    rarity = 1 - np.log(counts) / np.log(max(tally.total(), 2))
    common = np.count_nonzero(counts[:-1] >= LEAST_MARKED_SHARE * tally.total())
    marks = 0 if len(tally) <= 2 else min(int(common), MOST_MARKS, len(tally) - 1)
    return Categories(tuple(levels), np.column_stack([rarity.clip(0, 1), np.eye(len(counts), marks)]))
