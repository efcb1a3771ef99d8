"""Say in plain words why rows are odd: "fare 450, typical 5 to 38".

The model's `explain` chooses the columns, so a reason is true to the score. Typical values only word it.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from hiforest.model.cells import DATE, DURATION
from hiforest.model.columns import Columns
from hiforest.model.containers import Table, as_table, row_count, row_slices
from hiforest.model.detector import Model
from hiforest.model.groups import AnyModel, GroupedModel
from hiforest.model.typical import Typical, date_pairs, level_positions, levels, read_measures
from hiforest.wording import count, duration, moment, number, percent, shortened

COMBINATION = "unusual combination"
MANY_COLUMNS = "many columns at once"
NO_CELLS = "every cell is missing"

_OUT_OF_PLACE = "unusual for such a row"
_MOST_NAMED = 3
_MANY = 6
# The least weight, as a share of that of the row's oddest column, at which a measure counts...
_WEIGHT_IF_UNUSUAL = 0.25  # if one row in a hundred has such a value
_WEIGHT_IF_FAR = 0.01  # if it lies a whole typical range farther out
_WEIGHT_IN_COMBINATION = 0.05
_RARE = 0.02
_VERY_RARE = 0.001  # below this, the sample behind `Typical` is too small to give a figure
_LONGEST_VALUE = 60
_WEEK = 7 * 86_400
_DIRECTIONS = {DATE: ("too early", "too late"), DURATION: ("too short", "too long")}


class Findings(NamedTuple):
    """Two object arrays of text, with an entry for each row."""

    causes: np.ndarray  # what rows with like reasons share: "fare too high"
    reasons: np.ndarray


def reasons(model: AnyModel, table: Table) -> list[str]:
    """What is oddest about each row."""
    return diagnose(model, table).reasons.tolist()


def diagnose(model: AnyModel, table: Table, worded: bool = True) -> Findings:
    """Unless `worded`, the reasons are None: writing them takes longer than finding the causes."""
    table = as_table(table)
    found = Findings(np.empty(row_count(table), object), np.empty(row_count(table), object))
    if isinstance(model, GroupedModel):
        for member, indices, rows in model.split(table):
            found.causes[indices], found.reasons[indices] = diagnose(member, rows, worded)
        return found
    start = 0
    for rows in row_slices(table, len(model.columns.sources)):
        end, block = start + row_count(rows), _Block(model, rows)
        found.causes[start:end] = block.causes()
        if worded:
            found.reasons[start:end] = block.reasons()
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


def speller(columns: Columns, typical: Typical, measure: int, typed: bool) -> Callable[[float], str]:
    """How to write a measure's values: a `typed` cell in full, and a summary only as finely as needed."""
    kind, width = _kind(columns, measure), float(typical.high[measure]) - float(typical.low[measure])
    if kind == DURATION:
        return duration
    if kind == DATE:
        return partial(moment, timed=typed or width < _WEEK)
    decimals = max(0, 1 - math.floor(math.log10(width))) if 0 < width < math.inf else 0
    return partial(number, decimals=decimals, typed=typed)


def _kind(columns: Columns, measure: int) -> str:
    return columns.kinds[measure] if measure < len(columns.kinds) else DURATION


