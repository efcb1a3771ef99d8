"""Draw the pictures in docs/pictures again: python docs/draw_pictures.py"""

import io
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from hiforest import HybridIsolationForest, datasets
from hiforest.analysis.comparison import Trial, run_task
from hiforest.analysis.experiments import concentration, noise_tasks, plane_tasks
from hiforest.report.charts import draw_clusters
from hiforest.report.comparison import boundary_figure, curse_figure
from hiforest.report.plots import plot_scores
from hiforest.report.rendering import FLAGGED, KEPT, heading, new_figure


def features_figure(data: datasets.Dataset) -> Figure:
    figure, (rows, spread) = new_figure(columns=2, height=3.0)
    rows.plot(data.X[data.is_outlier][:6].T, color=FLAGGED, linewidth=0.8)
    rows.plot(data.X[~data.is_outlier][:60].T, color=KEPT, linewidth=0.6)
    rows.set(xlabel="feature", ylabel="value")
    heading(rows, "60 good rows and 6 corrupted ones")
    spread.hist(data.X[~data.is_outlier, 0], 60, color=KEPT)
    spread.set(xlabel="value", ylabel="rows")
    heading(spread, "The first feature, in the good rows")
    return figure


def scores_figure(forest: HybridIsolationForest, X: np.ndarray) -> Figure:
    figure, (axes,) = new_figure(height=2.8)
    plot_scores(forest, X, axes)
    return figure


def pca_figure(data: datasets.Dataset, keep: np.ndarray) -> Figure:
    figure, panels = new_figure(columns=3, height=3.1)
    dirty = PCA(2).fit_transform(data.X)
    views = {
        "PCA of all rows": (dirty, np.ones_like(keep)),
        "PCA, then cleaning": (dirty[keep], keep),
        "Cleaning, then PCA": (PCA(2).fit_transform(data.X[keep]), keep),
    }
    for axes, (title, (points, rows)) in zip(panels, views.items(), strict=True):
        draw_clusters(axes, points, data.labels[rows], data.is_outlier[rows])
        heading(axes, title)
    return figure


def clusters_figure(X: np.ndarray, keep: np.ndarray) -> Figure:
    """Both results on the same map, that of the kept rows."""
    figure, panels = new_figure(columns=2, height=3.6)
    points = PCA(2).fit_transform(X[keep])
    clusterer = make_pipeline(PCA(5), KMeans(5, n_init=10, random_state=0))
    results = {
        "k-means without cleaning": clusterer.fit_predict(X)[keep],
        "k-means with cleaning": clusterer.fit_predict(X[keep]),
    }
    for axes, (title, labels) in zip(panels, results.items(), strict=True):
        draw_clusters(axes, points, labels, np.zeros(len(points), bool))
        heading(axes, title)
    return figure


def save(figure: Figure, path: Path) -> None:
    """With a palette, which makes the file about a third of the size."""
    drawing = io.BytesIO()
    figure.savefig(drawing, format="png", dpi=100)
    Image.open(drawing).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def main(folder: Path) -> None:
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
        "curse": curse_figure(noisy, [concentration(trial.task.train) for trial in noisy]),
    }
    for name, figure in figures.items():
        save(figure, folder / f"{name}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "pictures")
