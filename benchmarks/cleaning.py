"""Cleaning before clustering, at the default threshold: python -m benchmarks.cleaning DATA

Each table gets 5% corrupted copies of its rows. With R the range of all its values, a spike adds 10 R to 60 R to one
cell, a gain multiplies a row by 3 to 10, and scatter is uniform over the range widened by 2.5 R on each side. The
detector sees each column times a random power of ten. PCA (20) and k-means (n_init=10) are fitted on the kept rows, in
their own units. "Clustering" is the adjusted Rand index on the original rows, as a share of what the uncorrupted table
gets. Means of ten seeds.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from benchmarks.harness import parse_arguments, print_table
from hiforest import HybridIsolationForest

KINDS = ("spike", "gain", "scatter")
Cleaner = Callable[[np.ndarray, int], np.ndarray]
CLEANERS: dict[str, Cleaner] = {
    "hiforest": lambda rows, seed: HybridIsolationForest(random_state=seed).fit_predict(rows) < 0,
    "scikit-learn's IF": lambda rows, seed: IsolationForest(random_state=seed).fit_predict(rows) < 0,
    "no cleaning": lambda rows, seed: np.zeros(len(rows), bool),
}


def load_tables(data: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    folder, tables = data / "clustering", {}
    for name in ("pendigits", "optdigits"):
        cells = np.loadtxt(folder / f"{name}.tes", delimiter=",", skiprows=1)
        tables[name] = cells[:, :-1], cells[:, -1]
    isolet = loadmat(folder / "Isolet.mat")
    return tables | {"ISOLET": (isolet["X"], isolet["Y"].ravel())}


def corrupted(rows: np.ndarray, kind: str, seed: int) -> np.ndarray:
    """The rows, and then the corrupted copies."""
    random, span = np.random.default_rng(seed), np.ptp(rows)
    copies = rows[random.choice(len(rows), round(0.05 * len(rows)), replace=False)]
    if kind == "spike":
        cells = np.arange(len(copies)), random.integers(rows.shape[1], size=len(copies))
        copies[cells] += span * random.uniform(10, 60, len(copies))
    elif kind == "gain":
        copies *= random.uniform(3, 10, (len(copies), 1))
    else:
        copies = random.uniform(rows.min() - 2.5 * span, rows.max() + 2.5 * span, copies.shape)
    return np.vstack([rows, copies])


def flag(cleaner: Cleaner, rows: np.ndarray, seed: int) -> np.ndarray:
    return cleaner(rows * 10.0 ** np.random.default_rng(seed).integers(-3, 4, rows.shape[1]), seed)


def agreement(kept: np.ndarray, rows: np.ndarray, classes: np.ndarray, seed: int) -> float:
    clusterer = KMeans(len(np.unique(classes)), n_init=10, random_state=seed)
    pipeline = make_pipeline(PCA(min(20, rows.shape[1]), random_state=seed), clusterer).fit(kept)
    return adjusted_rand_score(classes, pipeline.predict(rows))


def outlier_free(tables: dict[str, tuple[np.ndarray, np.ndarray]], seed: int) -> dict[str, list[np.ndarray]]:
    random, shapes = np.random.default_rng(seed), [(1000, 2), (20_000, 8), (5000, 32), (2000, 200)]
    return {
        "Gaussian": [random.normal(size=shape) for shape in shapes],
        "uniform": [random.uniform(size=shape) for shape in shapes],
        "log-normal": [random.lognormal(size=shape) for shape in shapes],
        "the three tables": [rows for rows, _ in tables.values()],
    }


def main() -> None:
    arguments = parse_arguments(__doc__)
    tables, seeds = load_tables(arguments.data), range(2 if arguments.quick else 10)
    cleaners = dict(list(CLEANERS.items())[: 1 if arguments.ours else None])
    lines = []
    for name, (rows, classes) in tables.items():
        ideal = np.mean([agreement(rows, rows, classes, seed) for seed in seeds])
        for kind in KINDS:
            lines.append([f"{name}, {kind}"])
            for cleaner in cleaners.values():
                results = []
                for seed in seeds:
                    table = corrupted(rows, kind, seed)
                    flagged = flag(cleaner, table, seed)
                    share = agreement(table[~flagged], rows, classes, seed) / ideal
                    results.append([share, flagged[len(rows) :].mean(), flagged[: len(rows)].mean()])
                lines[-1].append("{:.2f} / {:.1%} / {:.1%}".format(*np.mean(results, axis=0)))
    print_table("Clustering / corrupted rows caught / good rows lost", ["table", *cleaners], lines)

    cleaners.pop("no cleaning", None)
    shares: dict[str, list[list[list[float]]]] = {}
    for seed in seeds:
        for name, group in outlier_free(tables, seed).items():
            flagged = [[flag(cleaner, rows, seed).mean() for rows in group] for cleaner in cleaners.values()]
            shares.setdefault(name, []).append(flagged)
    print_table(
        "Rows flagged where there are no outliers, in the worst table",
        ["data", *cleaners],
        [[name, *(f"{worst:.2%}" for worst in np.mean(runs, axis=0).max(axis=1))] for name, runs in shares.items()],
    )


if __name__ == "__main__":
    main()
