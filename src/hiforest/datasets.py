"""Generated data sets that show where outlier detectors succeed and fail."""

from typing import NamedTuple

import numpy as np

Seed = int | np.random.Generator | None

OUTLIER = -1
RING_CLUSTERS = (((3.0, 3.0), 0.25), ((0.0, 0.0), 0.5), ((-3.0, -3.0), 0.25))  # centre, variance


class Dataset(NamedTuple):
    """Rows in random order, with the truth about each.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_columns)
    labels : ndarray of int
        Each row's cluster, or -1 for an outlier.
    """

    X: np.ndarray
    labels: np.ndarray

    @property
    def is_outlier(self) -> np.ndarray:
        return self.labels == OUTLIER


class RingExperiment(NamedTuple):
    """The data of the Hybrid Isolation Forest paper's synthetic experiment.

    Attributes
    ----------
    train : ndarray of shape (n_rows, 2)
        Normal rows, in the ring.
    known : ndarray of shape (n_known, 2)
        Labelled anomalies, from the first cluster.
    test : ndarray of shape (4 * n_rows, 2)
        Fresh normal rows, then three clusters of anomalies.
    groups : ndarray of int
        For each test row: 0 if normal, 1 upper right, 2 in the ring's centre, 3 lower left.
    """

    train: np.ndarray
    known: np.ndarray
    test: np.ndarray
    groups: np.ndarray

    @property
    def is_outlier(self) -> np.ndarray:
        return self.groups > 0


def make_ring(n_rows: int = 1000, *, n_known: int = 5, random_state: Seed = 0) -> RingExperiment:
    """A ring of normal rows with radii 1.5 and 4, and anomalies on both sides of it and in its centre.

    This is the experiment of Marteau, Soheily-Khah and Béchet (2017). Angle and radius are uniform.
    """
    rng = np.random.default_rng(random_state)

    def ring() -> np.ndarray:
        return _polar(rng.uniform(1.5, 4, n_rows), rng.uniform(0, 2 * np.pi, n_rows))

    def cluster(index: int, count: int) -> np.ndarray:
        centre, variance = RING_CLUSTERS[index]
        return rng.normal(centre, np.sqrt(variance), (count, 2))

    train = ring()
    test = np.vstack([ring(), *(cluster(index, n_rows) for index in range(len(RING_CLUSTERS)))])
    return RingExperiment(train, cluster(0, n_known), test, np.repeat(np.arange(4), n_rows))


def make_blobs(
    n_rows: int = 1000,
    n_columns: int = 2,
    *,
    n_clusters: int = 3,
    outlier_share: float = 0.05,
    random_state: Seed = 0,
) -> Dataset:
    """Round Gaussian clusters of unit spread, with outliers scattered between and around them.

    With `n_clusters=1` this is the Gaussian data that robust covariance assumes.
    """
    rng = np.random.default_rng(random_state)
    labels = np.arange(_inlier_count(n_rows, outlier_share)) % n_clusters
    rows = _centres(rng, n_clusters, n_columns, 8.0)[labels] + rng.normal(size=(len(labels), n_columns))
    return _scattered(rng, Dataset(rows, labels), n_rows, clearance=1.5)


def make_shapes(n_rows: int = 1000, *, outlier_share: float = 0.05, random_state: Seed = 0) -> Dataset:
    """Four non-Gaussian clusters in two columns (a ring, two crescents, a skewed streak), with outliers."""
    rng = np.random.default_rng(random_state)
    labels = np.arange(_inlier_count(n_rows, outlier_share)) % 4
    along, across = rng.uniform(size=len(labels)), rng.normal(0, 0.18, len(labels))
    shapes = np.array(
        [
            _polar(2.6 + across, 2 * np.pi * along) + np.array([-4.5, 3.0]),
            _polar(2.6 + across, np.pi * along) + np.array([3.0, 2.5]),
            _polar(2.6 + across, -np.pi * along) + np.array([5.6, 2.5]),
            np.column_stack([12 * along**2 - 6, across * (1 + along) - 2 * along**2 - 2.5]),
        ]
    )
    return _scattered(rng, Dataset(shapes[labels, np.arange(len(labels))], labels), n_rows, clearance=0.7)


