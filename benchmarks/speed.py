"""Time the processor's rows of the speed targets, beside the peers.

    python -m benchmarks.speed DATA [--quick] [--ours]

Every forest has 100 trees of 256 rows, default settings and all cores, and is called through its public interface.
The peers compute plain isolation only. daal4py (x86 only) scores a converted scikit-learn forest, which is
fitted on the first 25,600 rows to spare it scikit-learn's pass over the others.
Real rows are drawn with replacement from their set. A time is the best of at least two runs after a warm-up.
A ratio is the fastest peer's time over ours, and a target is judged on its worst input.
Extra memory is the peak of a new process's traced allocations, less the output; the kernels allocate nothing else.
Compiling is a new process's first fit and score with an empty cache, less its second.
"""

import multiprocessing
import os
import platform
import tempfile
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import treelite
from coniferest.isoforest import IsolationForest as Coniferest
from sklearn import ensemble

from benchmarks.harness import parse_arguments, print_table
from hiforest import HybridIsolationForest, IsolationForest

Scorer = Callable[[np.ndarray], object]

REAL_SETS = "adbench/skin", "adbench/donors", "adbench/ALOI", "embeddings/CIFAR10_0"
TARGETS = {  # floor and goal
    "IF scoring, up to 32 columns": (2.5, 6),
    "IF scoring, 512 columns": (1.2, 3),
    "HIF scoring, up to 32 columns": (1.5, 3),
    "HIF scoring, 512 columns": (0.5, 2),
    "HIF fit then score": (2, 4),
    "HIF fit alone": (10, 50),
    "HIF, one row": (0.3, 1),
    "two threads": (1.7, 1.9),
}
MOST_EXTRA_MEGABYTES, MOST_COMPILING_SECONDS, GOAL_COMPILING_SECONDS = 64, 20, 5


def plain(train: np.ndarray, **options: Any) -> Scorer:
    return IsolationForest(random_state=0, **options).fit(train).anomaly_score


def hybrid(train: np.ndarray, **options: Any) -> Scorer:
    return HybridIsolationForest(random_state=0, **options).fit(train).anomaly_score


def scikit_learn(train: np.ndarray) -> Scorer:
    forest = ensemble.IsolationForest(n_jobs=-1, random_state=0).fit(train)

    def score(rows: np.ndarray) -> np.ndarray:
        with joblib.parallel_config("threading", n_jobs=-1):
            return forest.score_samples(rows)

    return score


def coniferest(train: np.ndarray) -> Scorer:
    return Coniferest(n_jobs=-1, random_seed=0).fit(train).score_samples


def daal(train: np.ndarray) -> Scorer:
    import daal4py

    forest = ensemble.IsolationForest(random_state=0).fit(train[:25_600])
    return daal4py.mb.convert_model(treelite.sklearn.import_model(forest)).predict


OURS = {"IF": plain, "HIF": hybrid}
PEERS = {"daal4py": daal, "coniferest": coniferest, "scikit-learn": scikit_learn}
if platform.machine().lower() not in ("x86_64", "amd64"):
    del PEERS["daal4py"]


