"""Small models that between them use every part of a model, each with rows that reach those parts."""

from functools import cache

import numpy as np
import pyarrow as pa
from frames import trips, with_cells

from hiforest import HybridIsolationForest, IsolationForest

SMALL = {"n_estimators": 3, "max_samples": 32, "random_state": 0}


def _trips(rows, seed):
    """Every kind of column."""
    table, rng = trips(rows, seed), np.random.default_rng(seed)
    more = {
        "tip": rng.lognormal(0, 2, rows),
        "wait": rng.integers(600, size=rows).astype("m8[s]"),
        "ticket": 2**60 + rng.integers(100, size=rows),
        "note": pa.nulls(rows),
    }
    return with_cells(pa.table(table.to_pydict() | more), "fare", [0, 1], [90.0, -40.0])


def _mixed(forest):
    train = _trips(400, seed=0)
    rows = with_cells(with_cells(_trips(70, seed=1), "fare", [2, 3], [1e6, np.inf]), "payment", [4], ["voucher"])
    if isinstance(forest, IsolationForest):
        return forest.fit(train), rows
    return forest.fit(train, known_anomalies=["overcharge", "refund", *[None] * 398]).add_normals(rows[5:7]), rows


def _numeric(matrix):
    return pa.table({f"x{index}": column for index, column in enumerate(matrix.T)})


def _wide(**parameters):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(370, 5)) @ rng.normal(size=(5, 80)) + rng.normal(0, 0.1, (370, 80))
    matrix[[0, -1, -2], [3, 3, 70]] += 60
    matrix[-3], matrix[-4, :9] = rng.permutation(matrix[-3]), np.nan
    forest = HybridIsolationForest(**SMALL, **parameters).fit(matrix[:300], known_anomalies=np.arange(300) == 0)
    return forest, _numeric(matrix[300:])


def _small_cluster():
    matrix = np.random.default_rng(0).normal(size=(4070, 2))
    matrix[::40] += 25
    matrix[-5:] += np.arange(5)[:, None] * 8
    return HybridIsolationForest(**SMALL | {"n_estimators": 10}).fit(matrix[:4000]), _numeric(matrix[4000:])


_RECIPES = {
    "robust": lambda: _mixed(HybridIsolationForest(**SMALL)),
    "paper": lambda: _mixed(HybridIsolationForest(**SMALL, scoring="paper", contamination=0.05)),
    "plain": lambda: _mixed(IsolationForest(**SMALL)),
    "groups": lambda: _mixed(HybridIsolationForest(**SMALL, by="payment")),
    "wide": _wide,
    "novelty": lambda: _wide(novelty=True),
    "cluster": _small_cluster,
}
SPECIMENS = tuple(_RECIPES)


@cache
def specimen(name):
    """A fitted estimator and an Arrow table to score."""
    return _RECIPES[name]()


def answers(forest, rows):
    """What a saved model must go on saying, in every later release."""
    found = {"score": forest.anomaly_score(rows), "is_outlier": forest.is_outlier(rows)}
    if isinstance(forest, HybridIsolationForest):
        found |= forest.score_components(rows)._asdict() | {"kind": forest.nearest_kind(rows)}
    return found | {"p_value": forest.p_values(rows)}
