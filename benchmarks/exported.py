"""Measure exported models in onnxruntime: file size, speed, memory, and agreement with hiforest's scores.

    python -m benchmarks.exported DATA [--quick]

Rows are standard normal float64, so DATA is not read. Both sides use one thread. Each model runs in a new process,
and its memory is how far the batch raises that process's peak, with the five outputs (33 bytes a row) included.
"""

import multiprocessing
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

from benchmarks.harness import parse_arguments, print_table

CASES = {  # columns, rows, settings
    "IF": (32, 1_000_000, None),
    "HIF": (32, 1_000_000, {}),
    "HIF, narrow": (8, 200_000, {}),
    "HIF, wide": (512, 100_000, {}),
    "HIF, 1,024 trees of 512 rows": (32, 20_000, {"n_estimators": 1024, "max_samples": 512}),
}


def table(rows: int, columns: int) -> np.ndarray:
    return np.random.default_rng(rows).standard_normal((rows, columns))


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000


def run(path: Path, rows: int, columns: int) -> tuple[np.ndarray, float, float, float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, batch = onnxruntime.InferenceSession(path, options), table(rows, columns)
    before, start = peak_megabytes(), timeit.default_timer()
    scores = session.run(None, {"X": batch})[0]
    seconds = timeit.default_timer() - start
    one_row = min(timeit.repeat(lambda: session.run(None, {"X": batch[:1]}), number=20, repeat=5)) / 20
    return scores, seconds, one_row, peak_megabytes() - before


def measured(name: str, path: Path, quick: bool) -> list[object]:
    from hiforest import HybridIsolationForest, IsolationForest  # not in the measured process

    columns, rows, settings = CASES[name]
    rows //= 10 if quick else 1
    forest = IsolationForest() if settings is None else HybridIsolationForest(**settings)
    forest.set_params(n_jobs=1, random_state=0).fit(table(5000, columns)).export_onnx(path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        scores, seconds, one_row, memory = pool.submit(run, path, rows, columns).result()
    batch = table(rows, columns)
    difference = np.abs(scores / forest.anomaly_score(batch) - 1).max()
    own_seconds = timeit.timeit(lambda: forest.anomaly_score(batch), number=1)
    figures = rows, rows / seconds, rows / own_seconds, one_row * 1e6, memory
    return [name, columns, f"{path.stat().st_size / 1e6:.1f}", *(f"{x:,.0f}" for x in figures), f"{difference:.0e}"]


def main() -> None:
    quick = parse_arguments(__doc__).quick
    headings = ["model", "columns", "file, MB", "rows", "rows/s", "hiforest's rows/s", "one row, µs", "memory, MB"]
    with tempfile.TemporaryDirectory() as folder:
        rows = (measured(name, Path(folder, "model.onnx"), quick) for name in CASES)
        print_table(f"onnxruntime {onnxruntime.__version__}", [*headings, "largest relative difference"], rows)


if __name__ == "__main__":
    main()
