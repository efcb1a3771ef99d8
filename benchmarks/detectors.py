"""Our detector and its peers, behind one call: a task in, the test rows' scores out."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import hiforest


class Task(NamedTuple):
    train: Any
    test: Any  # the very same object as `train` when a table is scored against itself
    anomalous: np.ndarray  # the truth about the test rows
    seed: int
    novelty: bool = False
    known: Any = None  # labelled anomalies


Detector = Callable[[Task], np.ndarray]


def hybrid(task: Task, **parameters: Any) -> np.ndarray:
    forest = hiforest.HybridIsolationForest(novelty=task.novelty, random_state=task.seed, **parameters).fit(task.train)
    if task.known is not None:
        forest.add_anomalies(task.known)
    return forest.anomaly_score(task.test)


def plain(task: Task) -> np.ndarray:
    return hiforest.IsolationForest(random_state=task.seed).fit(task.train).anomaly_score(task.test)


def standardised(task: Task) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(task.train)
    return scaler.transform(task.train), scaler.transform(task.test)


def scikit_learn_forest(task: Task) -> np.ndarray:
    from sklearn.ensemble import IsolationForest

    return -IsolationForest(random_state=task.seed).fit(task.train).score_samples(task.test)


def one_class_svm(task: Task) -> np.ndarray:
    from sklearn.svm import OneClassSVM

    train, test = standardised(task)
    return -OneClassSVM().fit(train).score_samples(test)


def robust_covariance(task: Task) -> np.ndarray:
    """On at most 1,000 rows and 50 principal components, past which it takes minutes or is singular."""
    from sklearn.covariance import MinCovDet
    from sklearn.decomposition import PCA

    train, test = standardised(task)
    reduction = PCA(min(50, *train.shape), random_state=task.seed).fit(train)
    covariance = MinCovDet(support_fraction=0.9, random_state=task.seed).fit(reduction.transform(train[:1000]))
    return covariance.mahalanobis(reduction.transform(test))


def neighbour(task: Task, rank: int) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    train, test = standardised(task)
    search = NearestNeighbors(n_neighbors=min(rank, len(train) - 1)).fit(train)
    return search.kneighbors(None if task.test is task.train else test)[0][:, -1]


def inne(task: Task) -> np.ndarray:
    from pyod.models.inne import INNE

    train, test = standardised(task)
    return INNE(random_state=task.seed).fit(train).decision_function(test)


def ecod(task: Task) -> np.ndarray:
    from pyod.models.ecod import ECOD

    return ECOD().fit(task.train).decision_function(task.test)


def pine_forest(task: Task) -> np.ndarray:
    from coniferest.label import Label
    from coniferest.pineforest import PineForest

    forest = PineForest(random_seed=task.seed, n_subsamples=min(256, len(task.train)))
    train, test = (np.ascontiguousarray(rows, float) for rows in (task.train, task.test))
    if task.known is None:
        return -forest.fit(train).score_samples(test)
    known = np.ascontiguousarray(task.known, float)
    return -forest.fit_known(train, known, np.full(len(known), Label.ANOMALY)).score_samples(test)


OURS: dict[str, Detector] = {
    "**hiforest**": hybrid,
    'hiforest, `scoring="paper"`': partial(hybrid, scoring="paper"),
    "hiforest's plain IF": plain,
}
PEERS: dict[str, Detector] = {
    "scikit-learn's IF": scikit_learn_forest,
    "one-class SVM": one_class_svm,
    "robust covariance": robust_covariance,
    "5th neighbour": partial(neighbour, rank=5),
    "50th neighbour": partial(neighbour, rank=50),
    "PyOD's INNE": inne,
    "PyOD's ECOD": ecod,
    "coniferest's PineForest": pine_forest,
}
