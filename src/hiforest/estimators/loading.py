"""From a model file to a fitted estimator."""

from hiforest.estimators.hybrid import HybridIsolationForest
from hiforest.estimators.plain import IsolationForest
from hiforest.model.storage import FilePath, load_contents


def load(path: FilePath) -> HybridIsolationForest | IsolationForest:
    """Read a model that `save` or `hiforest fit` wrote. The file holds only data, and no code runs.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    HybridIsolationForest or IsolationForest
        Fitted, with the saved parameters, and with `device="cpu"`.

    Raises
    ------
    ValueError
        If the file is not a model, is cut off or altered, or is from a newer release.
    """
    model, reading, parameters = load_contents(path)
    estimator = IsolationForest() if model.settings.scoring == "plain" else HybridIsolationForest()
    saved = model.settings._asdict() | {"random_state": model.settings.seed, "by": getattr(model, "by", None)}
    saved |= dict(parameters)
    estimator.set_params(**{name: saved[name] for name in estimator.get_params() if name in saved})
    return estimator._fitted(model, reading)