class _Block:
    """Some rows, and the measures to name for each."""

    def __init__(self, model: Model, rows: Table) -> None:
        weights = model.explain(rows)
        self.columns, self.typical = model.columns, model.typical
        self.values, self.names = read_measures(rows, self.columns)
        known, shares = levels(self.columns), self.typical.level_shares
        self.name_shares, self.rare_below = {}, {}
        for index, column_levels in known.items():
            own, shares = np.append(shares[: len(column_levels)], 0.0), shares[len(column_levels) :]
            self.name_shares[index] = own[level_positions(self.names[index], column_levels)]
            # Among hundreds of values, every one has a small share.
            self.rare_below[index] = min(_RARE, own.max() / 10)
        self.amounts, self.chosen = self._choose(weights)

    def _choose(self, column_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, how many weighty measures are unusual alone, and the measures to name (-1: none)."""
        width, every_row = column_weights.shape[1], np.arange(len(column_weights))
        # The time between two dates comes before the dates themselves.
        weights = np.hstack([column_weights, column_weights[:, date_pairs(self.columns)].sum(axis=2)])
        weights /= np.maximum(column_weights.max(axis=1, keepdims=True), 1e-300)
        unusual, far = self._unusual()
        named = (unusual.T & (weights >= _WEIGHT_IF_UNUSUAL)) | (far.T & (weights >= _WEIGHT_IF_FAR))
        amounts = named.sum(axis=1)
        combined = amounts == 0
        named[combined, :width] = weights[combined, :width] >= _WEIGHT_IN_COMBINATION
        weights[~named | np.isnan(self.values.T)] = -1
        chosen = np.empty((len(weights), _MOST_NAMED), np.intp)
        for place in range(_MOST_NAMED):
            best = weights.argmax(axis=1)
            chosen[:, place] = np.where(weights[every_row, best] > 0, best, -1)
            weights[every_row, best] = -1
        return amounts, chosen

    def _unusual(self) -> tuple[np.ndarray, np.ndarray]:
        """Measures x rows: whether the value is unusual by itself, and whether it is far out."""
        low, high, floor, ceiling = (part[:, None] for part in self.typical[:4])
        with np.errstate(over="ignore", invalid="ignore"):
            excess = np.maximum(floor - self.values, self.values - ceiling)
            unusual, far = excess > 0, (excess > high - low) & (high > low)
        for index, shares in self.name_shares.items():
            cells = self.values[index]
            rare = shares[np.nan_to_num(cells).astype(np.intp)] < self.rare_below[index]
            unusual[index], far[index] = rare & ~np.isnan(cells), False
        for between, dates in enumerate(date_pairs(self.columns), len(self.columns.names)):
            unusual[dates] &= ~unusual[between]  # the dates' weight is then that of the time between them
        return unusual, far

    def causes(self) -> np.ndarray:
        first = self.chosen[:, 0]
        values = self.values[first, np.arange(len(first))]
        sides = np.where(self.amounts == 0, 2, values > self.typical.high[first])
        distinct, positions = np.unique(3 * first + sides, return_inverse=True)
        causes = np.array([self._cause(*divmod(code, 3)) for code in distinct.tolist()], object)[positions]
        causes[(self.amounts == 0) & (self.chosen[:, 1] >= 0)] = COMBINATION
        causes[self.amounts >= _MANY] = MANY_COLUMNS
        causes[first < 0] = NO_CELLS
        return causes

    def _cause(self, measure: int, side: int) -> str:
        words = _DIRECTIONS.get(_kind(self.columns, measure), ("too low", "too high"))
        if measure in self.names:
            words = ("has a rare value", "has a rare value")
        return f"{measure_name(self.columns, measure)} {(*words, _OUT_OF_PLACE)[side]}"

    def reasons(self) -> list[str]:
        writer, texts = cache(self._clause_writer), []
        values = np.take_along_axis(self.values.T, self.chosen, axis=1)
        for amount, measures, cells in zip(self.amounts.tolist(), self.chosen.tolist(), values.tolist(), strict=True):
            clauses = [
                writer(measure, amount > 0)(cells[place]) for place, measure in enumerate(measures) if measure >= 0
            ]
            if amount > _MOST_NAMED:
                clauses.append(f"and {count(amount - _MOST_NAMED, 'more column')}")
            if amount:
                texts.append("; ".join(clauses))
            elif len(clauses) > 1:
                texts.append(f"{COMBINATION}: {', '.join(clauses)}")
            else:
                texts.append(f"{clauses[0]}, {_OUT_OF_PLACE}" if clauses else NO_CELLS)
        return texts

    def _clause_writer(self, measure: int, judged: bool) -> Callable[[float], str]:
        """A function that names the measure with a value; if `judged`, also with what is typical."""
        name, ending = measure_name(self.columns, measure), ""
        opening = f"{name} is " if name[-1:].isdigit() else f"{name} "  # "sensor 8 15" would run together
        spell: Callable[[float], str] = partial(self._category, measure, judged)
        if measure not in self.names:
            spell = speller(self.columns, self.typical, measure, typed=True)
            ending = f", typical {typical_range(self.columns, self.typical, measure)}" if judged else ""
        return lambda value: f"{opening}{spell(value)}{ending}"

    def _category(self, column: int, judged: bool, position: float) -> str:
        share = self.name_shares[column][int(position)]
        rarity = ", very rare" if share < _VERY_RARE else f", rare ({percent(round(share, 3))} of rows)"
        return f"'{shortened(self.names[column][int(position)], _LONGEST_VALUE)}'{rarity if judged else ''}"
