"""Time whole `hiforest` commands beside a pandas + scikit-learn script, or beside just reading the input.

Each figure is the wall time and peak memory of a new process, with kernels and bytecode cached and the input in the
page cache. Ours includes syncing the output to disk. Generated tables have five Gaussian clusters, 1% gross outliers
and six decimals a cell. Both sides may use every core.

python -m benchmarks.commands DATA [--quick] [--megabytes 1000] [--only large]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import print_table

# Everything runs in a child, this too: a child's peak memory starts from its parent's.
MAKE_TABLE = """
import sys, numpy as np, pyarrow as pa, pyarrow.csv
path, rows, columns = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
random = np.random.default_rng(0)
centres = random.normal(0, 3, (5, columns))
schema = pa.schema({f"f{column}": pa.float64() for column in range(columns)})
with pyarrow.csv.CSVWriter(path, schema) as writer:
    for start in range(0, rows, 50_000):
        count = min(50_000, rows - start)
        block = centres[random.integers(5, size=count)] + random.normal(size=(count, columns))
        block[::100] *= 8
        writer.write(pa.table(list(block.round(6).T.copy()), schema=schema))
"""
BYTES_A_CELL = 9.4

PEER_SCRIPT = """
import sys, pandas as pd
from sklearn.ensemble import IsolationForest
table = pd.read_csv(sys.argv[1])
verdicts = IsolationForest(n_jobs=-1, random_state=0).fit_predict(table.select_dtypes("number"))
table[verdicts == 1].to_csv(sys.argv[2], index=False)
"""
READERS = {
    "csv": "import pandas; pandas.read_csv({!r})",
    "csv.gz": "import pandas; pandas.read_csv({!r})",
    "jsonl": "import pandas; pandas.read_json({!r}, lines=True)",
    "parquet": "import pandas; pandas.read_parquet({!r})",
    "npy": "import numpy; numpy.load({!r})",
    "xlsx": "import pandas; pandas.read_excel({!r}, engine='calamine')",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Comparison(NamedTuple):
    work: str
    ours: Cost
    peer: Cost | None = None


def python(*arguments: object, repeats: int = 1, **variables: str) -> Cost:
    """The fastest of some runs of a new Python process."""
    costs, environment = [], {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment) as child:
            errors = child.stderr.read().decode()
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed: {errors}")
        costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)))
    return min(costs)


def hiforest(*arguments: object, repeats: int = 1, **variables: str) -> Cost:
    return python("-m", "hiforest", *arguments, repeats=repeats, **variables)


def make_table(path: Path, rows: int, columns: int = 32) -> Path:
    python("-c", MAKE_TABLE, path, rows, columns)
    with path.open("rb+") as file:
        os.fsync(file.fileno())  # or the timed command's own sync would wait for this file too
    return path


def rows_in(megabytes: float, columns: int = 32) -> int:
    return int(megabytes * 1e6 / BYTES_A_CELL / columns)


def size(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:,.1f} MB"


def beside_script(work: str, source: Path, folder: Path, repeats: int = 1) -> Comparison:
    out = folder / "out.csv"
    ours = hiforest("clean", source, "-o", out, repeats=repeats)
    out.unlink()
    peer = python("-c", PEER_SCRIPT, source, out, repeats=repeats)
    out.unlink()
    return Comparison(f"{work} ({size(source)})", ours, peer)


def small(folder: Path, data: Path, megabytes: float) -> Iterator[Comparison]:
    """`hiforest clean` on small files, beside a pandas + scikit-learn script"""
    source = make_table(folder / "small.csv", 1000)
    yield (cached := beside_script("1,000 x 32", source, folder, repeats=3))
    first = hiforest("clean", source, "-o", folder / "out.csv", NUMBA_CACHE_DIR=str(folder / "no kernels yet"))
    yield Comparison("the same on the first run, which compiles", first, cached.peer)
    for name in ("tables/taxis.csv", "intrusion/nsl-kdd/KDDTest+.txt"):
        yield beside_script(Path(name).name, data / name, folder)


def large(folder: Path, data: Path, megabytes: float) -> Iterator[Comparison]:
    """`hiforest clean` on a large CSV, beside a pandas + scikit-learn script, and on a tenth of it"""
    rows = rows_in(megabytes)
    yield beside_script(f"{rows:,} x 32", make_table(folder / "large.csv", rows), folder)
    source = make_table(folder / "large.csv", rows // 10)
    yield Comparison(f"{rows // 10:,} x 32 ({size(source)})", hiforest("clean", source, "-o", folder / "tenth.csv"))


def shapes(folder: Path, data: Path, megabytes: float) -> Iterator[Comparison]:
    """`hiforest clean` on other shapes of CSV, beside a pandas + scikit-learn script"""
    for columns in (2, 2000):
        rows = rows_in(megabytes / 100, columns)
        yield beside_script(f"{rows:,} x {columns:,}", make_table(folder / "shape.csv", rows, columns), folder)
    header, trips = (data / "tables/taxis.csv").read_text().split("\n", 1)
    with (folder / "shape.csv").open("w") as file:
        file.writelines([header, "\n", *[trips] * max(int(megabytes * 1e4 / len(trips)), 1)])
    yield beside_script("taxis.csv repeated: dates and categories", folder / "shape.csv", folder)


def commands(folder: Path, data: Path, megabytes: float) -> Iterator[Comparison]:
    """Each command from a format to the same, beside a process that only reads the input with pandas or NumPy"""
    model = folder / "model"
    main_jobs = [("fit",), ("clean",), ("score",), ("cluster",)]
    options = [
        ("clean", "--contamination", "0.01"),
        ("clean", "--report", folder / "report.html"),
        ("score", "--alerts", "--model", model),
    ]
    jobs = {"csv": main_jobs + options, "parquet": main_jobs, "xlsx": main_jobs}
    for suffix, reader in READERS.items():
        rows = max(rows_in(megabytes / (600 if suffix == "xlsx" else 30)), 100)
        source = folder / f"in.{suffix}"
        hiforest("clean", make_table(folder / "made.csv", rows), "-o", source, "--contamination", 0)
        reading = python("-c", reader.format(str(source)))
        for command, *rest in jobs.get(suffix, [("clean",)]):
            shown = " ".join([command, *(option for option in rest if isinstance(option, str))])
            ours = hiforest(command, source, *rest, "-o", model if command == "fit" else folder / f"out.{suffix}")
            yield Comparison(f"`{shown}`, {suffix}, {rows:,} x 32", ours, reading)


SECTIONS = {section.__name__: section for section in (small, large, shapes, commands)}
HEADINGS = ("work", "seconds", "peak MB", "peer's seconds", "peer's peak MB", "peer's time over ours")


def figures(comparison: Comparison) -> list[str]:
    work, ours, peer = comparison
    costs = [figure for cost in (ours, peer) if cost for figure in (f"{cost.seconds:.2f}", f"{cost.megabytes:,.0f}")]
    return [work, *costs, *([f"{peer.seconds / ours.seconds:.1f}x"] if peer else [""] * 3)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--quick", action="store_true", help="20 MB in place of 1 GB")
    parser.add_argument("--megabytes", type=float, help="the large CSV's size; the other files shrink with it")
    parser.add_argument("--only", choices=SECTIONS, action="append")
    options = parser.parse_args()
    megabytes = options.megabytes or (20 if options.quick else 1000)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hiforest("clean", make_table(folder / "warm-up.csv", 5000), "-o", folder / "out.csv")
        for section in map(SECTIONS.get, options.only or SECTIONS):
            print_table(section.__doc__, HEADINGS, map(figures, section(folder, options.data, megabytes)))


if __name__ == "__main__":
    main()
