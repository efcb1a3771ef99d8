"""Clean 100 million rows on a Dask cluster whose workers have 2 GB each, beside the same job without Dask.

    python -m benchmarks.dask_cluster DATA [--quick]

The table is generated (DATA is not read): Parquet files of a million rows, with 8 float32 columns, in a temporary
folder that needs 7 GB. The cluster is on this machine, with one single-threaded worker for each core, so both
sides have the same cores. Each job runs once, after a warm-up on one file, and includes fitting. The commands are
timed as whole processes; starting the cluster is not timed.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

from benchmarks.harness import parse_arguments, print_table
from hiforest import HybridIsolationForest, datasets

FILE_ROWS = 1_000_000
COLUMNS = 8


def write_table(folder: Path, files: int) -> None:
    """One population, with fresh noise in each file."""
    folder.mkdir()
    base = np.ascontiguousarray(datasets.make_blobs(FILE_ROWS, COLUMNS, outlier_share=0.005).X.T, np.float32)
    for number in range(files):
        cells = base + np.random.default_rng(number).random(base.shape, np.float32) / 10
        table = pa.table({f"x{index}": column for index, column in enumerate(cells)})
        pq.write_table(table, folder / f"part-{number}.parquet", use_dictionary=False)


def clean(source: Path, output: Path, *options: str) -> int:
    command = [sys.executable, "-m", "hiforest", "clean", source, "-o", output, "--json", *options]
    outliers = json.loads(subprocess.check_output(command))["outliers"]
    shutil.rmtree(output) if output.is_dir() else output.unlink()
    return outliers


def count_in_python(source: Path) -> int:
    return int(HybridIsolationForest(random_state=0).fit(source).is_outlier(source).sum().compute())


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(client: Client, folder: Path, files: int) -> Iterator[list[str]]:
    output, address = folder / "clean.parquet", client.scheduler.address
    jobs = {
        "`hiforest clean`": lambda source: clean(source, output),
        "`hiforest clean --scheduler`": lambda source: clean(source, output, "--scheduler", address),
        "Python on the cluster: `fit`, then count `is_outlier`": count_in_python,
    }
    workers, times = set(client.nthreads()), []
    for name, job in jobs.items():
        job(folder / "warm-up")
        start = time.perf_counter()
        outliers = job(folder / "table")
        times.append(time.perf_counter() - start)
        assert set(client.nthreads()) == workers, "a worker was restarted"
        memory = f"{max(client.run(peak_memory).values()) / 1e9:.2f} GB" if len(times) > 1 else ""
        rate = f"{files * FILE_ROWS / times[-1] / 1e6:.2f}M"
        yield [name, f"{times[-1]:.1f} s", rate, f"{times[0] / times[-1]:.2f}x", memory, f"{outliers:,}"]


def main() -> None:
    files, cores = 6 if parse_arguments(__doc__).quick else 100, os.cpu_count()
    cluster = LocalCluster(
        n_workers=cores,
        threads_per_worker=1,
        memory_limit="2GB",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as temporary:
        write_table(Path(temporary, "warm-up"), 1)
        write_table(Path(temporary, "table"), files)
        print_table(
            f"{files * FILE_ROWS:,} rows of {COLUMNS} columns, {cores} workers of 2 GB",
            ["job", "time", "rows a second", "against local", "a worker's peak memory", "outliers"],
            measure(client, Path(temporary), files),
        )


if __name__ == "__main__":
    main()
