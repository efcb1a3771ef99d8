"""Draw the report's bar charts on axes that the caller supplies."""

import math
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from hiforest.report.evidence import ScoreHistogram
from hiforest.report.rendering import FLAGGED, INK, KEPT, MUTED, label, legend_above
from hiforest.report.tally import Cause
from hiforest.wording import number

_BARS = 50
_TICKS = 7
_TAIL = 7.0  # how far past the threshold the axis goes: about a thousand times as far out


def draw_scores(axes: Axes, histogram: ScoreHistogram, threshold: float) -> None:
    axes.set(xlabel="anomaly score (higher is odder)", ylabel="rows")
    occupied = np.flatnonzero(histogram.counts.any(axis=0))
    if not len(occupied):
        return
    centres = (histogram.edges[:-1] + histogram.edges[1:])[occupied] / 2
    kept, flagged = histogram.counts[:, occupied]
    cut = float(np.clip(histogram.squeeze(threshold), centres[0] - _TAIL, centres[-1] + _TAIL))
    low, high = min(centres[0], cut), np.clip(centres[-1], cut, cut + _TAIL)
    fine = histogram.edges[1] - histogram.edges[0]
    step = fine * max(1, math.ceil((high - low) / _BARS / fine))
    # Bars start at the threshold, so that none holds both kept rows and outliers.
    steps = np.floor((np.minimum(centres, high) - cut) / step).astype(int)
    for places, counts, colour, name in (
        (np.minimum(steps, -1), kept, KEPT, "ordinary"),
        (np.maximum(steps, 0), flagged, FLAGGED, "outlier"),
    ):
        bars, bar_of = np.unique(places, return_inverse=True)
        heights = np.bincount(bar_of, counts)
        lefts = cut + step * bars[heights > 0]
        if len(lefts):
            axes.bar(lefts, heights[heights > 0], 0.9 * step, align="edge", color=colour, label=name, log=True)
    axes.axvline(cut, color=INK, linewidth=1, linestyle="--", label=f"threshold {number(threshold)}")
    axes.set_ylim(0.6, 2 * max(axes.get_ylim()[1], 5))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda rows, _: f"{rows:,.0f}"))
    axes.yaxis.set_minor_locator(NullLocator())
    _score_ticks(axes, histogram, low, high, piled=centres[-1] > high)
    axes.set_xlim(low - 2 * step, high + 2 * step)
    legend_above(axes)


def _score_ticks(axes: Axes, histogram: ScoreHistogram, low: float, high: float, piled: bool) -> None:
    """Round scores at about even steps along the squeezed axis."""
    scores = histogram.stretch(np.linspace(low, high + 1e-3, _TICKS))
    decimals = -np.floor(np.log10(np.gradient(scores).clip(1e-12) / 2)).astype(int)
    ticks = sorted(set(map(round, scores.tolist(), decimals.tolist())))
    labels = [number(tick, typed=True) for tick in ticks]
    places = histogram.squeeze(ticks)
    if piled:
        places[-1], labels[-1] = high, f"{number(scores[-1])}+"
    roomy = np.diff(places, append=np.inf) > 0.6 * (high - low) / (_TICKS - 1)  # rounding can bring two close
    axes.set_xticks(places[roomy], np.array(labels)[roomy])


def draw_causes(axes: Axes, causes: list[Cause]) -> None:
    _bars(axes, [cause.name for cause in causes], [cause.rows for cause in causes], [FLAGGED] * len(causes))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("outliers")


def draw_removal(axes: Axes, losses: list[tuple[str, float]], overall: float) -> None:
    """What removal takes from groups or totals, beside its share of all rows."""
    names, shares = [name for name, _ in losses], [share for _, share in losses]
    _bars(axes, names, shares, [FLAGGED if share > 0.5 else KEPT for share in shares])
    axes.axvline(overall, color=MUTED, linewidth=1, linestyle="--", label="share of all rows")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("share removed")
    legend_above(axes)


def _bars(axes: Axes, names: list[str], lengths: list[float], colours: list[str]) -> None:
    axes.barh(range(len(names)), lengths, color=colours or None)
    axes.set_yticks(range(len(names)), [textwrap.fill(label(name, 80), 32) for name in names], fontsize=9)
    axes.invert_yaxis()