def gaussian(rows: int, columns: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((rows, columns), np.float32)


def extra_megabytes(score: Scorer, rows: int, columns: int) -> float:
    table = gaussian(rows, columns)
    score(table[:1])
    tracemalloc.start()
    output = score(table).nbytes
    return (tracemalloc.get_traced_memory()[1] - output) / 1e6


def compiling_seconds() -> float:
    table, clock = gaussian(10_000, 8), []
    for _ in range(2):
        clock.append(time.perf_counter())
        hybrid(table)(table)
    return (clock[1] - clock[0]) - (time.perf_counter() - clock[1])


def in_new_process(work: Callable[..., float], *arguments: object) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


class Bench:
    def __init__(self, data: Path, quick: bool, ours: bool) -> None:
        self.data, self.peers = data, {} if ours else PEERS
        self.large, self.patience = (100_000, 0.0) if quick else (1_000_000, 0.4)
        self.ratios: dict[str, list[float]] = defaultdict(list)

    def seconds(self, work: Callable[..., object], *arguments: object) -> float:
        times, deadline = [], time.perf_counter() + self.patience
        while len(times) < 3 or time.perf_counter() < deadline:
            start = time.perf_counter()
            work(*arguments)
            times.append(time.perf_counter() - start)
        return min(times[1:])

    def ratio(self, target: str, theirs: list[float], ours: float) -> str:
        if not theirs:
            return ""
        self.ratios[target].append(min(theirs) / ours)
        return f"{min(theirs) / ours:.2f}x"

    def tables(self) -> Iterator[tuple[str, np.ndarray]]:
        def rows(columns: int) -> int:
            return self.large // (4 if columns <= 32 else 16)

        for columns in 2, 8, 32, 512:
            yield "Gaussian", gaussian(rows(columns), columns)
        for name in REAL_SETS:
            source = np.load(self.data / f"{name}.npz")["X"]
            yield Path(name).name, np.random.default_rng(0).choice(source, rows(source.shape[1]))

    def scoring(self) -> Iterator[list[object]]:
        """Scoring, in nanoseconds a row"""
        yield ["data", "columns", "type", *OURS, *self.peers, *(f"{name} ratio" for name in OURS)]
        for source, table in self.tables():
            size = "up to 32 columns" if table.shape[1] <= 32 else "512 columns"
            for dtype in "float32", "float64":
                rows = table.astype(dtype)
                times = [self.seconds(fit(rows), rows) / len(rows) * 1e9 for fit in (OURS | self.peers).values()]
                ratios = [self.ratio(f"{name} scoring, {size}", times[2:], times[i]) for i, name in enumerate(OURS)]
                yield [source, rows.shape[1], dtype, *(f"{each:,.0f}" for each in times), *ratios]

    def jobs(self) -> Iterator[list[object]]:
        """Fitting on 32 Gaussian columns, and scoring one row"""
        yield ["work", *OURS, *self.peers, "HIF ratio"]
        table = gaussian(self.large, 32)
        jobs = {
            f"fit, {self.large:,} rows (ms)": ("HIF fit alone", "scikit-learn", lambda fit: self.seconds(fit, table)),
            "fit then score (ms)": ("HIF fit then score", None, lambda fit: self.seconds(lambda: fit(table)(table))),
            "one row (µs)": ("HIF, one row", "coniferest", lambda fit: self.seconds(fit(table), table[:1]) * 1e3),
        }
        for name, (target, rival, measure) in jobs.items():
            times = {who: measure(fit) * 1e3 for who, fit in (OURS | self.peers).items()}
            theirs = [times[who] for who in self.peers if rival in (None, who)]
            yield [name, *(f"{each:,.1f}" for each in times.values()), self.ratio(target, theirs, times["HIF"])]

    def threads(self) -> Iterator[list[object]]:
        """Threads, in nanoseconds a row of 32 Gaussian columns"""
        yield ["forest", "one", "two", "ratio"]
        table = gaussian(self.large, 32)
        for name, fit in OURS.items():
            one, two = (self.seconds(fit(table, n_jobs=count), table) / len(table) * 1e9 for count in (1, 2))
            yield [name, f"{one:.0f}", f"{two:.0f}", self.ratio("two threads", [one], two)]

    def targets(self) -> Iterator[list[object]]:
        """Targets"""
        yield ["work", "worst", "best", "floor", "goal", "reached"]
        for name, (floor, goal) in TARGETS.items():
            if ratios := self.ratios[name]:
                figures = (f"{figure:.3g}x" for figure in (min(ratios), max(ratios), floor, goal))
                yield [name, *figures, reached(min(ratios) >= floor, min(ratios) >= goal)]
        shapes = (2 * self.large, 32), (self.large // 8, 512)
        sizes = [in_new_process(extra_megabytes, hybrid(gaussian(20_000, shape[1])), *shape) for shape in shapes]
        figures = (f"{size:.0f} MB" for size in (max(sizes), min(sizes), MOST_EXTRA_MEGABYTES))
        yield ["extra memory", *figures, "", reached(max(sizes) <= MOST_EXTRA_MEGABYTES, False)]
        with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            seconds = in_new_process(compiling_seconds)
        verdict = reached(seconds < MOST_COMPILING_SECONDS, seconds <= GOAL_COMPILING_SECONDS)
        yield [
            "compiling",
            f"{seconds:.1f} s",
            "",
            f"{MOST_COMPILING_SECONDS} s",
            f"{GOAL_COMPILING_SECONDS} s",
            verdict,
        ]


def reached(floor: bool, goal: bool) -> str:
    return "goal" if goal else "floor" if floor else "**neither**"


def main() -> None:
    arguments = parse_arguments(__doc__)
    bench = Bench(arguments.data, arguments.quick, arguments.ours)
    for section in bench.scoring, bench.jobs, bench.threads, bench.targets:
        rows = section()
        print_table(section.__doc__, next(rows), rows)


if __name__ == "__main__":
    main()
