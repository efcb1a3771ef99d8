"""Say in plain words why rows are odd: "fare 450, typical 5 to 38".

The model's `explain` chooses the columns, so a reason is true to the score. Typical values only word it.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hiforest.model.cells import DATE, DURATION
from hiforest.model.columns import Columns, Table, as_table, row_count
from hiforest.model.containers import row_slices
from hiforest.model.typical import Measures, Typical, date_pairs, level_positions, levels, read_measures
from hiforest.wording import count, duration, moment, number, percent, shortened

COMBINATION = "unusual combination"
MANY_COLUMNS = "many columns at once"

_MOST_NAMED = 3
_MANY = 6
_WEEK = 7 * 86_400
_LEAST_WEIGHT = 0.25  # as a share of the weight of the row's oddest column
_RARE = 0.02
_VERY_RARE = 0.001  # below this, the sample behind `Typical` is too small to give a figure
_LONGEST_VALUE = 60
_DIRECTIONS = {DATE: ("too early", "too late"), DURATION: ("too short", "too long")}


class Findings(NamedTuple):
    """Two object arrays of text, with an entry for each row."""

    causes: np.ndarray  # what rows with like reasons share: "fare too high"
    reasons: np.ndarray


def reasons(model: Any, table: Table) -> list[str]:
    """What is oddest about each row, for a `Model` or a `GroupedModel`."""
    return diagnose(model, table).reasons.tolist()


def diagnose(model: Any, table: Table) -> Findings:
    table = as_table(table)
    found = Findings(np.empty(row_count(table), object), np.empty(row_count(table), object))
    if hasattr(model, "split"):
        for member, indices, rows in model.split(table):
            found.causes[indices], found.reasons[indices] = diagnose(member, rows)
        return found
    start = 0
    for rows in row_slices(table, len(model.columns.sources)):
        end = start + row_count(rows)
        weights = model.explain(rows)
        block = _Block(model.columns, model.typical, read_measures(rows, model.columns))
        found.causes[start:end], found.reasons[start:end] = block.findings(weights)
        start = end
    return found


def measure_name(columns: Columns, measure: int) -> str:
    if measure < len(columns.names):
        return columns.names[measure]
    start, end = date_pairs(columns)[measure - len(columns.names)]
    return f"{columns.names[start]} to {columns.names[end]}"


def typical_range(columns: Columns, typical: Typical, measure: int) -> str:
    """Where nine rows in ten lie, for a measure that is not a category or a flag."""
    spell = speller(columns, typical, measure, typed=False)
    low, high = spell(typical.low[measure]), spell(typical.high[measure])
    return low if low == high else f"{low} to {high}"


def _kind(columns: Columns, measure: int) -> str:
    return columns.kinds[measure] if measure < len(columns.kinds) else DURATION


def speller(columns: Columns, typical: Typical, measure: int, typed: bool) -> Callable[[float], str]:
    """How to write a measure's values: a `typed` cell in full, and a summary only as finely as needed."""
    kind, width = _kind(columns, measure), float(typical.high[measure]) - float(typical.low[measure])
    if kind == DURATION:
        return duration
    if kind == DATE:
        return partial(moment, timed=typed or width < _WEEK)
    decimals = max(0, 1 - math.floor(math.log10(width))) if 0 < width < math.inf else 0
    return partial(number, decimals=decimals, typed=typed)


