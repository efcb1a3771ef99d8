"""The detectors of the paper's Table 6, and ours.

Each is fitted once on some traffic. It then gives the test rows' scores for any number of labelled attacks.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, OneClassSVM

from benchmarks.intrusion_data import Traffic
from hiforest.model.fitting import fit_model
from hiforest.model.groups import AnyModel, fit_grouped
from hiforest.model.settings import Settings

PAPER_TREES, PAPER_ROWS = 1024, 512
SVM_ROWS = 4000

Scores = Callable[[int], np.ndarray]


def one_class_svm(traffic: Traffic) -> Scores:
    traffic = _encoded(traffic)
    return cache(lambda _: -OneClassSVM(nu=0.1).fit(_svm_rows(traffic)).decision_function(traffic.test))


def two_class_svm(traffic: Traffic) -> Scores:
    traffic = _encoded(traffic)

    def scores(labels: int) -> np.ndarray:
        rows = np.vstack([traffic.attacks[:labels], _svm_rows(traffic)])
        is_attack = np.arange(len(rows)) < min(labels, len(traffic.attacks))
        return SVC(class_weight="balanced").fit(rows, is_attack).decision_function(traffic.test)

    return cache(scores)


def plain_forest(traffic: Traffic) -> Scores:
    traffic = _encoded(traffic)
    rows = min(PAPER_ROWS, len(traffic.train))
    forest = IsolationForest(n_estimators=PAPER_TREES, max_samples=rows, random_state=traffic.seed)
    return cache(lambda _: -forest.fit(traffic.train).score_samples(traffic.test))


def published_hif(traffic: Traffic) -> Scores:
    traffic = _encoded(traffic)
    settings = _settings(traffic)._replace(scoring="paper", n_estimators=PAPER_TREES, max_samples=PAPER_ROWS)
    return _taught(fit_model(traffic.train, settings), traffic)


def ours(traffic: Traffic) -> Scores:
    return _taught(fit_model(traffic.train, _settings(traffic)), traffic)


def ours_by_service(traffic: Traffic) -> Scores:
    return _taught(fit_grouped(traffic.train, "service", _settings(traffic)), traffic)


def _settings(traffic: Traffic) -> Settings:
    return Settings(novelty=not traffic.dirty, seed=traffic.seed)


def _taught(model: AnyModel, traffic: Traffic) -> Scores:
    return cache(
        lambda labels: model.with_anomalies(traffic.attacks[:labels], traffic.attack_kinds[:labels]).score(traffic.test)
    )


def _encoded(traffic: Traffic) -> Traffic:
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ).fit(traffic.train)
    rows = encoder.transform(pd.concat([traffic.train, traffic.attacks, traffic.test]))
    train, attacks, test = np.split(rows, np.cumsum([len(traffic.train), len(traffic.attacks)]))
    return traffic._replace(train=train, attacks=attacks, test=test)


def _svm_rows(traffic: Traffic) -> np.ndarray:
    return np.random.default_rng(traffic.seed).permutation(traffic.train)[:SVM_ROWS]


# By title: the detector, and whether it is given the labels.
PEERS = {
    "one-class SVM": (one_class_svm, False),
    "two-class SVM": (two_class_svm, True),
    "IF": (plain_forest, False),
    "HIF1": (published_hif, False),
    "HIF2": (published_hif, True),
}
OURS = {"ours, no labels": (ours, False), "ours": (ours, True)}
BY_SERVICE = {"ours by service, no labels": (ours_by_service, False), "ours by service": (ours_by_service, True)}
