"""What both forests share: scikit-learn's outlier-detector API over a fitted model."""

import copy
import functools
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from hiforest.estimators.per_row import keep_rows, read_known_anomalies, read_weights
from hiforest.forest.arrays import aligned
from hiforest.forest.threads import in_chunks, limited_to, thread_count
from hiforest.model.containers import Table, as_table, is_partitioned, row_count, take_rows
from hiforest.model.fitting import fit_model
from hiforest.model.groups import fit_grouped
from hiforest.model.reasons import reasons
from hiforest.model.settings import Settings
from hiforest.model.storage import FilePath, save_model

DEVICES = ("cpu", "cuda")
_RANKED_AT_ONCE = 2**15

RandomState = int | np.random.RandomState | np.random.Generator | None


def row_by_row(method: Callable[[Any, Table], Any]) -> Callable[[Any, Table], Any]:
    """For a method that answers for each row: on a Dask table it runs lazily, on each partition."""

    @functools.wraps(method)
    def answer(self: "Forest", X: Table) -> Any:
        if type(X) is np.ndarray or not is_partitioned(X):
            return method(self, X)
        from hiforest.dask.lazy import call_by_partition

        # Dask already runs a partition on each core.
        return call_by_partition(copy.copy(self).set_params(n_jobs=1), method.__name__, X)

    return answer


