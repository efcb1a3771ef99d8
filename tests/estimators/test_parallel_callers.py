"""The estimators under other people's threads, processes and file systems."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import hiforest
from hiforest import HybridIsolationForest

X = np.random.default_rng(0).normal(size=(40_000, 4))

FITTED = """
import os, sys, threading
import numpy as np
from hiforest import HybridIsolationForest
X = np.random.default_rng(0).normal(size=(100_000, 4))
def scores(**parameters):
    return HybridIsolationForest(random_state=0, **parameters).fit(X).add_anomalies(X[:1]).anomaly_score(X)
"""


def run(script, **options):
    return subprocess.check_output([sys.executable, "-c", script], text=True, timeout=200, **options).strip()


def test_overlapping_fits_and_scores_give_the_serial_results():
    shared = HybridIsolationForest(random_state=0, n_jobs=2).fit(X)
    expected = shared.anomaly_score(X)

    def score(turn):
        forest = shared if turn % 2 else HybridIsolationForest(random_state=0, n_jobs=1 + turn).fit(X)
        return forest.anomaly_score(X[turn:])

    with ThreadPoolExecutor(4) as pool:
        for turn, scores in enumerate(pool.map(score, range(8))):
            np.testing.assert_array_equal(scores, expected[turn:])


def test_overlapping_updates_lose_no_label():
    forest = HybridIsolationForest(random_state=0).fit(X[:1000])
    anomalies, kinds = np.vstack([np.eye(4), -np.eye(4)]) * 20, list("abcdefgh")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(forest.add_anomalies, anomalies[:, None], kinds))
    assert forest.nearest_kind(anomalies).tolist() == kinds


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_and_scores_with_threads():
    script = """
import signal
expected = scores(n_jobs=2)
if not os.fork():
    signal.alarm(60)
    os._exit(0 if np.array_equal(scores(n_jobs=2), expected) else 1)
print(os.wait()[1], np.array_equal(scores(n_jobs=2), expected))
"""
    assert run(FITTED + script) == "0 True"


def test_a_joblib_worker_uses_only_its_share_of_the_cores():
    script = """
from joblib import Parallel, delayed, parallel_config
def new_threads(n_jobs):
    before = threading.active_count()
    scores(n_jobs=n_jobs)
    return threading.active_count() - before
with parallel_config("loky", inner_max_num_threads=1):
    print(*Parallel(2)([delayed(lambda: (new_threads(-1), new_threads(2) > 0))()]))
"""
    assert run(FITTED + script) == "(0, True)"


def test_it_works_where_no_cache_can_be_written(tmp_path):
    """Root may write to any folder, so a file stands where each cache folder would go."""
    package = tmp_path / "hiforest"
    shutil.copytree(Path(hiforest.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__pycache__"))
    script = """
import hiforest
forest = hiforest.IsolationForest(contamination=0.05).fit(hiforest.datasets.make_blobs(n_clusters=1).X)
print(hiforest.__path__[0], *forest.predict([[0, 0], [9, 9]]))
"""
    assert run(script, cwd=tmp_path, env=os.environ | blocked) == f"{package} 1 -1"
