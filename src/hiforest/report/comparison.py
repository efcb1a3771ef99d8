"""The figures and pages of `hiforest compare`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter
from sklearn.metrics import precision_recall_curve, roc_curve

from hiforest.analysis.comparison import DETECTORS, Result, Task, Trial
from hiforest.analysis.experiments import Concentration
from hiforest.report.maps import dots
from hiforest.report.rendering import FLAGGED, INK, KEPT, MUTED, PALETTE, new_figure, new_panel, picture, render
from hiforest.wording import count, percent

_GRID = 120
_ENCLOSED = 0.98
_COMMON = 0.3
_COLOURS = dict(zip(DETECTORS, (FLAGGED, *PALETTE), strict=False))


def render_experiments(planes: list[Trial], noisy: list[Trial], spreads: list[Concentration], seed: int) -> str:
    draw_distances(distances := new_panel(), spreads)
    draw_aucs(aucs := new_panel(), noisy)
    return render(
        "experiments.html",
        title="Five outlier detectors, side by side",
        detectors=DETECTORS,
        planes=planes,
        noisy=noisy,
        spreads=spreads,
        seed=seed,
        enclosed=_ENCLOSED,
        boundaries=picture(boundary_figure(planes)),
        distances=picture(distances),
        aucs=picture(aucs),
    )


def render_labelled(trial: Trial, label: str) -> str:
    task, roc, precise = trial.task, new_panel(), new_panel()
    for result in trial.results:
        if not result.failure:
            false_alarms, found, _ = roc_curve(task.is_anomaly, result.scores)
            roc.plot(false_alarms, found, **_line(result.detector))
            precision, found, _ = precision_recall_curve(task.is_anomaly, result.scores, sample_weight=task.weights)
            precise.plot(found[:-1], precision[:-1], drawstyle="steps-post", **_line(result.detector))
    for axes, heights in ((roc, [0, 1]), (precise, [task.anomaly_share] * 2)):
        axes.plot([0, 1], heights, color=MUTED, linewidth=1, linestyle=":", label="chance")
        axes.set_ylim(-0.02, 1.02)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    roc.set(xlabel="normal rows flagged", ylabel="anomalies found")
    precise.set(xlabel="anomalies found", ylabel="flagged rows that are anomalies")
    roc.legend(frameon=False, loc="lower right", fontsize=9)
    pictures = {"roc": picture(roc), "precision": picture(precise)}
    return render("labelled.html", title=task.name, trial=trial, label=label, protocol=protocol(task), **pictures)


def protocol(task: Task) -> str:
    """What the detectors learned from and ranked, in words."""
    anomalies = int(task.is_anomaly.sum())
    learned = count(len(task.train), "normal row" if task.novelty else "row")
    normal = count(len(task.test) - anomalies, "other normal row" if task.novelty else "normal row")
    words = f"Each detector learned from {learned}, without labels. It then ranked {normal} and {anomalies:,} "
    words += "anomaly" if anomalies == 1 else "anomalies"
    sampled = task.weights is not None and task.weights.max() > 1
    words += ", a random sample weighted to stand for the whole table." if sampled else "."
    if not task.novelty and task.anomaly_share > _COMMON:
        words += f" At {percent(task.anomaly_share)} of the rows, anomalies are too common to stand out: try --novelty."
    return words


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
    if result.scorer is None or result.scores is None:
        return
    low, high = task.test.min(axis=0), task.test.max(axis=0)
    x, y = np.meshgrid(*np.linspace(low - 0.04 * (high - low), high + 0.04 * (high - low), _GRID).T)
    scores = result.scorer(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    line = np.quantile(result.scores[~task.is_anomaly], _ENCLOSED)
    axes.set_facecolor("#f3f5f7")
    axes.contourf(x, y, scores, [-np.inf, line], colors="#cfe0f1")
    axes.contour(x, y, scores, [line], colors=KEPT, linewidths=0.9, linestyles="solid")
    dots(axes, task.test[~task.is_anomaly], INK, s=1.2, alpha=0.6)
    anomalies = task.test[task.is_anomaly]
    dots(axes, anomalies[:: 1 + len(anomalies) // 300], FLAGGED, s=5)
    axes.set_xlabel(f"AUC {result.auc:.3f}", color=INK, labelpad=2)


def draw_distances(axes: Axes, spreads: Sequence[Concentration]) -> None:
    for spread, shade in zip(spreads, np.linspace(0.35, 1, len(spreads)), strict=True):
        density, edges = np.histogram(spread.distances, 120, (0, 2), density=True)
        middles = (edges[1:] + edges[:-1]) / 2
        axes.plot(middles, density, color=colormaps["Blues"](shade), label=f"{spread.columns} columns")
    axes.set(xlabel="distance between two rows, over the mean", ylabel="pairs of rows", yticks=[])
    axes.legend(frameon=False, loc="upper left", fontsize=9)


def draw_aucs(axes: Axes, trials: Sequence[Trial]) -> None:
    widths = [task.train.shape[1] for task, _ in trials]
    for index, detector in enumerate(DETECTORS):
        aucs = np.array([results[index].auc for _, results in trials], float)
        axes.plot(widths, aucs, marker="o", markersize=4, **_line(detector))
    axes.axhline(0.5, color=MUTED, linewidth=1, linestyle=":", label="chance")
    axes.set(xscale="log", xlabel="columns", ylabel="ROC AUC", ylim=(0, 1.03))
    axes.set_xticks(widths, list(map(str, widths)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.legend(frameon=False, loc="lower left", fontsize=9)


def _line(detector: str) -> dict[str, Any]:
    return {"color": _COLOURS[detector], "label": detector, "zorder": 9 - DETECTORS.index(detector)}
