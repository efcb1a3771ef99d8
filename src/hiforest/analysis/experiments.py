"""The tasks on which `hiforest compare` sets detectors side by side."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances

from hiforest import datasets
from hiforest.analysis.comparison import Task
from hiforest.analysis.features import standardiser, subsample
from hiforest.model.columns import Table, take_rows

NOISE_COLUMNS = (0, 8, 32, 128, 512)
MOST_TRAINING_ROWS = 5000  # the SVM's time grows with the square of this

_QUERIES = 100


class Concentration(NamedTuple):
    """How alike the distances between rows have become."""

    columns: int
    contrast: float  # the median over rows of (farthest - nearest) / nearest
    distances: np.ndarray  # each divided by their mean


def plane_tasks(seed: int) -> list[Task]:
    """Three sets in two columns, where a detector's boundary can be drawn."""
    ring = datasets.make_ring(random_state=seed)
    return [
        _uncleaned("Gaussian", datasets.make_blobs(n_clusters=1, random_state=seed)),
        _uncleaned("Non-Gaussian clusters", datasets.make_shapes(random_state=seed)),
        Task("Ring", ring.train, ring.test, ring.is_outlier, novelty=True),
    ]


def noise_tasks(seed: int) -> list[Task]:
    """The same clusters and outliers, beside more and more columns of noise."""
    return [
        _uncleaned(f"+{noise} noise columns", datasets.make_noisy_blobs(2000, noise, random_state=seed))
        for noise in NOISE_COLUMNS
    ]


def concentration(rows: np.ndarray) -> Concentration:
    rows = standardiser(rows)(rows)
    distances = pairwise_distances(rows[:_QUERIES], rows[_QUERIES:])
    contrast = np.median(distances.max(axis=1) / distances.min(axis=1) - 1)
    return Concentration(rows.shape[1], float(contrast), distances.ravel() / distances.mean())


def labelled_task(name: str, table: Table, is_anomaly: np.ndarray, novelty: bool, seed: int) -> Task:
    """With `novelty`, detectors learn from half the normal rows, and rank all the other rows."""
    test = np.arange(len(is_anomaly))
    if novelty:
        normal = test[~is_anomaly[test]]
        train = normal[subsample(len(normal), min(len(normal) // 2, MOST_TRAINING_ROWS), seed)]
        test = np.setdiff1d(test, train)
    else:
        train = test[subsample(len(test), MOST_TRAINING_ROWS, seed)]
    anomalies = int(is_anomaly[test].sum())
    if not 0 < anomalies < len(test):
        raise ValueError(
            f"A comparison needs both anomalies and normal rows, but {anomalies:,} of the {len(test):,} rows "
            "sampled are anomalies: check --label, and name the normal rows' label with --normal."
        )
    return Task(name, take_rows(table, train), take_rows(table, test), is_anomaly[test], novelty)


def _uncleaned(name: str, dataset: datasets.Dataset) -> Task:
    return Task(name, dataset.X, dataset.X, dataset.is_outlier)
