"""Time every Python call through every container, beside the fastest peer or the cost of reading the input.

    python -m benchmarks.interfaces DATA [--quick] [--ours]

Numeric rows are drawn from image embeddings and mixed rows from taxi trips. Peers compute plain isolation
only, and their time includes the conversion to the array that they need. A time is the best of the runs that fit
in a tenth of a second, after a warm-up on fewer rows; on large inputs only the peer that won on 20,000 rows runs.
The full run needs about 12 GB of memory.
"""

import copy
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import treelite
from coniferest.isoforest import IsolationForest as Coniferest
from scipy import sparse
from sklearn import ensemble
from sklearn.cluster import KMeans

from benchmarks.harness import parse_arguments, print_table
from hiforest import CleanClustering, HybridIsolationForest, IsolationForest, load

WIDTH = 32
TRAIN_ROWS = 20_000
AT_TEN_MILLION = ("float32", "pandas")


def to_arrow(rows: np.ndarray) -> pa.Table:
    return pa.table({f"x{index}": column for index, column in enumerate(rows.T)})


CONTAINERS = {
    "float32": lambda rows: rows,
    "float64": lambda rows: rows.astype(np.float64),
    "float32, F order": np.asfortranarray,
    "float64, F order": lambda rows: rows.astype(np.float64, order="F"),
    "int32": lambda rows: (rows * 1000).astype(np.int32),
    "sparse, 10% filled": lambda rows: sparse.csr_array(rows * (rows > np.quantile(rows[:1000], 0.9))),
    "pandas": lambda rows: to_arrow(rows.astype(np.float64)).to_pandas(),
    "pandas, a block a column": lambda rows: to_arrow(rows.astype(np.float64)).to_pandas(split_blocks=True),
    "Polars": lambda rows: pl.from_arrow(to_arrow(rows.astype(np.float64))),
    "Arrow": lambda rows: to_arrow(rows.astype(np.float64)),
}
FRAMES = {"pandas": pa.Table.to_pandas, "Polars": pl.from_arrow, "Arrow": lambda table: table}