class _Block:
    """Rows of one table, worded a measure at a time."""

    def __init__(self, columns: Columns, typical: Typical, measures: Measures) -> None:
        known = levels(columns)
        if len(typical.low) != len(measures.values) or len(typical.level_shares) != sum(
            map(len, known.values())
        ):
            raise ValueError("The model's typical values do not match its columns.")
        self.columns, self.typical = columns, typical
        self.values, self.names = measures
        self.name_shares, self.rare_below = {}, {}
        start = 0
        for index, column_levels in known.items():
            shares = np.append(typical.level_shares[start : start + len(column_levels)], 0.0)
            self.name_shares[index] = shares[level_positions(self.names[index], column_levels)]
            # Among hundreds of values, every one has a small share.
            self.rare_below[index] = min(_RARE, shares.max() / 10)
            start += len(column_levels)

    def findings(self, column_weights: np.ndarray) -> Findings:
        pairs = date_pairs(self.columns)
        # The time between two dates comes before the dates themselves.
        weights = np.hstack([column_weights, column_weights[:, pairs].sum(axis=2)])
        telling = weights >= _LEAST_WEIGHT * column_weights.max(axis=1, keepdims=True)
        standing_out = telling & self._unusual().T
        amounts = standing_out.sum(axis=1)
        combined = amounts == 0
        telling[:, column_weights.shape[1] :] = False
        candidates = np.where(np.where(combined[:, None], telling, standing_out), weights, -1.0)

        causes = np.full(len(weights), COMBINATION, object)
        texts = np.where(combined, f"{COMBINATION}: ", "").astype(object)
        every_row = np.arange(len(weights))
        for place in range(_MOST_NAMED):
            chosen = candidates.argmax(axis=1)
            # A combination needs a second column, however little that one weighs.
            named = candidates[every_row, chosen] >= 0
            candidates[every_row, chosen] = -2.0
            if place == 1 and column_weights.shape[1] > 1:
                alone = combined & ~named
                chosen[alone] = np.argsort(-column_weights[alone], axis=1, kind="stable")[:, 1]
                named |= alone
            for measure in np.unique(chosen[named]).tolist():
                here = named & (chosen == measure)
                single, together = np.flatnonzero(here & ~combined), np.flatnonzero(here & combined)
                texts[single] += ("; " if place else "") + self._clauses(measure, single, judged=True)
                texts[together] += (", " if place else "") + self._clauses(measure, together, judged=False)
                if place == 0:
                    causes[single] = self._causes(measure, single)
        for amount in np.unique(amounts[amounts > _MOST_NAMED]).tolist():
            texts[amounts == amount] += f"; and {count(amount - _MOST_NAMED, 'more column')}"
        causes[amounts >= _MANY] = MANY_COLUMNS
        return Findings(causes, texts)

    def _unusual(self) -> np.ndarray:
        """Measures x rows: whether the value is unusual by itself."""
        unusual = (self.values < self.typical.floor[:, None]) | (self.values > self.typical.ceiling[:, None])
        absent = np.isnan(self.values)
        for index, shares in self.name_shares.items():
            unusual[index] = (
                shares[np.nan_to_num(self.values[index]).astype(np.intp)] < self.rare_below[index]
            )
        return np.where(absent, self.typical.missing[:, None] < _RARE, unusual)

    def _clauses(self, measure: int, rows: np.ndarray, judged: bool) -> np.ndarray:
        """Each row's value of the measure; if `judged`, with what is typical."""
        name = measure_name(self.columns, measure)
        distinct, positions = np.unique(self.values[measure, rows], return_inverse=True)
        present = distinct[~np.isnan(distinct)].tolist()
        if measure in self.names:
            clauses = [f"{name} {self._category(measure, int(value), judged)}" for value in present]
        else:
            spell = speller(self.columns, self.typical, measure, typed=True)
            ending = f", typical {typical_range(self.columns, self.typical, measure)}" if judged else ""
            clauses = [f"{name} {spell(value)}{ending}" for value in present]
        return np.array([*clauses, f"{name} missing"], object)[positions]

    def _category(self, column: int, position: int, judged: bool) -> str:
        value, share = (
            shortened(self.names[column][position], _LONGEST_VALUE),
            self.name_shares[column][position],
        )
        rarity = ", very rare" if share < _VERY_RARE else f", rare ({percent(round(share, 3))} of rows)"
        return f"'{value}'{rarity if judged else ''}"

    def _causes(self, measure: int, rows: np.ndarray) -> np.ndarray:
        name, values = measure_name(self.columns, measure), self.values[measure, rows]
        words = _DIRECTIONS.get(_kind(self.columns, measure), ("too low", "too high"))
        if measure in self.names:
            words = ("has a rare value",) * 2
        causes = np.array([f"{name} {word}" for word in (*words, "missing")], object)
        return causes[np.where(np.isnan(values), 2, values > self.typical.high[measure])]
