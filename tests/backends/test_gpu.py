import gc
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from commands import HIFOREST, hiforest, records, write_trips
from scipy import sparse

from hiforest import HybridIsolationForest

TABLE = np.random.default_rng(0).normal(size=(400, 3))
ROWS = np.vstack([TABLE[:37] * 1.01, [[30, 0, 0], [np.nan, 0, 0], [0, -30, np.nan]]])
FRAME = pd.DataFrame({"fare": TABLE[:, 0], "zone": ["a", "b"] * 200, "day": pd.date_range("2024", periods=400)})
METHODS = ["anomaly_score", "is_outlier", "predict", "score_samples", "decision_function", "p_values"]


def fitted(table=TABLE, **settings):
    """One model, on the processor and on the GPU."""
    forest = HybridIsolationForest(n_estimators=2, random_state=0, **settings).fit(table)
    return forest, pickle.loads(pickle.dumps(forest)).set_params(device="cuda")


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5, strict=True)


def without_interpreter(*command, **environment):
    environment = {**os.environ, "TRITON_INTERPRET": "0", **environment}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture
def small_chunks(gpu, monkeypatch):
    monkeypatch.setattr("hiforest.backends.gpu.scoring._chunk_rows", lambda model: 15)
    monkeypatch.setattr("hiforest.model.containers.BLOCK_CELLS", 20)


@pytest.mark.parametrize(
    "contain",
    [
        np.asfortranarray,
        lambda rows: rows.astype(np.float32)[::-1, ::-1],
        lambda rows: np.nan_to_num(rows).astype(np.int16),
        lambda rows: pd.DataFrame(rows, index=np.linspace(9, 1, len(rows))),
        pl.DataFrame,
        lambda rows: pa.table(pd.DataFrame(rows)),
        sparse.csc_array,
        np.ndarray.tolist,
    ],
)
def test_host_tables_stream_through_in_chunks(small_chunks, contain):
    on_cpu, on_gpu = fitted()
    assert_same(on_gpu.anomaly_score(contain(ROWS)), on_cpu.anomaly_score(contain(ROWS)))


@pytest.mark.parametrize("by", [None, "zone"])
def test_categories_dates_and_groups_on_the_host(gpu, by):
    on_cpu, on_gpu = fitted(FRAME, by=by)
    assert_same(on_gpu.anomaly_score(FRAME[:40]), on_cpu.anomaly_score(FRAME[:40]))


def test_callers_may_overlap(small_chunks):
    on_cpu, on_gpu = fitted()
    with ThreadPoolExecutor(5) as pool:
        for factor, scores in enumerate(pool.map(lambda factor: on_gpu.anomaly_score(ROWS[:20] * factor), range(5))):
            assert_same(scores, on_cpu.anomaly_score(ROWS[:20] * factor))


@pytest.mark.parametrize("method", METHODS)
def test_a_tensor_is_scored_where_it_is(gpu, method):
    (on_cpu, on_gpu), tensor = fitted(), gpu.put(ROWS).requires_grad_()
    result = getattr(on_gpu, method)(tensor)
    assert result.device == tensor.device
    assert_same(result.cpu().numpy(), getattr(on_cpu, method)(ROWS))
    np.testing.assert_array_equal(tensor.detach().cpu(), ROWS)


@pytest.mark.parametrize(
    "change",
    [
        lambda tensor: tensor.float().T.contiguous().T[1::2],
        lambda tensor: tensor[:1].expand(20, 3),
        lambda tensor: tensor.bfloat16(),
        lambda tensor: tensor > 0,
        lambda tensor: tensor[:0],
    ],
)
def test_tensors_of_any_type_and_strides(gpu, small_chunks, change):
    (on_cpu, on_gpu), tensor = fitted(), change(gpu.put(ROWS))
    assert_same(on_gpu.anomaly_score(tensor).cpu().numpy(), on_cpu.anomaly_score(tensor.double().cpu().numpy()))


