"""Draw each picture of the report on axes that the caller supplies."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from hiforest.analysis.reduction import learn_reduction
from hiforest.model.cells import NUMBER
from hiforest.model.columns import Columns
from hiforest.report.evidence import Evidence, ScoreHistogram
from hiforest.report.rendering import FLAGGED, INK, KEPT, MUTED, PALETTE, RULE, label
from hiforest.report.tally import Cause
from hiforest.wording import number

_BARS = 70
_SPECK = 0.08  # of the frame: a cloud this small needs pointing out
_TAIL = 7.0  # how far past the threshold the axis goes: about a thousand times as far out
_MARGIN = 0.45  # room around the kept rows, as a share of their range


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
        (np.minimum(steps, -1), kept, KEPT, "ordinary rows"),
        (np.maximum(steps, 0), flagged, FLAGGED, "outliers"),
    ):
        bars, bar_of = np.unique(places, return_inverse=True)
        heights = np.bincount(bar_of, counts)
        lefts = cut + step * bars[heights > 0]
        if len(lefts):
            axes.bar(lefts, heights[heights > 0], 0.9 * step, align="edge", color=colour, label=name, log=True)
    axes.axvline(cut, color=INK, linewidth=1, linestyle="--", label=f"threshold, {number(threshold)}")
    axes.set_ylim(0.6, 2 * max(axes.get_ylim()[1], 5))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda rows, _: f"{rows:,.0f}"))
    axes.yaxis.set_minor_locator(NullLocator())
    _score_ticks(axes, histogram, low, high, piled=centres[-1] > high)
    axes.set_xlim(low - 2 * step, high + 2 * step)
    axes.legend(frameon=False, loc="upper right", labelcolor=INK)


def _score_ticks(axes: Axes, histogram: ScoreHistogram, low: float, high: float, piled: bool) -> None:
    """Round scores at about even steps along the squeezed axis."""
    scores = histogram.stretch(np.linspace(low, high + 1e-3, 9))
    decimals = -np.floor(np.log10(np.gradient(scores).clip(1e-12) / 2)).astype(int)
    ticks = sorted(set(map(round, scores.tolist(), decimals.tolist())))
    labels = [number(tick, typed=True) for tick in ticks]
    places = histogram.squeeze(ticks)
    if piled:
        places[-1], labels[-1] = high, f"{number(scores[-1])}+"
    axes.set_xticks(places, labels)


def draw_map(axes: Axes, evidence: Evidence, columns: Columns) -> None:
    """Rows in the two main directions of the kept ones; outliers beyond the frame are pinned to it."""
    kept, flagged = evidence.kept.points, evidence.flagged.points
    frame = kept if len(kept) else flagged
    if not len(frame):
        return
    if columns.kinds == (NUMBER, NUMBER) and columns.direct:
        axes.set(xlabel=label(columns.names[0]), ylabel=label(columns.names[1]))
    else:
        reduction = learn_reduction(frame, columns.bounded, components=2)
        kept, flagged, frame = (_plane(reduction.apply(points)) for points in (kept, flagged, frame))
        names = [
            f"{rank} direction{_drivers(weights, columns)}"
            for rank, weights in zip(("main", "second"), reduction.axes, strict=False)
        ]
        axes.set(xlabel=names[0], ylabel="".join(names[1:]), xticks=[], yticks=[])
    finite = np.ma.masked_invalid(frame)
    low, high = finite.min(axis=0).filled(0), finite.max(axis=0).filled(0)
    margin = _MARGIN * np.where(high > low, high - low, np.maximum(np.abs(high), 1))
    pinned = flagged.clip(low - margin, high + margin)
    beyond = ((flagged < pinned) | (flagged > pinned)).any(axis=1)
    dots(axes, kept, KEPT, label="ordinary rows", alpha=0.45)
    dots(axes, pinned[~beyond], FLAGGED, label="outliers", s=20)
    crosses(axes, pinned[beyond], FLAGGED, label="outliers beyond the frame")
    axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, labelcolor=INK, handletextpad=0.1)


def _drivers(weights: np.ndarray, columns: Columns) -> str:
    """The two columns that make up most of a direction, if any two do."""
    own = columns.sources[:, 0] == columns.sources[:, 1]
    shares = np.bincount(columns.sources[own, 0], weights[own] ** 2)
    first = [index for index in np.argsort(-shares)[:2] if shares[index] > 0.15]
    if shares[first].sum() < 0.5:
        return ""
    return f" (mostly {' and '.join(label(columns.names[index], 20) for index in first)})"


def draw_clusters(axes: Axes, points: np.ndarray, labels: np.ndarray, flagged: np.ndarray) -> None:
    """A colour for each cluster, grey for rows in none, and crosses for outliers."""
    points = _plane(points)
    colours = np.array([*PALETTE, RULE])[np.where(labels < 0, -1, labels % len(PALETTE))]
    crosses(axes, points[flagged], colours[flagged])
    dots(axes, points[~flagged], colours[~flagged], alpha=0.7)
    ordinary = points[~flagged]
    if flagged.any() and len(ordinary) and (np.ptp(ordinary, axis=0) < _SPECK * np.ptp(points, axis=0)).all():
        axes.annotate(
            "all the ordinary rows",
            tuple(ordinary.mean(axis=0)),
            (0.5, 0.5),
            textcoords="axes fraction",
            horizontalalignment="center",
            color=INK,
            arrowprops={"arrowstyle": "->", "color": INK, "shrinkB": 4},
        )
    axes.set(xlabel="main direction", ylabel="second direction", xticks=[], yticks=[])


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
    axes.legend(frameon=False, loc="lower right")


def dots(axes: Axes, points: np.ndarray, colours: Any, **style: Any) -> None:
    """Drawn as pixels, so that a page's size does not grow with its points."""
    if len(points):
        axes.scatter(points[:, 0], points[:, 1], c=colours, rasterized=True, **{"s": 7, "linewidths": 0, **style})


def crosses(axes: Axes, points: np.ndarray, colours: Any, **style: Any) -> None:
    dots(axes, points, colours, **{"marker": "x", "s": 22, "linewidths": 1.1, **style})


def _bars(axes: Axes, names: list[str], lengths: list[float], colours: list[str]) -> None:
    axes.barh(range(len(names)), lengths, color=colours or None)
    axes.set_yticks(range(len(names)), list(map(label, names)))
    axes.invert_yaxis()


def _plane(points: np.ndarray) -> np.ndarray:
    """Two coordinates: a single one is spread upwards at random, so that rows do not hide each other."""
    if points.shape[1] == 1:
        return np.column_stack([points, np.random.default_rng(0).random(len(points))])
    return points[:, :2]
