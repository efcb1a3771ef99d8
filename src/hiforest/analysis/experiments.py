"""The tasks on which `hiforest compare` sets detectors side by side."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances

from hiforest import datasets
from hiforest.analysis.comparison import Task
from hiforest.analysis.features import standardiser, subsample
from hiforest.model.containers import Table, take_rows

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
        _uncleaned(f"{noise} noise columns", datasets.make_noisy_blobs(2000, noise, random_state=seed))
        for noise in NOISE_COLUMNS
    ]


def concentration(rows: np.ndarray) -> Concentration:
    rows = standardiser(rows)(rows)
    distances = pairwise_distances(rows[:_QUERIES], rows[_QUERIES:])
    contrast = np.median(distances.max(axis=1) / distances.min(axis=1) - 1)
    return Concentration(rows.shape[1], float(contrast), distances.ravel() / distances.mean())


def labelled_task(
    name: str, table: Table, is_anomaly: np.ndarray, weights: np.ndarray, novelty: bool, seed: int
) -> Task:
    """From a sample in which each row stands for `weights` rows, alike for all normal rows and for all anomalies.

    With `novelty`, detectors learn from half the normal rows, and rank all the other rows.
    """
    rows, weights = np.arange(len(weights)), weights.copy()
    if novelty:
        normal = rows[~is_anomaly]
        train = normal[subsample(len(normal), min(len(normal) // 2, MOST_TRAINING_ROWS), seed)]
        weights[normal] = (weights[normal].sum() - len(train)) / (len(normal) - len(train))
        test = np.setdiff1d(rows, train)
    else:
        # Anomalies are as common among the training rows as in the table, however many of them were sampled.
        fair = rows[np.random.default_rng([seed, 1]).random(len(rows)) < weights / weights.max()]
        train, test = fair[subsample(len(fair), MOST_TRAINING_ROWS, seed)], rows
    return Task(name, take_rows(table, train), take_rows(table, test), is_anomaly[test], novelty, weights[test])


def _uncleaned(name: str, dataset: datasets.Dataset) -> Task:
    return Task(name, dataset.X, dataset.X, dataset.is_outlier)