def test_a_cupy_array_is_scored_where_it_is(gpu):
    if not gpu.put(ROWS).is_cuda:
        pytest.skip("CuPy needs a GPU")
    cupy, (on_cpu, on_gpu) = pytest.importorskip("cupy"), fitted()
    for method in METHODS:
        with cupy.cuda.Stream(non_blocking=True):
            assert_same(getattr(on_gpu, method)(cupy.asarray(ROWS)[::-1]).get(), getattr(on_cpu, method)(ROWS[::-1]))


def test_a_tensor_that_does_not_suit_the_model_is_refused_by_name(gpu):
    tensor = gpu.put(ROWS)
    for forest, matrix, message in [
        (fitted()[1], tensor[:, :2], "X has 2 features, but hiforest is expecting 3"),
        (fitted()[1], tensor[0], r"Expected a 2D array .* \(3,\)"),
        (fitted()[1], tensor * 1j, "real numbers"),
        (fitted(FRAME)[1], tensor, "'zone' holds categories, 'day' holds dates"),
        (fitted(FRAME, by="zone")[1], tensor, "a forest for each value of 'zone'"),
    ]:
        with pytest.raises(ValueError, match=message):
            forest.anomaly_score(matrix)


def test_a_model_is_copied_to_the_gpu_once_and_freed_with_it(gpu):
    from hiforest.backends.gpu.tensors import _uploads

    def held():
        gc.collect()
        return {key: tensor.data_ptr() for key, tensor in _uploads.items()}

    fitted()[1].anomaly_score(ROWS)
    before, forest = held(), fitted()[1]
    forest.anomaly_score(ROWS)
    first = held()
    forest.anomaly_score(ROWS)
    assert held() == first != before
    del forest
    assert held() == before


def test_a_model_that_was_used_on_a_gpu_loads_without_its_libraries(gpu, tmp_path):
    forest = fitted()[1]
    forest.anomaly_score(ROWS)
    forest.save(tmp_path / "model")
    (tmp_path / "pickle").write_bytes(pickle.dumps(forest))
    script = f"""
import pickle, sys, hiforest
for forest in hiforest.load({str(tmp_path / "model")!r}), pickle.load(open({str(tmp_path / "pickle")!r}, "rb")):
    print(forest.set_params(device="cpu").is_outlier([[30, 0, 0]]), "torch" in sys.modules)
"""
    assert without_interpreter(sys.executable, "-c", script).stdout == "[ True] False\n" * 2


def test_the_command_line_scores_on_the_gpu(gpu, tmp_path):
    trips, scores = write_trips(tmp_path / "trips.csv"), []
    for device in ("cpu", "cuda"):
        assert hiforest("score", trips, "-o", tmp_path / "out.csv", "--trees", 2, "--device", device) == 0
        scores.append(np.array([float(row["anomaly_score"]) for row in records(tmp_path / "out.csv")]))
    assert_same(*scores)


def test_without_a_gpu_the_command_says_so_in_one_line(gpu, tmp_path):
    arguments = "score", write_trips(tmp_path / "trips.csv"), "-o", tmp_path / "out.csv", "--device", "cuda"
    done = without_interpreter(*HIFOREST, *arguments, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 1
    assert re.fullmatch(r"Error: PyTorch \S+ finds no CUDA GPU: .*\n", done.stderr)


def test_the_kernels_compile_for_an_h100_and_scale_without_approximation(gpu, tmp_path):
    script = Path(__file__).with_name("compile_for_h100.py")
    paths = os.pathsep.join(sys.path)
    done = without_interpreter(sys.executable, script, tmp_path, PYTHONPATH=paths, TRITON_CACHE_DIR=str(tmp_path))
    assert done.returncode == 0, done.stderr
    programs = {path.stem: path.read_text() for path in tmp_path.glob("*.ptx")}
    assert len(programs) == 4
    for name, program in programs.items():
        assert ".target sm_90" in program
        assert not name.startswith("scale") or not re.search(r"\.approx\.|div\.full|fma\.|\.ftz", program)