class Forest(OutlierMixin, BaseEstimator):
    """The fitted state is the immutable `model_`. Each call reads it once, so callers may overlap."""

    n_jobs: int | None
    device: str
    random_state: RandomState
    model_: Any
    _reading = ""  # kept from a file that the command line wrote, so that saving again loses nothing

    @row_by_row
    def anomaly_score(self, X: Table) -> np.ndarray:
        """Score each row: higher is more anomalous. A score does not depend on the other rows of `X`.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table
            Rows with the columns seen in `fit`. Here and in the other calls, a Dask frame or array, or a folder of
            Parquet files, gives a lazy result.

        Returns
        -------
        ndarray of float64, shape (n_rows,)
        """
        return self._score(self._model(), X)

    @row_by_row
    def is_outlier(self, X: Table) -> np.ndarray:
        """A boolean mask of the rows that score above `threshold_`."""
        model = self._model()
        return self._score(model, X) > model.threshold

    @row_by_row
    def score_samples(self, X: Table) -> np.ndarray:
        """`-anomaly_score(X)`: lower is more anomalous, as in scikit-learn."""
        scores = self._score(self._model(), X)
        scores *= -1
        return scores

    @row_by_row
    def decision_function(self, X: Table) -> np.ndarray:
        """`score_samples(X) - offset_`: negative for outliers."""
        model = self._model()
        scores = self._score(model, X)
        scores *= -1
        scores += model.threshold
        return scores

    @row_by_row
    def predict(self, X: Table) -> np.ndarray:
        """-1 for each outlier and 1 for each other row."""
        return self.is_outlier(X) * -2 + 1

    @row_by_row
    def p_values(self, X: Table) -> np.ndarray:
        """For each row, the chance that a row like the training rows scores at least as high.

        These are conformal p-values: of fresh normal rows, a share of at most q is at or below q.
        Outliers left in the training data make them larger, never smaller.
        """
        model = self._model()
        scores = self._score(model, X)
        if isinstance(scores, np.ndarray):

            def rank(part: slice) -> None:
                scores[part] = model.p_values(scores[part])

            in_chunks(rank, len(scores), _RANKED_AT_ONCE, self.n_jobs)
            return scores
        from hiforest.backends.gpu.scoring import apply_in_place

        return apply_in_place(model.p_values, scores)

    @row_by_row
    def explain(self, X: Table) -> np.ndarray:
        """Each column's share of each row's oddness.

        Returns
        -------
        ndarray of shape (n_rows, n_features_in_)
            Rows sum to 1. The columns are those of `X`, whatever features were made of them.
        """
        with limited_to(thread_count(self.n_jobs)):
            return self._model().explain(as_table(X))

    @row_by_row
    def reasons(self, X: Table) -> list[str]:
        """What is oddest about each row, in words such as "fare 450, typical 5 to 38", in a list."""
        with limited_to(thread_count(self.n_jobs)):
            return reasons(self._model(), as_table(X))

    def fit_resample(self, X: Table, y: Any = None, **fit_params: Any) -> tuple[Table, Any]:
        """Fit, and return the data without its outliers.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table
        y : array-like with one entry for each row, optional
            Loses the same rows as `X`, and has no other effect.
        **fit_params
            Passed to `fit`. Known anomalies are always removed.

        Returns
        -------
        X, y
            The kept rows, in order and in the containers they came in. `y` is None if none was given.
        """
        if not is_partitioned(X):
            keep = self.fit_predict(X, **fit_params) == 1
            return keep_rows(X, keep), keep_rows(y, keep)
        from hiforest.dask.lazy import beside, rows_under
        from hiforest.dask.partitions import as_collection

        X = as_collection(X)
        y = None if y is None else beside(X, "y", y)
        keep = self.fit_predict(X, **fit_params) == 1
        return rows_under(X, keep), None if y is None else rows_under(y, keep)

    def save(self, path: FilePath) -> None:
        """Write a data-only model file, which `hiforest.load` and the command line read.

        The parameters are saved too, except `device`. A random generator is saved as the seed that it gave.
        """
        model, parameters = self._model(), self.get_params()
        del parameters["device"]
        if self.random_state is not None and not isinstance(self.random_state, Integral):
            parameters["random_state"] = model.settings.seed
        save_model(model, path, self._reading, tuple(parameters.items()))

    def export_onnx(self, path: FilePath, dtype: Any = "float64") -> None:
        """Write the model as an ONNX file whose input is a matrix of `dtype`, "float64" or "float32"."""
        from hiforest.backends.onnx.export import export_model

        export_model(self._model(), path, dtype)

    @property
    def threshold_(self) -> float:
        """Rows whose `anomaly_score` is above this are outliers. Assign to it to move the line."""
        return self._model().threshold

    @threshold_.setter
    def threshold_(self, value: float) -> None:
        if np.isnan(value):
            raise ValueError("The threshold must be a number, not NaN.")
        self.model_ = self._model()._replace(threshold=float(value))

    @property
    def offset_(self) -> float:
        """`-threshold_`, the same line on the scale of `score_samples`."""
        return -self.threshold_

    @offset_.setter
    def offset_(self, value: float) -> None:
        self.threshold_ = -value

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return len(self._model().columns.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns seen in `fit`, if they had names."""
        columns = self._model().columns
        if not columns.named:
            raise AttributeError("The columns seen in fit had no names.")
        return np.array(columns.names, dtype=object)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "model_"):
            self.model_ = aligned(self.model_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _model(self) -> Any:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.") from None

    def _score(self, model: Any, X: Table) -> np.ndarray:
        if self.device == "cuda":
            from hiforest.backends.gpu.scoring import is_on_device, score_in_place

            if is_on_device(X):
                return score_in_place(model, X)
        return model.score(X, thread_count(self.n_jobs), self.device)

    def _fit(
        self, X: Table, settings: Settings, sample_weight: Any, known_anomalies: Any = None, by: str | None = None
    ) -> Self:
        fit: Callable[..., Any] = fit_model if by is None else functools.partial(fit_grouped, by=by)
        if is_partitioned(X):
            from hiforest.dask.fitting import fit_partitioned
            from hiforest.dask.partitions import Partitioned

            table, fit = Partitioned(X), functools.partial(fit_partitioned, by=by)
        else:
            table = as_table(X)
        weights = read_weights(sample_weight, row_count(table))
        known, kinds = read_known_anomalies(known_anomalies, row_count(table))
        labels = {"anomalies": take_rows(table, known), "kinds": kinds, "exclude": known} if len(known) else {}
        with limited_to(threads := thread_count(self.n_jobs)):
            return self._fitted(fit(table, settings=settings, sample_weight=weights, threads=threads, **labels))

    def _settings(self, **fixed: Any) -> Settings:
        """The parameters that share a name with a setting, checked."""
        if self.device not in DEVICES:
            raise ValueError(f"device must be one of {DEVICES}, got {self.device!r}.")
        if not isinstance(self.n_jobs, Integral | None):
            raise ValueError(f"n_jobs must be an integer or None, got {self.n_jobs!r}.")
        shared = {name: value for name, value in vars(self).items() if name in Settings._fields}
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in shared.items()}
        settings = Settings(**plain, **fixed, seed=_seed(self.random_state))
        settings.check()
        return settings._replace(bootstrap=bool(settings.bootstrap), novelty=bool(settings.novelty))

    def _fitted(self, model: Any, reading: str = "") -> Self:
        self.model_, self._reading = model, reading
        return self


def _seed(random_state: RandomState) -> int:
    """An integer is the seed itself, so that it gives the same model as `--seed`."""
    if isinstance(random_state, int | np.integer) and 0 <= random_state < 2**63:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    if isinstance(random_state, np.random.RandomState | None):
        return int(check_random_state(random_state).randint(2**31 - 1))
    raise ValueError(f"random_state must be a NumPy generator, None, or from 0 to 2**63 - 1, got {random_state!r}.")
