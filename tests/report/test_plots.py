import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError

from hiforest import CleanClustering, HybridIsolationForest, IsolationForest, datasets
from hiforest.report import plots


@pytest.fixture
def axes():
    return Figure().add_subplot()


@pytest.mark.parametrize("kind", [HybridIsolationForest, IsolationForest])
def test_the_histogram_splits_at_the_threshold(orders, axes, kind):
    forest = kind(contamination=0.05, random_state=0).fit(orders)
    kept, flagged = plots.plot_scores(forest, orders, axes).containers
    assert (kept.datavalues.sum(), flagged.datavalues.sum()) == (1140, 60)
    line = axes.lines[0].get_xdata()[0]
    assert max(bar.get_x() for bar in kept) < line <= min(bar.get_x() for bar in flagged)


def test_the_map_shows_every_row_of_a_small_table(forest, orders, axes):
    ordinary, *outliers = plots.plot_map(forest, orders, axes).collections
    assert len(ordinary.get_offsets()) == 1176
    assert sum(len(points.get_offsets()) for points in outliers) == 24


def test_bars_name_the_main_reason_and_loss(forest, orders):
    first, second = Figure().subplots(2)
    assert plots.plot_reasons(forest, orders, first).get_yticklabels()[0].get_text() == "price too high"
    assert plots.plot_removal(forest, orders, second).get_yticklabels()[0].get_text() == "shop: kiosk"


def test_clusters_are_drawn_without_the_outliers(axes):
    X = datasets.make_features(600, n_clusters=3).X
    clustering = CleanClustering(KMeans(3, random_state=0)).fit(X)
    (points,) = plots.plot_clusters(clustering, X, axes).collections
    assert len(points.get_offsets()) == np.count_nonzero(~clustering.outlier_mask_)
    assert len(np.unique(points.get_facecolors(), axis=0)) == 3
    with pytest.raises(ValueError, match="600 rows seen in fit"):
        plots.plot_clusters(clustering, X[:5], axes)


def test_without_axes_a_pyplot_figure_is_made(forest, orders):
    pyplot.switch_backend("agg")
    assert plots.plot_scores(forest, orders).figure is pyplot.gcf()
    pyplot.close("all")


def test_a_report_is_written_whole_or_not_at_all(forest, orders, tmp_path):
    with pytest.raises(NotFittedError):
        plots.write_report(HybridIsolationForest(), orders, tmp_path / "report.html")
    assert not list(tmp_path.iterdir())
    plots.write_report(forest, orders, tmp_path / "report.html", title="März")
    assert "<h1>März</h1>" in (tmp_path / "report.html").read_text(encoding="utf-8")
