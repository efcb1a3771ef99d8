"""A parallel Hybrid Isolation Forest."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hiforest import datasets
    from hiforest.estimators.clustering import CleanClustering
    from hiforest.estimators.hybrid import HybridIsolationForest
    from hiforest.estimators.loading import load
    from hiforest.estimators.plain import IsolationForest
    from hiforest.flows.reading import flow_features, read_flows, stream_flows
    from hiforest.review import Review

__all__ = [
    "CleanClustering",
    "HybridIsolationForest",
    "IsolationForest",
    "Review",
    "datasets",
    "flow_features",
    "load",
    "read_flows",
    "stream_flows",
]

# Names are imported on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "CleanClustering": "hiforest.estimators.clustering",
    "HybridIsolationForest": "hiforest.estimators.hybrid",
    "IsolationForest": "hiforest.estimators.plain",
    "Review": "hiforest.review",
    "flow_features": "hiforest.flows.reading",
    "load": "hiforest.estimators.loading",
    "read_flows": "hiforest.flows.reading",
    "stream_flows": "hiforest.flows.reading",
}


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("hiforest.datasets")
    if name == "__version__":
        return import_module("importlib.metadata").version("hiforest")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'hiforest' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_HOMES})
