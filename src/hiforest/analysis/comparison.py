"""Run hiforest and three other detectors on the same rows, each at its default settings."""

import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.covariance import MinCovDet
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.svm import OneClassSVM

from hiforest.analysis.features import standardiser
from hiforest.estimators.hybrid import HybridIsolationForest
from hiforest.estimators.plain import IsolationForest
from hiforest.model.columns import learn_columns
from hiforest.model.containers import Table

DETECTORS = ("HIF", "HIF as published", "Isolation forest", "Robust covariance", "One-class SVM")
MOST_COVARIANCE_COLUMNS = 150  # its time grows with the cube of this

Scorer = Callable[[Table], np.ndarray]


class Task(NamedTuple):
    name: str
    train: Table
    test: Table
    is_anomaly: np.ndarray  # for each test row
    novelty: bool = False  # whether the training rows are all normal
    weights: np.ndarray | None = None  # how many of the table's rows each test row stands for

    @property
    def anomaly_share(self) -> float:
        return float(np.average(self.is_anomaly, weights=self.weights))


class Result(NamedTuple):
    """One detector on one task. Where it cannot run, only `failure` is set: it follows "was not run"."""

    detector: str
    auc: float | None = None
    average_precision: float | None = None
    scores: np.ndarray | None = None  # of the test rows
    scorer: Scorer | None = None
    failure: str | None = None


class Trial(NamedTuple):
    task: Task
    results: list[Result]


class _Unsuited(Exception):
    """The detector cannot be fitted on these rows."""


def run_task(task: Task, seed: int) -> Iterator[Result]:
    for detector in DETECTORS:
        try:
            scorer = _fit(detector, task, seed)
        except _Unsuited as failure:
            yield Result(detector, failure=str(failure))
            continue
        scores = np.nan_to_num(scorer(task.test))
        auc = float(roc_auc_score(task.is_anomaly, scores))
        precision = float(average_precision_score(task.is_anomaly, scores, sample_weight=task.weights))
        yield Result(detector, auc, precision, scores, scorer)


def _fit(detector: str, task: Task, seed: int) -> Scorer:
    if detector == "Isolation forest":
        return IsolationForest(random_state=seed).fit(task.train).anomaly_score
    if detector.startswith("HIF"):
        scoring = "robust" if detector == "HIF" else "paper"
        forest = HybridIsolationForest(scoring=scoring, novelty=task.novelty, random_state=seed)
        return forest.fit(task.train).anomaly_score
    # These two need complete rows of numbers on one scale.
    columns = learn_columns(task.train)
    train = columns.matrix(task.train)
    standardise = standardiser(train)
    train = standardise(train)
    if detector == "One-class SVM":
        machine = OneClassSVM().fit(train)
        return lambda rows: -machine.decision_function(standardise(columns.matrix(rows)))
    distance = _robust_distance(train, seed)
    return lambda rows: distance(standardise(columns.matrix(rows)))


def _robust_distance(train: np.ndarray, seed: int) -> Scorer:
    rows, width = train.shape
    if width > MOST_COVARIANCE_COLUMNS:
        raise _Unsuited(f"above {MOST_COVARIANCE_COLUMNS} features, where it is too slow")
    if rows <= width:
        raise _Unsuited("because it needs more rows than features")
    # It minimises a determinant, which one constant or dependent column would hold at 0.
    _, spreads, axes = np.linalg.svd(train - train.mean(axis=0), full_matrices=False)
    varying = axes[spreads > 1e-8 * spreads[0]].T
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns at every step where the central rows are alike in some column
        try:
            covariance = MinCovDet(random_state=seed).fit(train @ varying)
        except ValueError as error:
            raise _Unsuited("because too many rows are alike for it to find a covariance") from error
    return lambda rows: covariance.mahalanobis(rows @ varying)
