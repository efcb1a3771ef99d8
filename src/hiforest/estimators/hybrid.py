"""The Hybrid Isolation Forest."""

import os
import threading
from typing import Any, Self

import numpy as np

from hiforest.estimators.forest import Forest, RandomState, row_by_row
from hiforest.estimators.per_row import read_kinds, with_known
from hiforest.forest.threads import limited_to, thread_count
from hiforest.model.containers import Table, as_table, is_partitioned, row_count
from hiforest.model.detector import Components

SCORINGS = ("robust", "paper")

# Keeps overlapping updates from losing each other's rows. It is shared, since a lock cannot be pickled.
_updating = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_updating.acquire, after_in_parent=_updating.release, after_in_child=_updating.release)


class HybridIsolationForest(Forest):
    """An isolation forest that also measures distances, and learns from known anomalies.

    A row's score joins three parts: how soon the trees isolate it, how far it is from the training rows
    that share its leaves, and how close it is to known anomalies.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_samples : "auto", int or float, default="auto"
        The rows drawn for each tree: a count, or a share of the training rows.
    max_depth : "auto" or int, default="auto"
        The trees' depth limit. "auto" grows with the logarithm of `max_samples`.
    contamination : "auto" or float, default="auto"
        The share of the unlabelled training rows to flag, from 0 to 0.5. "auto" follows the data.
    novelty : bool, default=False
        True if the training rows are known to be normal.
    scoring : {"robust", "paper"}, default="robust"
        "paper" is the published equations of Marteau, Soheily-Khah and Béchet (2017), exactly.
    alpha1 : "auto" or float, default="auto"
        From 0 to 1: the weight of isolation against distance.
    alpha2 : "auto" or float, default="auto"
        From 0 to 1: the weight of those two against the known anomalies.
    by : str, optional
        A column whose every value gets its own model, such as a network service. Small and unseen groups
        share a model of all rows. An array's columns are named "x0", "x1" and so on.
    n_jobs : int or None, default=-1
        Threads for fitting and scoring. -1 and None are every core, or in a joblib worker its share.
    device : {"cpu", "cuda"}, default="cpu"
        Where rows are scored.
    random_state : int, RandomState, Generator or None, default=None
        One integer gives the same scores for any `n_jobs`.

    Attributes
    ----------
    threshold_ : float
        Rows whose `anomaly_score` is above it are outliers.
    offset_ : float
        `-threshold_`.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the training table had column names.
    model_ : named tuple
        The fitted model.

    Examples
    --------
    >>> from hiforest import HybridIsolationForest, datasets
    >>> forest = HybridIsolationForest(random_state=0).fit(datasets.make_ring().train)
    >>> forest.is_outlier([[0, 2.5], [0, 25]])
    array([False,  True])
    """

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: int | float | str = "auto",
        max_depth: int | str = "auto",
        contamination: float | str = "auto",
        novelty: bool = False,
        scoring: str = "robust",
        alpha1: float | str = "auto",
        alpha2: float | str = "auto",
        by: str | None = None,
        n_jobs: int | None = -1,
        device: str = "cpu",
        random_state: RandomState = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_depth = max_depth
        self.contamination = contamination
        self.novelty = novelty
        self.scoring = scoring
        self.alpha1 = alpha1
        self.alpha2 = alpha2
        self.by = by
        self.n_jobs = n_jobs
        self.device = device
        self.random_state = random_state

    def fit(self, X: Table, y: Any = None, sample_weight: Any = None, known_anomalies: Any = None) -> Self:
        """Grow the trees on the unlabelled rows, learn the known anomalies, and set the threshold.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table
            Numbers, booleans, categories, dates and missing cells. It is not changed.
        y : ignored
            A pipeline passes class labels here. Anomalies go in `known_anomalies`.
        sample_weight : array-like of shape (n_rows,), optional
            Each row's relative chance of being drawn for a tree.
        known_anomalies : array-like of shape (n_rows,), optional
            A mask (booleans, or 0 and 1), or names of kinds with None for the unlabelled rows.

        Returns
        -------
        self
        """
        if self.scoring not in SCORINGS:
            raise ValueError(f"scoring must be one of {SCORINGS}, got {self.scoring!r}.")
        by = None if self.by is None else str(self.by)  # pandas may name a column by a number
        return self._fit(X, self._settings(), sample_weight, known_anomalies, by)

    def fit_predict(
        self, X: Table, y: Any = None, sample_weight: Any = None, known_anomalies: Any = None
    ) -> np.ndarray:
        """`fit`, then -1 for each outlier and each known anomaly, and 1 for each other row."""
        if known_anomalies is None:
            return self.fit(X, None, sample_weight).predict(X)
        if not is_partitioned(X):
            return with_known(self.fit(X, None, sample_weight, known_anomalies).predict(X), known_anomalies)
        from hiforest.dask.lazy import beside, combine
        from hiforest.dask.partitions import as_collection

        X = as_collection(X)
        known = beside(X, "known_anomalies", known_anomalies)
        return combine(with_known, self.fit(X, None, sample_weight, known).predict(X), known)

    @row_by_row
    def score_components(self, X: Table) -> Components:
        """The three parts of the score, unscaled.

        Returns
        -------
        named tuple (isolation, centroid, supervised)
            Each is an ndarray of shape (n_rows,), in which higher is more anomalous.
        """
        return self._model().components(as_table(X), thread_count(self.n_jobs))

    @row_by_row
    def nearest_kind(self, X: Table) -> np.ndarray:
        """For each row, the kind of known anomaly that it resembles, or None, in an array of objects."""
        with limited_to(thread_count(self.n_jobs)):
            return self._model().nearest_kind(as_table(X))

    def add_anomalies(self, X: Table, kinds: Any = None) -> Self:
        """Learn from more known anomalies, without growing trees again.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table
            The anomalies. They add to those already known.
        kinds : str or array-like of str, optional
            One name for all the rows, or one for each, with None where the kind is unknown.

        Returns
        -------
        self
        """
        table = as_table(X)
        names = read_kinds(kinds, row_count(table))
        with _updating:
            self.model_ = self._model().with_anomalies(table, names)
        return self

    def add_normals(self, X: Table) -> Self:
        """Learn from rows confirmed to be normal, so that rows like them score lower. Returns self."""
        table = as_table(X)
        with _updating:
            self.model_ = self._model().with_normals(table)
        return self
