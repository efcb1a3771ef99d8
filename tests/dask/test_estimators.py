"""Dask tables give what the same rows give in memory."""

import subprocess
import sys
import threading
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import client, die_once  # noqa: F401
from frames import trips
from scipy import sparse

from hiforest import HybridIsolationForest, IsolationForest
from hiforest.model.sampling import SAMPLE_ROWS

pytestmark = pytest.mark.usefixtures("client")

ROWS = 3 * SAMPLE_ROWS
CUTS = [0, 0, 3, ROWS // 2, ROWS // 2, ROWS - 100, ROWS]  # uneven, and some empty
TABLE = trips(ROWS).to_pandas().sort_values("start").set_axis(np.arange(ROWS) % 1000)
TABLE.iloc[[1, ROWS - 1], 0] = [500, -500]
ARRAY = np.random.default_rng(0).normal(size=(ROWS, 4))
CALLS = ["anomaly_score", "is_outlier", "score_samples", "decision_function", "predict", "p_values"]
CALLS += ["explain", "reasons", "nearest_kind"]


def forest(**parameters):
    return HybridIsolationForest(n_estimators=10, random_state=0, **parameters)


def spread(table):
    parts = [table.iloc[start:end] for start, end in pairwise(CUTS)]
    return dd.from_delayed([*map(dask.delayed, parts)], meta=table.iloc[:0])


def blocks(array):
    return da.from_array(array, chunks=(tuple(np.diff(CUTS)), 3))


@pytest.mark.parametrize("contamination", ["auto", 0.013])
@pytest.mark.parametrize(("table", "lazy"), [(TABLE, spread), (ARRAY, blocks)], ids=["frame", "array"])
def test_the_model_is_the_one_fitted_in_memory(table, lazy, contamination, tmp_path):
    forest(contamination=contamination).fit(table).save(tmp_path / "local")
    forest(contamination=contamination).fit(lazy(table)).save(tmp_path / "spread")
    assert (tmp_path / "local").read_bytes() == (tmp_path / "spread").read_bytes()


@pytest.mark.parametrize(("table", "lazy"), [(TABLE, spread), (ARRAY, blocks)], ids=["frame", "array"])
def test_every_answer_is_lazy_and_equals_the_local_one(table, lazy):
    fitted = forest().fit(table).add_anomalies(lazy(table)[:2] if lazy is blocks else table[:2], "odd")
    few = table[:300]
    parts = dd.from_pandas(few, npartitions=3, sort=False) if lazy is spread else da.from_array(few, (100, 3))
    answers = [*(getattr(fitted, call)(parts) for call in CALLS), *fitted.score_components(parts)]
    expected = [*(getattr(fitted, call)(few) for call in CALLS), *fitted.score_components(few)]
    assert all(map(dask.is_dask_collection, answers))
    for found, wanted in zip(dask.compute(*answers), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
        assert lazy is blocks or found.index.equals(few.index)


def test_scores_go_beside_their_rows_and_keep_the_model_of_the_call():
    fitted, frame = forest().fit(TABLE), spread(TABLE)
    expected = fitted.is_outlier(TABLE)
    marked = frame.assign(odd=fitted.is_outlier(frame))
    fitted.threshold_ = -1
    np.testing.assert_array_equal(marked.compute()["odd"], expected)


def test_labels_weights_and_targets_are_columns_of_the_frame():
    kinds = np.where(np.arange(ROWS) % 9000 == 2, "fraud", None)
    table = TABLE.assign(kind=kinds, weight=1.0 + np.arange(ROWS) % 3, target=np.arange(ROWS))

    def cleaned(rows):
        options = {"known_anomalies": rows["kind"], "sample_weight": rows["weight"]}
        return forest(contamination=0.01).fit_resample(rows[list(TABLE)], rows["target"], **options)

    (X, y), (local_X, local_y) = dask.compute(*cleaned(spread(table))), cleaned(table)
    pd.testing.assert_frame_equal(X, local_X, check_dtype=False)
    pd.testing.assert_series_equal(y, local_y)
    assert 2 not in set(y) and 0.98 * ROWS < len(y) < 0.992 * ROWS


def test_an_array_is_cleaned_with_labels_and_targets_from_memory():
    known, target = np.arange(ROWS) == 7, np.arange(ROWS)
    found = dask.compute(*forest().fit_resample(blocks(ARRAY), target, known_anomalies=known))
    for part, wanted in zip(found, forest().fit_resample(ARRAY, target, known_anomalies=known), strict=True):
        np.testing.assert_array_equal(part, wanted)


def test_sparse_blocks_and_blocks_of_unknown_length():
    plain = IsolationForest(n_estimators=10, random_state=0)
    array = da.from_array(ARRAY[:2000], (700, -1))
    for lazy, local in (
        (array[array[:, 0] > 0], ARRAY[:2000][ARRAY[:2000, 0] > 0]),
        (
            array.map_blocks(sparse.csr_array),
            ARRAY[:2000],
        ),
    ):
        scores = plain.fit(lazy).anomaly_score(lazy).compute()
        np.testing.assert_array_equal(scores, plain.fit(local).anomaly_score(local))


def test_groups_meet_a_contamination_over_the_whole_table():
    grouped = forest(by="payment", contamination=0.02).fit(spread(TABLE))
    assert set(grouped.model_.names) == {"card", "cash", "app"}
    assert grouped.is_outlier(spread(TABLE)).sum().compute() == round(0.02 * ROWS)


def test_a_cluster_that_is_small_in_the_groups_sample_but_large_in_the_table_is_kept(monkeypatch):
    monkeypatch.setattr("hiforest.dask.fitting.GROUPED_SAMPLE_ROWS", 4000)
    rows = np.random.default_rng(0).normal(size=(100_000, 3)) * [1, 1, 0]
    rows[-1000:, :2] += 12
    assert forest(by="x2").fit(da.from_array(rows, (50_000, 3))).is_outlier(rows[-1000:]).mean() < 0.1


def test_a_folder_of_parquet_files_is_a_table(tmp_path):
    spread(TABLE).to_parquet(tmp_path, write_index=False)
    kept = forest().fit_resample(tmp_path)[0].compute()
    np.testing.assert_array_equal(kept["start"], forest().fit_resample(TABLE)[0]["start"])


def test_mistakes_are_named_before_anything_is_computed():
    fitted, frame = forest().fit(TABLE), spread(TABLE)
    with pytest.raises(ValueError, match="missing 'fare'"):
        fitted.anomaly_score(frame.drop(columns="fare"))
    with pytest.raises(ValueError, match="y must be partitioned like X"):
        fitted.fit_resample(frame, np.arange(ROWS))
    with pytest.raises(ValueError, match="2D Dask array"):
        fitted.fit(frame["fare"])
    with pytest.raises(ValueError, match="at least 2 rows"):
        fitted.fit(frame[frame["riders"] > 9])


def test_a_killed_worker_loses_and_repeats_no_row(client, tmp_path):  # noqa: F811
    def fatal(part, marker):
        if len(part) == 100:
            die_once(marker)
        return part

    fitted = forest().fit(TABLE)
    frame = spread(TABLE).map_partitions(fatal, tmp_path / "died", meta=TABLE.iloc[:0])
    np.testing.assert_array_equal(fitted.anomaly_score(frame).compute(), fitted.anomaly_score(TABLE))
    assert (tmp_path / "died").exists()
    client.wait_for_workers(2)


def test_a_worker_gets_the_model_once_and_starts_no_threads(client):  # noqa: F811
    class Counted(HybridIsolationForest):
        def __setstate__(self, state):
            sys.arrivals = getattr(sys, "arrivals", 0) + 1
            super().__setstate__(state)

    fitted, array = (
        Counted(n_estimators=10).fit(ARRAY),
        da.random.default_rng(0).normal(size=(200_000, 4), chunks=(10_000, 4)),
    )
    dask.compute(fitted.anomaly_score(array).sum(), fitted.explain(array).sum())
    # Not once for each of 40 tasks. If Dask moves the task that holds it, one worker unpacks it twice.
    assert max(client.run(lambda: getattr(sys, "arrivals", 0)).values()) in (1, 2)
    names = client.run(lambda: [thread.name for thread in threading.enumerate()])
    assert "hiforest" not in str(names)


def test_without_dask_the_message_says_what_to_install(tmp_path):
    script = "import sys, hiforest; sys.modules['dask'] = None; hiforest.IsolationForest().fit('.')"
    failed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "needs the dask extra" in failed.stderr.splitlines()[-1]