def make_features(
    n_rows: int = 3000,
    n_columns: int = 24,
    *,
    n_clusters: int = 5,
    outlier_share: float = 0.03,
    random_state: Seed = 0,
) -> Dataset:
    """Skewed, correlated clusters like features extracted from signals, some rows of them corrupted.

    A corrupted row has a spike in one cell, a wrong gain, or is noise. A few of them wreck PCA and k-means.
    """
    rng = np.random.default_rng(random_state)
    rank = min(n_columns, max(n_clusters, 2))
    labels = np.arange(n_rows) % n_clusters
    hidden = _centres(rng, n_clusters, rank, 7.0)[labels] + rng.gamma(4, 0.5, (n_rows, rank))
    mixing = np.linalg.qr(rng.normal(size=(n_columns, rank)))[0].T
    rows = 10 + hidden @ mixing + rng.normal(0, 0.15, (n_rows, n_columns))
    low, high, span = rows.min(), rows.max(), np.ptp(rows)
    corrupted = np.arange(_inlier_count(n_rows, outlier_share), n_rows)
    spikes, gains, noise = np.array_split(corrupted, 3)
    rows[spikes, rng.integers(n_columns, size=len(spikes))] += span * rng.uniform(10, 60, len(spikes))
    rows[gains] *= rng.uniform(3, 10, (len(gains), 1))
    rows[noise] = rng.uniform(low - 2.5 * span, high + 2.5 * span, (len(noise), n_columns))
    labels[corrupted] = OUTLIER
    return _shuffled(rng, rows, labels)


def make_noisy_blobs(
    n_rows: int = 2000,
    n_noise_columns: int = 512,
    *,
    n_columns: int = 8,
    n_clusters: int = 5,
    outlier_share: float = 0.02,
    random_state: Seed = 0,
) -> Dataset:
    """`make_blobs` in the first `n_columns`, then columns of Gaussian noise as widely spread as those.

    One seed gives the same first columns for any number of noise columns.
    """
    rng = np.random.default_rng(random_state)
    rows, labels = make_blobs(n_rows, n_columns, n_clusters=n_clusters, outlier_share=outlier_share, random_state=rng)
    noise = rng.normal(0, rows.std(axis=0).mean(), (n_noise_columns, n_rows))
    return Dataset(np.hstack([rows, noise.T]), labels)


def _inlier_count(n_rows: int, outlier_share: float) -> int:
    if n_rows < 2 or not 0 <= outlier_share <= 0.5:
        raise ValueError(f"Need 2 or more rows and a share from 0 to 0.5, got {n_rows} and {outlier_share}.")
    return n_rows - round(n_rows * outlier_share)


def _polar(radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def _centres(rng: np.random.Generator, count: int, n_columns: int, apart: float) -> np.ndarray:
    """The most evenly spread of some random layouts, scaled to put its two closest centres `apart`."""
    if count == 1:
        return np.zeros((1, n_columns))
    layouts = rng.uniform(-1, 1, (20, count, n_columns))
    first, second = np.triu_indices(count, 1)
    closest = [np.linalg.norm(layout[first] - layout[second], axis=1).min() for layout in layouts]
    return layouts[np.argmax(closest)] * apart / max(closest)


def _scattered(rng: np.random.Generator, inliers: Dataset, n_rows: int, clearance: float) -> Dataset:
    """Fill up to `n_rows` with uniform outliers, none of them within `clearance` of a cluster's rows."""
    rows, labels = inliers
    landmarks = rows[:1000]
    margin = 0.1 * np.ptp(rows, axis=0) + 2 * clearance
    low, high = rows.min(axis=0) - margin, rows.max(axis=0) + margin
    parts, needed = [rows], n_rows - len(rows)
    while needed:
        drawn = rng.uniform(low, high, (min(needed, 1000), rows.shape[1]))
        squares = (drawn**2).sum(axis=1)[:, None] - 2 * drawn @ landmarks.T + (landmarks**2).sum(axis=1)
        parts.append(drawn[squares.min(axis=1) > clearance**2])
        needed -= len(parts[-1])
    return _shuffled(rng, np.vstack(parts), np.pad(labels, (0, n_rows - len(rows)), constant_values=OUTLIER))


def _shuffled(rng: np.random.Generator, rows: np.ndarray, labels: np.ndarray) -> Dataset:
    order = rng.permutation(len(rows))
    return Dataset(rows[order], labels[order])
