"""The isolation forest of Liu, Ting and Zhou (2008)."""

from typing import Any, Self

from hiforest.estimators.forest import Forest, RandomState
from hiforest.model.containers import Table


class IsolationForest(Forest):
    """The plain isolation forest, with scikit-learn's parameters and score scale.

    It keeps the algorithm's blind spots: the gaps between clusters look normal, and a value far past the
    training range scores no higher than the edge. `HybridIsolationForest` has neither.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_samples : "auto", int or float, default="auto"
        The rows drawn for each tree: a count, or a share of the training rows. "auto" is at most 256.
    contamination : "auto" or float, default="auto"
        The share of training rows to flag, from 0 to 0.5. "auto" finds a threshold from the scores,
        where scikit-learn fixes it at 0.5.
    max_features : int or float, default=1.0
        The features that each tree may use: a count, or a share.
    bootstrap : bool, default=False
        Whether each tree's rows are drawn with replacement.
    n_jobs : int or None, default=-1
        Threads for fitting and scoring. -1 and None are every core, or in a joblib worker its share.
    random_state : int, RandomState, Generator or None, default=None
        One integer gives the same scores for any `n_jobs`.
    verbose : int, default=0
        If positive, `fit` prints one line about the fitted model.
    device : {"cpu", "cuda"}, default="cpu"
        Where rows are scored.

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
    >>> from hiforest import IsolationForest, datasets
    >>> X = datasets.make_blobs(n_clusters=1).X
    >>> IsolationForest(contamination=0.05, random_state=0).fit(X).predict([[0, 0], [9, 9]])
    array([ 1, -1])
    """

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: int | float | str = "auto",
        contamination: float | str = "auto",
        max_features: int | float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = -1,
        random_state: RandomState = None,
        verbose: int = 0,
        device: str = "cpu",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.contamination = contamination
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.device = device

    def fit(self, X: Table, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees and set the threshold.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table
            Numbers, booleans, categories, dates and missing cells. It is not changed.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional
            Each row's relative chance of being drawn for a tree.

        Returns
        -------
        self
        """
        self._fit(X, self._settings(scoring="plain"), sample_weight)
        if self.verbose:
            print(f"{self.n_estimators} trees on {self.n_features_in_:,} columns; threshold {self.threshold_:.4f}")
        return self
