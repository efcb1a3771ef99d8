"""The figures and pages of `hiforest compare`."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from hiforest.analysis.comparison import DETECTORS, Result, Task, Trial
from hiforest.analysis.experiments import Concentration
from hiforest.report.maps import dots
from hiforest.report.rendering import FLAGGED, INK, MUTED, PALETTE, RULE, heading, new_figure, picture, render

_GRID = 90
_ENCLOSED = 0.95
_COLOURS = dict(zip(DETECTORS, (FLAGGED, *PALETTE), strict=False))


def render_experiments(planes: list[Trial], noisy: list[Trial], spreads: list[Concentration], seed: int) -> str:
    return render(
        "experiments.html",
        title="Five outlier detectors, side by side",
        detectors=DETECTORS,
        planes=planes,
        noisy=noisy,
        spreads=spreads,
        seed=seed,
        boundaries=picture(boundary_figure(planes)),
        curse=picture(curse_figure(noisy, spreads)),
    )


def render_labelled(trial: Trial, label: str) -> str:
    figure, (roc, bars) = new_figure(columns=2, height=4.2)
    ran = [result for result in trial.results if not result.failure]
    for result in ran:
        roc.plot(*result.roc, color=_COLOURS[result.detector], label=result.detector)
    roc.plot([0, 1], [0, 1], color=RULE, linestyle=":", zorder=0)
    roc.set(xlabel="share of normal rows flagged", ylabel="share of anomalies found")
    roc.legend(frameon=False, loc="lower right", fontsize=9)
    names = [result.detector for result in ran]
    lengths = [result.average_precision or 0 for result in ran]
    bars.barh(names, lengths, 0.6, color=[_COLOURS[name] for name in names])
    bars.axvline(trial.task.is_anomaly.mean(), color=MUTED, linestyle=":")
    bars.set(xlabel="average precision (the dotted line is chance)", xlim=(0, 1))
    bars.invert_yaxis()
    return render("labelled.html", title=trial.task.name, trial=trial, label=label, curves=picture(figure))


def boundary_figure(trials: Sequence[Trial]) -> Figure:
    """A row of panels for each task, and a column for each detector."""
    figure, panels = new_figure(columns=len(DETECTORS), rows=len(trials), height=2.05)
    for row, (task, results) in enumerate(trials):
        for column, result in enumerate(results):
            axes = panels[row * len(DETECTORS) + column]
            _draw_boundary(axes, task, result)
            if row == 0:
                axes.set_title(result.detector, fontsize=10, color=INK)
            if column == 0:
                axes.set_ylabel(task.name, color=INK)
    return figure


def _draw_boundary(axes: Axes, task: Task, result: Result) -> None:
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    if result.scorer is None:
        return
    low, high = task.test.min(axis=0), task.test.max(axis=0)
    x, y = np.meshgrid(*np.linspace(low - 0.04 * (high - low), high + 0.04 * (high - low), _GRID).T)
    scores = result.scorer(np.column_stack([x.ravel(), y.ravel()]))
    # Shading by rank puts every detector's scores on one scale.
    ranks = np.searchsorted(np.sort(scores), scores).reshape(x.shape) / len(scores)
    extent = (x.min(), x.max(), y.min(), y.max())
    axes.imshow(
        -ranks,
        "Blues",
        vmin=-1.05,
        vmax=0.9,
        origin="lower",
        extent=extent,
        aspect="auto",
        interpolation="bilinear",
    )
    line = np.quantile(result.scorer(task.train), _ENCLOSED)
    axes.contour(x, y, scores.reshape(x.shape), [line], colors=INK, linewidths=0.9, linestyles="solid")
    dots(axes, task.test[~task.is_anomaly], "white", s=2)
    anomalies = task.test[task.is_anomaly]
    dots(axes, anomalies[:: 1 + len(anomalies) // 300], FLAGGED, s=5)
    axes.set_xlabel(f"AUC {result.auc:.3f}", color=INK, labelpad=2)


def curse_figure(trials: Sequence[Trial], spreads: Sequence[Concentration]) -> Figure:
    figure, (distances, ranking) = new_figure(columns=2, height=3.8)
    for spread, shade in zip(spreads, np.linspace(0.35, 1, len(spreads)), strict=True):
        density, edges = np.histogram(spread.distances, 120, (0, 2), density=True)
        middles = (edges[1:] + edges[:-1]) / 2
        distances.plot(middles, density, color=colormaps["Blues"](shade), label=f"{spread.columns} columns")
    distances.set(xlabel="distance between two rows, over the mean distance", yticks=[])
    widths = [spread.columns for spread in spreads]
    for index, detector in enumerate(DETECTORS):
        aucs = np.array([results[index].auc for _, results in trials], float)
        ranking.plot(widths, aucs, "o-", markersize=4, color=_COLOURS[detector], label=detector, zorder=9 - index)
    ranking.axhline(0.5, color=RULE, linestyle=":")
    ranking.set(xscale="log", xlabel="columns", ylabel="ROC AUC", ylim=(0, 1.03))
    ranking.set_xticks(widths, list(map(str, widths)))
    ranking.xaxis.set_minor_locator(NullLocator())
    distances.legend(frameon=False, loc="upper left", fontsize=9)
    ranking.legend(frameon=False, loc="lower left", fontsize=9)
    heading(distances, "Distances become alike")
    heading(ranking, "Detectors, as noise is added")
    return figure