class Bench:
    def __init__(self, data: Path, quick: bool, ours: bool) -> None:
        self.ours = ours
        self.embeddings = np.load(data / "embeddings" / "CIFAR10_0.npz")["X"].astype(np.float32)
        self.taxis = pyarrow.csv.read_csv(data / "tables" / "taxis.csv")
        self.large = 100_000 if quick else 1_000_000
        self.patience = 0.02 if quick else 0.1

    def rows(self, count: int, width: int = WIDTH, seed: int = 0) -> np.ndarray:
        """Past the embeddings' width, further columns come from other images."""
        rng, source = np.random.default_rng(seed), self.embeddings
        starts = range(0, width, source.shape[1])
        return np.hstack([source[:, : width - start][rng.integers(len(source), size=count)] for start in starts])

    def trips(self, count: int) -> pa.Table:
        return self.taxis.take(np.random.default_rng(0).integers(len(self.taxis), size=count))

    def seconds(self, work: Callable, *arguments: object) -> float:
        times, deadline = [], time.perf_counter() + self.patience
        while time.perf_counter() < deadline:
            start = time.perf_counter()
            work(*arguments)
            times.append(time.perf_counter() - start)
        return min(times)

    def beside_peers(self, train: object, tables: list, trees: int = 100, samples: int = 256) -> Iterator[list[str]]:
        """For each table: its rows, our two times, the fastest peer's, and the ratios."""
        shape = {"n_estimators": trees, "max_samples": samples, "random_state": 0}
        forests = [kind(**shape).fit(train) for kind in (IsolationForest, HybridIsolationForest)]
        peers = {} if self.ours else fitted_peers(dense(train), trees, samples)
        for table in tables:
            ours = [self.seconds(forest.anomaly_score, table) for forest in forests]
            theirs = ["", "", ""]
            if peers:
                name = min(peers, key=lambda name: self.seconds(peers[name], table[:TRAIN_ROWS]))
                peer = self.seconds(peers[name], table)
                theirs = [f"{shown(peer)} ({name})", *(f"{peer / time:.2f}x" for time in ours)]
            yield [f"{table.shape[0]:,}", *map(shown, ours), *theirs]

    def containers(self) -> Iterator[list[str]]:
        """Scoring 32 columns"""
        yield ["container", "rows", *PEER_HEADINGS]
        train, rows = self.rows(TRAIN_ROWS), self.rows(10 * self.large, seed=1)
        for name, convert in CONTAINERS.items():
            sizes = [1, 1000, self.large, *([len(rows)] if name in AT_TEN_MILLION else [])]
            for timings in self.beside_peers(convert(train), [convert(rows[:count]) for count in sizes]):
                yield [name, *timings]

    def mixed(self) -> Iterator[list[str]]:
        """Scoring the taxi table's 14 mixed columns, beside a forest fitted on their features as an array"""
        yield ["container", "rows", "HIF", "features as an array"]
        forest = HybridIsolationForest(random_state=0).fit(self.taxis)
        features = np.concatenate(list(forest.model_.columns.blocks(self.trips(self.large))))
        numeric = HybridIsolationForest(random_state=0).fit(features)
        for count in 1, 1000, self.large:
            trips, ready = self.trips(count), self.seconds(numeric.anomaly_score, features[:count])
            for name, convert in FRAMES.items():
                yield [name, f"{count:,}", shown(self.seconds(forest.anomaly_score, convert(trips))), shown(ready)]

    def widths(self) -> Iterator[list[str]]:
        """Scoring by width"""
        yield ["container", "columns", "rows", *PEER_HEADINGS]
        for width in 2, 8, 128, 512, 2000:
            count = min(self.large, self.large * 32 // width)
            train, rows = self.rows(1000, width), self.rows(count, width, seed=1)
            for name in "float32", "pandas, a block a column", "Arrow":
                (timings,) = self.beside_peers(CONTAINERS[name](train), [CONTAINERS[name](rows)])
                yield [name, f"{width:,}", *timings]

    def forests(self) -> Iterator[list[str]]:
        """Scoring by forest, float32, 32 columns"""
        yield ["trees x rows", "rows", *PEER_HEADINGS]
        tables = [self.rows(count, seed=1) for count in (1, self.large // 10)]
        for trees, samples in FORESTS:
            for timings in self.beside_peers(self.rows(TRAIN_ROWS), tables, trees, samples):
                yield [f"{trees:,} x {samples:,}", *timings]

    def fits(self) -> Iterator[list[str]]:
        """Fitting, float32. Ours also sets a threshold on held-out rows"""
        yield ["trees x rows", "table", "IF", "HIF", "coniferest"]
        shapes = (1000, WIDTH), (self.large, WIDTH), (TRAIN_ROWS, 512), (5000, 2000)
        cases = [(FORESTS[0], shape) for shape in shapes] + [(forest, (TRAIN_ROWS, WIDTH)) for forest in FORESTS[1:]]
        for (trees, samples), (count, width) in cases:
            rows = self.rows(count, width)
            ours = [kind(n_estimators=trees, max_samples=samples) for kind in (IsolationForest, HybridIsolationForest)]
            times = [shown(self.seconds(forest.fit, rows)) for forest in (*ours, coniferest(trees, samples))]
            yield [f"{trees:,} x {samples:,}", f"{count:,} x {width:,}", *times]

    def calls(self) -> Iterator[list[str]]:
        """Every call of the hybrid forest with 5 labels, on 32 numeric columns and on the taxi table"""
        tables = {}
        for count in 1000, self.large:
            rows = self.rows(count)
            tables[f"float32, {count:,}"] = rows
            tables[f"pandas, {count:,}"] = CONTAINERS["pandas"](rows)
            tables[f"mixed pandas, {count:,}"] = self.trips(count).to_pandas()
        yield ["call", *tables]
        yield ["(copying the table)", *(shown(self.seconds(copy.deepcopy, table)) for table in tables.values())]
        yield from map(list, zip(CALLS, *map(self.each_call, tables.values()), strict=True))

    def each_call(self, table: object) -> list[str]:
        forest = HybridIsolationForest(random_state=0).fit(table, known_anomalies=five_labels(table))
        return [shown(self.seconds(call, forest, table)) for call in CALLS.values()]

    def others(self) -> Iterator[list[str]]:
        """Groups, files, clustering and starting"""
        yield ["work", "time", "beside", "time"]
        rows = self.rows(self.large)
        table = to_arrow(rows).append_column("group", pa.array((np.arange(len(rows)) % 10).astype(str)))
        grouped, whole = (
            HybridIsolationForest(by="group", random_state=0),
            HybridIsolationForest(random_state=0),
        )
        for call in "fit", "anomaly_score":
            ours, other = (shown(self.seconds(getattr(forest, call), table)) for forest in (grouped, whole))
            yield [f"`{call}`, 10 groups, {len(rows):,} rows", ours, "one model", other]
        with tempfile.TemporaryDirectory() as folder:
            path, twin = Path(folder, "model"), Path(folder, "twin")
            saving = self.seconds(whole.save, path)
            writing = self.seconds(twin.write_bytes, path.read_bytes())
            yield [
                f"`save`, {path.stat().st_size / 1e6:.1f} MB",
                shown(saving),
                "writing the bytes",
                shown(writing),
            ]
            yield [
                "`load`",
                shown(self.seconds(load, path)),
                "reading them",
                shown(self.seconds(path.read_bytes)),
            ]
        k_means = KMeans(10, random_state=0, max_iter=20)
        ours, other = (shown(self.seconds(model.fit, rows)) for model in (CleanClustering(k_means), k_means))
        yield [f"`CleanClustering`, {len(rows):,} rows", ours, "k-means alone", other]
        ours, other = (shown(min(self.seconds(first_fit, name) for _ in range(2))) for name in FIRST_FITS)
        yield ["a new process: import, fit and score 1,000 rows", ours, "scikit-learn", other]


FORESTS = (100, 256), (1024, 512), (100, 10_000)
FIRST_FITS = "hiforest import HybridIsolationForest", "sklearn.ensemble import IsolationForest"
PEER_HEADINGS = ["IF", "HIF", "fastest peer", "peer / IF", "peer / HIF"]
CALLS = {
    "fit": lambda forest, table: copy.copy(forest).fit(table),
    "fit, 5 labels": lambda forest, table: copy.copy(forest).fit(table, known_anomalies=five_labels(table)),
    "fit_resample": lambda forest, table: copy.copy(forest).fit_resample(table),
    **{
        name: getattr(HybridIsolationForest, name)
        for name in ("anomaly_score", "predict", "p_values", "score_components", "explain", "nearest_kind")
    },
    "add_anomalies, 5 rows": lambda forest, table: copy.copy(forest).add_anomalies(table[5:10], "more"),
    "add_normals, 5 rows": lambda forest, table: copy.copy(forest).add_normals(table[5:10]),
}


@cache
def _five_of(count: int) -> np.ndarray:
    return np.where(np.arange(count) < 5, "known", None)


def five_labels(table: object) -> np.ndarray:
    return _five_of(table.shape[0])


def first_fit(name: str) -> None:
    script = f"from {name} as Forest; import numpy; Forest().fit_predict(numpy.random.rand(1000, {WIDTH}))"
    subprocess.run([sys.executable, "-c", script], check=True)


def dense(table: object) -> np.ndarray:
    if isinstance(table, pa.Table):
        return table.to_batches()[0].to_tensor(row_major=False).to_numpy()
    array = table.toarray() if sparse.issparse(table) else np.asarray(table)
    return array if array.dtype.kind == "f" else array.astype(np.float32)


def coniferest(trees: int, samples: int) -> Coniferest:
    return Coniferest(n_trees=trees, n_subsamples=samples, n_jobs=-1, random_seed=0)


def fitted_peers(train: np.ndarray, trees: int, samples: int) -> dict[str, Callable]:
    rust = coniferest(trees, samples).fit(train)
    peers = {"coniferest": lambda table: rust.score_samples(dense(table))}
    if platform.machine() == "x86_64":
        from daal4py.mb import convert_model

        forest = ensemble.IsolationForest(n_estimators=trees, max_samples=samples, random_state=0).fit(train)
        daal = convert_model(treelite.sklearn.import_model(forest))
        peers["daal4py"] = lambda table: daal.predict(dense(table))
    return peers


def shown(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 9.995e-4 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def main() -> None:
    bench = Bench(**vars(parse_arguments(__doc__)))
    for table in bench.containers, bench.mixed, bench.widths, bench.forests, bench.fits, bench.calls, bench.others:
        rows = table()
        print_table(table.__doc__, next(rows), rows)


if __name__ == "__main__":
    main()
