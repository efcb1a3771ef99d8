"""The detectors of the paper's Table 6, and ours. Each takes a task and scores its test rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from hiforest.model.fitting import fit_model
from hiforest.model.settings import Settings
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, OneClassSVM

from benchmarks.intrusion_data import Task
from hiforest.model.groups import fit_grouped

PAPER_TREES, PAPER_ROWS = 1024, 512
SVM_ROWS = 4000


def encoded(task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training, known and test rows for the peers: categories one-hot, numbers standardised."""
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ).fit(task.train)
    rows = encoder.transform(pd.concat([task.train, task.known, task.test]))
    return tuple(np.split(rows, np.cumsum([len(task.train), len(task.known)])))


def _svm_rows(train: np.ndarray, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(train)[:SVM_ROWS]


def one_class_svm(task: Task) -> np.ndarray:
    train, _, test = encoded(task)
    return -OneClassSVM(nu=0.1).fit(_svm_rows(train, task.seed)).decision_function(test)


def two_class_svm(task: Task) -> np.ndarray:
    train, known, test = encoded(task)
    rows = np.vstack([known, _svm_rows(train, task.seed)])
    return SVC(class_weight="balanced").fit(rows, np.arange(len(rows)) < len(known)).decision_function(test)


def plain_forest(task: Task) -> np.ndarray:
    train, _, test = encoded(task)
    forest = IsolationForest(n_estimators=PAPER_TREES, max_samples=min(PAPER_ROWS, len(train)), random_state=task.seed)
    return -forest.fit(train).score_samples(test)


def published_hif(task: Task) -> np.ndarray:
    """HIF1 without labels and HIF2 with them, at the paper's size and its usual weights."""
    train, known, test = encoded(task)
    settings = Settings("paper", PAPER_TREES, min(PAPER_ROWS, len(train)), novelty=not task.dirty, seed=task.seed)
    return fit_model(train, settings, anomalies=known if len(known) else None).score(test)


def _labels(task: Task) -> dict:
    return {"anomalies": task.known, "kinds": task.known_kinds} if len(task.known) else {}


def ours(task: Task) -> np.ndarray:
    return fit_model(task.train, Settings(novelty=not task.dirty, seed=task.seed), **_labels(task)).score(task.test)


def ours_by_service(task: Task) -> np.ndarray:
    settings = Settings(novelty=not task.dirty, seed=task.seed)
    return fit_grouped(task.train, "service", settings, **_labels(task)).score(task.test)


def without_labels(detector: Callable[[Task], np.ndarray]) -> Callable[[Task], np.ndarray]:
    return lambda task: detector(task._replace(known=task.known[:0], known_kinds=[]))


PEERS = {
    "one-class SVM": one_class_svm,
    "two-class SVM": two_class_svm,
    "IF": plain_forest,
    "HIF1": without_labels(published_hif),
    "HIF2": published_hif,
}
OURS = {"ours, no labels": without_labels(ours), "ours": ours}
USE_LABELS = ("two-class SVM", "HIF2", "ours")
