"""Cluster the rows that remain once the outliers are set aside."""

from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from hiforest.estimators.hybrid import HybridIsolationForest
from hiforest.estimators.per_row import keep_rows, read_weights
from hiforest.model.containers import Table, as_table

OUTLIER = -1


class CleanClustering(ClusterMixin, BaseEstimator):
    """Find the outliers, then fit a clusterer on the other rows.

    Parameters
    ----------
    clusterer : estimator with `fit_predict`
        Any clusterer, or a pipeline that ends in one. No step of it sees an outlier, so put scaling and
        PCA inside it.
    detector : outlier detector, optional
        Any estimator whose `fit_predict` gives -1 for outliers. The default is
        `HybridIsolationForest(random_state=0)`.

    Attributes
    ----------
    labels_ : ndarray of int, shape (n_rows,)
        Each training row's cluster, and -1 for outliers.
    outlier_mask_ : ndarray of bool, shape (n_rows,)
        The rows that the detector removed. Other rows labelled -1 are the clusterer's own noise.
    clusterer_, detector_ : estimators
        The fitted copies.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the training table had column names.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from hiforest import CleanClustering, datasets
    >>> X = datasets.make_features(n_clusters=3).X
    >>> np.unique(CleanClustering(KMeans(3, random_state=0)).fit_predict(X))
    array([-1,  0,  1,  2])
    """

    def __init__(self, clusterer: Any, detector: Any = None) -> None:
        self.clusterer = clusterer
        self.detector = detector

    def fit(self, X: Table, y: Any = None, sample_weight: Any = None, known_anomalies: Any = None) -> Self:
        """Fit the detector on all rows and the clusterer on the inliers.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table
            The clusterer gets its rows in the same kind of container.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional
            Passed to the detector, and to the clusterer or its pipeline's last step.
        known_anomalies : array-like of shape (n_rows,), optional
            Passed to the detector.

        Returns
        -------
        self
        """
        if not hasattr(self.clusterer, "fit_predict"):
            raise ValueError(f"clusterer must have fit_predict, as KMeans does, but got {self.clusterer!r}.")
        table, clusterer, detector = as_table(X), clone(self.clusterer), clone(self._detector())
        weights = read_weights(sample_weight, table.shape[0])
        given = {"sample_weight": weights, "known_anomalies": known_anomalies}
        keep = detector.fit_predict(table, **{key: value for key, value in given.items() if value is not None}) == 1
        options = {} if weights is None else {_weight_keyword(clusterer): weights[keep]}
        labels = np.full(len(keep), OUTLIER)
        labels[keep] = clusterer.fit_predict(keep_rows(table, keep), **options)
        self.detector_, self.clusterer_, self.labels_, self.outlier_mask_ = detector, clusterer, labels, ~keep
        return self

    @available_if(lambda self: hasattr(self.clusterer, "predict") and hasattr(self._detector(), "predict"))
    def predict(self, X: Table) -> np.ndarray:
        """Each new row's cluster, and -1 for outliers. Available if both parts can predict."""
        check_is_fitted(self)
        table = as_table(X)
        keep = self.detector_.predict(table) == 1
        labels = np.full(len(keep), OUTLIER)
        if keep.any():
            labels[keep] = self.clusterer_.predict(keep_rows(table, keep))
        return labels

    @property
    def n_features_in_(self) -> int:
        return self.detector_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.detector_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.no_validation = True  # the parts decide: a row with an infinite cell is removed, not refused
        parts = [get_tags(self.clusterer).input_tags, get_tags(self._detector()).input_tags]
        tags.input_tags.sparse = all(part.sparse for part in parts)
        tags.input_tags.allow_nan = all(part.allow_nan for part in parts)
        return tags

    def _detector(self) -> Any:
        return HybridIsolationForest(random_state=0) if self.detector is None else self.detector


def _weight_keyword(clusterer: Any) -> str:
    if isinstance(clusterer, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = clusterer.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    return "sample_weight"
