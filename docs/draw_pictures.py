"""Draw the pictures in docs/pictures again: python docs/draw_pictures.py"""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from hiforest import HybridIsolationForest, datasets
from hiforest.analysis.comparison import Trial, run_task
from hiforest.analysis.experiments import concentration, noise_tasks, plane_tasks
from hiforest.report.comparison import boundary_figure, draw_aucs, draw_distances
from hiforest.report.maps import crosses, dots
from hiforest.report.plots import plot_map, plot_scores
from hiforest.report.rendering import FLAGGED, INK, KEPT, cluster_colours, new_figure


def titled(*titles: str, height: float = 3.3) -> tuple[Figure, list[Axes]]:
    figure, panels = new_figure(columns=len(titles), height=height)
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, loc="left", fontweight="bold", fontsize=11, color=INK)
    return figure, panels


def scatter(axes: Axes, points: np.ndarray, labels: np.ndarray) -> None:
    crosses(axes, points[labels < 0], FLAGGED)
    dots(axes, points[labels >= 0], cluster_colours(labels[labels >= 0]), alpha=0.7)
    axes.set(xlabel="first component", ylabel="second component", xticks=[], yticks=[])


def features_figure(data: datasets.Dataset) -> Figure:
    figure, (rows, spread) = titled(
        "60 good rows and 6 corrupted ones", "The first feature, in the good rows", height=3
    )
    rows.plot(data.X[data.is_outlier][:6].T, color=FLAGGED, linewidth=0.8)
    rows.plot(data.X[~data.is_outlier][:60].T, color=KEPT, linewidth=0.6)
    rows.set(xlabel="feature", ylabel="value")
    spread.hist(data.X[~data.is_outlier, 0], 60, color=KEPT)
    spread.set(xlabel="value", ylabel="rows")
    return figure


def scores_figure(forest: HybridIsolationForest, X: np.ndarray) -> Figure:
    figure, (scores, plane) = new_figure(columns=2, height=3.3)
    plot_scores(forest, X, scores)
    plot_map(forest, X, plane)
    return figure


def pca_figure(data: datasets.Dataset, keep: np.ndarray) -> Figure:
    figure, (dirty, cleaned, held) = titled("PCA of all rows", "PCA of the kept rows", "What the components hold")
    points, good = PCA(2).fit_transform(data.X), data.X[~data.is_outlier]
    scatter(dirty, points, data.labels)
    speck, arrow = np.median(points, axis=0), {"arrowstyle": "->", "color": INK, "shrinkB": 4}
    dirty.annotate("all the good rows", speck, (0.4, 0.55), textcoords="axes fraction", color=INK, arrowprops=arrow)
    scatter(cleaned, PCA(2).fit_transform(data.X[keep]), data.labels[keep])
    for rows, colour, name in ((data.X[keep], KEPT, "cleaned first"), (data.X, FLAGGED, "not cleaned")):
        shares = PCA(10).fit(rows).transform(good).var(axis=0).cumsum() / good.var(axis=0).sum()
        held.plot(range(1, 11), shares, "o-", markersize=4, color=colour, label=name)
    held.set(xlabel="components", ylabel="share of the good rows' variance", ylim=(0, 1.03))
    held.yaxis.set_major_formatter(PercentFormatter(1))
    held.legend(frameon=False, loc="center right", bbox_to_anchor=(1, 0.68), fontsize=9)
    return figure


def clusters_figure(X: np.ndarray, keep: np.ndarray) -> Figure:
    """Both results on the same map, that of the kept rows."""
    figure, (without, cleaned) = titled("k-means without cleaning", "k-means with cleaning")
    points = PCA(2).fit_transform(X[keep])
    clusterer = make_pipeline(PCA(5), KMeans(5, n_init=10, random_state=0))
    scatter(without, points, clusterer.fit_predict(X)[keep])
    scatter(cleaned, points, clusterer.fit_predict(X[keep]))
    return figure


def curse_figure(trials: list[Trial]) -> Figure:
    figure, (distances, aucs) = titled("Distances become alike", "Detectors, as noise is added", height=3.6)
    draw_distances(distances, [concentration(trial.task.train) for trial in trials])
    draw_aucs(aucs, trials)
    return figure


def save(figure: Figure, path: Path) -> None:
    """With a palette, which makes the file about a third of the size."""
    drawing = io.BytesIO()
    figure.savefig(drawing, format="png", dpi=100)
    Image.open(drawing).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def main() -> None:
    data = datasets.make_features()
    forest = HybridIsolationForest(random_state=0).fit(data.X)
    keep = ~forest.is_outlier(data.X)
    planes, noisy = (
        [Trial(task, list(run_task(task, 0))) for task in tasks(0)] for tasks in (plane_tasks, noise_tasks)
    )
    figures = {
        "features": features_figure(data),
        "scores": scores_figure(forest, data.X),
        "pca": pca_figure(data, keep),
        "clusters": clusters_figure(data.X, keep),
        "boundaries": boundary_figure(planes),
        "curse": curse_figure(noisy),
    }
    for name, figure in figures.items():
        save(figure, Path(__file__).parent / "pictures" / f"{name}.png")


if __name__ == "__main__":
    main()
