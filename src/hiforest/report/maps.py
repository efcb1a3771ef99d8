"""Draw rows as points in the plane where the ordinary ones vary most."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hiforest.analysis.features import subsample
from hiforest.analysis.reduction import learn_reduction
from hiforest.model.cells import NUMBER
from hiforest.model.columns import Columns
from hiforest.model.typical import finite_quantiles
from hiforest.report.evidence import FLAGGED_POINTS, KEPT_POINTS
from hiforest.report.rendering import FLAGGED, KEPT, cluster_colours, label, legend_above

_FRAMED = [0.002, 0.998]  # the farthest few would shrink all the others to a speck
_FRAME = 0.65  # from the centre to the frame, as a share of those rows' range
_BAND = 0.25  # room outside the frame, as a share of that
_LARGEST = 1e150


def draw_map(axes: Axes, columns: Columns, kept: np.ndarray, flagged: np.ndarray) -> None:
    """Both hold rows of features."""
    if not len(kept) + len(flagged):
        return
    kept, flagged, beyond = _place(axes, columns, kept, flagged)
    dots(axes, kept, KEPT, label="ordinary", alpha=0.5)
    dots(axes, flagged[~beyond], FLAGGED, label="outlier", s=16)
    crosses(axes, flagged[beyond], FLAGGED, label="outlier off the map")
    legend_above(axes)


def draw_clusters(axes: Axes, columns: Columns, features: np.ndarray, labels: np.ndarray, flagged: np.ndarray) -> None:
    """A colour for each cluster, grey for rows in none, and crosses for outliers."""
    kept, outliers = np.flatnonzero(~flagged), np.flatnonzero(flagged)
    kept, outliers = kept[subsample(len(kept), KEPT_POINTS)], outliers[subsample(len(outliers), FLAGGED_POINTS)]
    kept_points, outlier_points, _ = _place(axes, columns, features[kept], features[outliers])
    dots(axes, kept_points, cluster_colours(labels[kept]), alpha=0.7)
    crosses(axes, outlier_points, cluster_colours(labels[outliers]))


def dots(axes: Axes, points: np.ndarray, colours: Any, **style: Any) -> None:
    """Drawn as pixels, so that a page's size does not grow with its points."""
    if len(points):
        style = {"s": float(np.clip(6000 / len(points), 4, 24)), "linewidths": 0, **style}
        axes.scatter(points[:, 0], points[:, 1], c=colours, rasterized=True, **style)


def crosses(axes: Axes, points: np.ndarray, colours: Any, **style: Any) -> None:
    dots(axes, points, colours, **{"marker": "x", "s": 18, "linewidths": 1.1, **style})


def _place(axes: Axes, columns: Columns, kept: np.ndarray, flagged: np.ndarray) -> tuple[np.ndarray, ...]:
    """Name the axes. Give both sets of points, and which of the flagged ones lie beyond the frame."""
    if columns.kinds == (NUMBER, NUMBER) and columns.direct:
        axes.set(xlabel=label(columns.names[0], 40), ylabel=label(columns.names[1], 30))
    else:
        reduction = learn_reduction(kept if len(kept) else flagged, columns, components=2)
        kept, flagged = (_spread(reduction.apply(points)) for points in (kept, flagged))
        xlabel, *ylabel = (_drivers(weights, columns) for weights in reduction.axes)
        axes.set(xlabel=xlabel or "main direction", xticks=[], yticks=[])
        if ylabel:
            axes.set_ylabel(ylabel[0] or "second direction")
    kept, flagged = (points.clip(-_LARGEST, _LARGEST) for points in (kept, flagged))
    low, high = finite_quantiles((kept if len(kept) else flagged).T, _FRAMED)
    centre, half = (low + high) / 2, _FRAME * np.where(high > low, high - low, np.maximum(np.abs(high), 1))
    kept_reach, reach = ((np.abs(points - centre) / half).max(axis=1, keepdims=True) for points in (kept, flagged))
    # A point beyond the frame comes in towards the centre. The farther it was, the farther out it stays.
    kept, flagged = (
        centre + (points - centre) * (1 + _BAND * np.tanh(np.log10(far) / 2)) / far
        for points, far in ((kept, np.fmax(kept_reach, 1)), (flagged, np.fmax(reach, 1)))
    )
    return kept, flagged, reach[:, 0] > 1


def _drivers(weights: np.ndarray, columns: Columns) -> str:
    """The two columns that make up most of a direction, if any two do."""
    own = columns.sources[:, 0] == columns.sources[:, 1]
    shares = np.bincount(columns.sources[own, 0], weights[own] ** 2)
    first = [index for index in np.argsort(-shares)[:2] if shares[index] > 0.15]
    if shares[first].sum() < 0.5:
        return ""
    names = [label(columns.names[index], 28) for index in first]
    return "mostly " + (" and " if sum(map(len, names)) < 24 else "\nand ").join(names)


def _spread(points: np.ndarray) -> np.ndarray:
    """A single coordinate gets a second at random, so that rows do not hide each other."""
    if points.shape[1] == 1:
        return np.column_stack([points, np.random.default_rng(0).random(len(points))])
    return points
