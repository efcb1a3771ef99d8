"""What a user may choose about a model."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple

SCORINGS = ("robust", "paper", "plain")
MOST_TREES = 100_000


class Settings(NamedTuple):
    scoring: str = "robust"
    n_estimators: int = 100
    max_samples: int | float | str = "auto"
    max_depth: int | str = "auto"
    max_features: int | float = 1.0
    bootstrap: bool = False
    contamination: float | str = "auto"
    novelty: bool = False
    alpha1: float | str = "auto"
    alpha2: float | str = "auto"
    seed: int = 0

    def check(self) -> None:
        share = "'auto' or a number from 0 to 1"
        rules = {
            "scoring": (self.scoring in SCORINGS, "'robust', 'paper' or 'plain'"),
            "n_estimators": (
                _is_count(self.n_estimators, MOST_TREES),
                f"a whole number from 1 to {MOST_TREES:,}",
            ),
            "max_samples": (
                self.max_samples == "auto" or _is_amount(self.max_samples),
                "'auto', a number of rows, or a share of them above 0 and up to 1.0",
            ),
            "max_depth": (
                self.max_depth == "auto" or _is_count(self.max_depth),
                "'auto' or a whole number from 1",
            ),
            "max_features": (
                _is_amount(self.max_features),
                "a number of columns, or a share of them above 0 and up to 1.0",
            ),
            "bootstrap": (self.bootstrap in (True, False), "True or False"),
            "contamination": (_is_auto_or_share(self.contamination, 0.5), "'auto' or a share from 0 to 0.5"),
            "novelty": (self.novelty in (True, False), "True or False"),
            "alpha1": (_is_auto_or_share(self.alpha1, 1), share),
            "alpha2": (_is_auto_or_share(self.alpha2, 1), share),
            "seed": (isinstance(self.seed, Integral) and self.seed >= 0, "a whole number from 0"),
        }
        for name, (holds, wanted) in rules.items():
            if not holds:
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")

    def tree_rows(self, rows: int) -> int:
        """How many of `rows` training rows each tree is grown on."""
        return min(rows, max(2, _amount_of(256 if self.max_samples == "auto" else self.max_samples, rows)))

    def tree_columns(self, columns: int) -> int:
        return min(columns, max(1, _amount_of(self.max_features, columns)))

    def tree_depth(self, tree_rows: int) -> int:
        if self.max_depth != "auto":
            return min(int(self.max_depth), tree_rows)
        return math.ceil(
            {"plain": 1.0, "paper": 1.1, "robust": 1.5 if self.novelty else 1.25}[self.scoring] * math.log2(tree_rows)
        )


def _amount_of(amount: Any, whole: int) -> int:
    return int(amount if isinstance(amount, Integral) else amount * whole)


def _is_count(value: Any, most: float = math.inf) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= most


def _is_amount(value: Any) -> bool:
    return _is_count(value) if isinstance(value, Integral) else isinstance(value, Real) and 0 < float(value) <= 1


def _is_auto_or_share(value: Any, most: float) -> bool:
    return value == "auto" or (isinstance(value, Real) and 0 <= float(value) <= most)
