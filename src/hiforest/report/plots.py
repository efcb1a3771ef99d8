"""The report and its pictures, for a fitted estimator.

Each plot draws on `ax`, or on a new pyplot figure, and returns the axes.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hiforest.analysis.features import subsample
from hiforest.atomic import replacing
from hiforest.model.columns import learn_columns
from hiforest.model.containers import Table, as_table, row_count, take_rows
from hiforest.model.storage import FilePath
from hiforest.report import charts, maps
from hiforest.report.evidence import KEPT_POINTS
from hiforest.report.page import render_report
from hiforest.report.rendering import styled
from hiforest.report.tally import SMALLEST_GROUP, Tally

__all__ = ["plot_clusters", "plot_map", "plot_reasons", "plot_removal", "plot_scores", "write_report"]

_BARS = 12


def write_report(forest: Any, X: Table, path: FilePath, title: str = "Outliers") -> None:
    """Write the HTML report on the rows of `X`, as `hiforest score --report` does."""
    with replacing(path) as temporary:
        temporary.write_text(render_report(_tally(forest, X), title, removed=False), encoding="utf-8")


def plot_scores(forest: Any, X: Table, ax: Axes | None = None) -> Axes:
    """The distribution of the rows' scores, with the threshold."""
    tally = _tally(forest, X)
    charts.draw_scores(ax := _axes(ax), tally.evidence.histogram, tally.model.threshold)
    return ax


def plot_map(forest: Any, X: Table, ax: Axes | None = None) -> Axes:
    """A sample of the rows in the first two principal components of the ordinary ones, outliers in red."""
    tally = _tally(forest, X)
    maps.draw_map(ax := _axes(ax), tally.model.columns, tally.evidence.kept.points, tally.evidence.flagged.points)
    return ax


def plot_reasons(forest: Any, X: Table, ax: Axes | None = None) -> Axes:
    """How many outliers each of the commonest reasons accounts for."""
    causes = _tally(forest, X).causes()
    charts.draw_causes(ax := _axes(ax), causes[:_BARS])
    return ax


def plot_removal(forest: Any, X: Table, ax: Axes | None = None) -> Axes:
    """The categories and column totals that would lose the largest share with the outliers."""
    tally = _tally(forest, X)
    losses = [(f"total of {total.column}", total.share) for total in tally.evidence.sums.totals()]
    for group in tally.groups():
        if group.rows >= SMALLEST_GROUP:
            losses.append((f"{group.column}: {group.value or '(missing)'}", group.removed / group.rows))
    losses.sort(key=lambda loss: -loss[1])
    charts.draw_removal(ax := _axes(ax), losses[:_BARS], tally.flagged / max(tally.rows, 1))
    return ax


def plot_clusters(clustering: Any, X: Table, ax: Axes | None = None) -> Axes:
    """The rows that a clusterer was fitted on, in their first two principal components, a colour a cluster.

    The outliers of a `CleanClustering` are left out.
    """
    table, labels = as_table(X), np.asarray(clustering.labels_)
    if row_count(table) != len(labels):
        raise ValueError(f"X must be the {len(labels):,} rows seen in fit, but has {row_count(table):,}.")
    kept = np.flatnonzero(~getattr(clustering, "outlier_mask_", np.zeros(len(labels), bool)))
    drawn = kept[subsample(len(kept), KEPT_POINTS)]
    rows = take_rows(table, drawn)
    columns = learn_columns(rows)
    maps.draw_clusters(ax := _axes(ax), columns, columns.matrix(rows), labels[drawn], np.zeros(len(drawn), bool))
    return ax


def _tally(forest: Any, X: Table) -> Any:
    table = as_table(X)
    scores = forest.anomaly_score(table)
    tally = Tally(forest.model_, for_report=True)
    tally.add(table, scores)
    return tally


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # chooses a window system, which a caller with axes may not want

        ax = styled(pyplot.figure(figsize=(8, 4.5), layout="constrained").add_subplot())
    return ax
