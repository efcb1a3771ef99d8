"""The ranking tasks. Each function gives one seed's tasks, by the name of their data set."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.adbench import load_set
from benchmarks.detectors import Task
from benchmarks.intrusion_data import load_nsl_kdd
from hiforest import datasets

Tasks = Callable[[Path, int], dict[str, Task]]


def _sets(folder: Path, seed: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    return {path.stem: load_set(path, seed) for path in sorted(folder.glob("*.npz"))}


def dirty(data: Path, seed: int, folder: str = "adbench") -> dict[str, Task]:
    """Fit on all rows, and score the same rows."""
    return {name: Task(rows, rows, anomalous, seed) for name, (rows, anomalous) in _sets(data / folder, seed).items()}


def clean(data: Path, seed: int) -> dict[str, Task]:
    """Fit on half the normal rows, and score the rest and the anomalies."""
    tasks = {}
    for name, (rows, anomalous) in _sets(data / "adbench", seed).items():
        trains = ~anomalous & (np.cumsum(~anomalous) <= np.count_nonzero(~anomalous) // 2)
        tasks[name] = Task(rows[trains], rows[~trains], anomalous[~trains], seed, novelty=True)
    return tasks


def labelled(data: Path, seed: int, labels: int = 5) -> dict[str, Task]:
    """Five anomalies, or a third if that is fewer, are known. Half of each class's other rows train, unlabelled."""
    tasks = {}
    for name, (rows, anomalous) in _sets(data / "adbench", seed).items():
        anomalies, normal = np.flatnonzero(anomalous), np.flatnonzero(~anomalous)
        known, anomalies = np.split(anomalies, [min(labels, len(anomalies) // 3)])
        train, test = (np.sort(np.concatenate([anomalies[half::2], normal[half::2]])) for half in (1, 0))
        tasks[name] = Task(rows[train], rows[test], anomalous[test], seed, known=rows[known])
    return tasks


def ring(data: Path, seed: int) -> dict[str, Task]:
    draws = {f"draw {draw}": datasets.make_ring(random_state=4 * seed + draw) for draw in range(4)}
    return {name: Task(draw.train, draw.test, draw.is_outlier, seed) for name, draw in draws.items()}


def noise_among_clusters(data: Path, seed: int) -> dict[str, Task]:
    tasks = {}
    for path in sorted((data / "clustering" / "noise").glob("*.data.gz")):
        name = path.name.removesuffix(".data.gz")
        rows = np.loadtxt(path)
        tasks[name] = Task(rows, rows, np.loadtxt(path.with_name(f"{name}.labels0.gz")) == 0, seed)
    return tasks


def noise_columns(data: Path, seed: int) -> dict[str, Task]:
    blobs = datasets.make_noisy_blobs(random_state=seed)
    return {"blobs": Task(blobs.X, blobs.X, blobs.is_outlier, seed)}


def embeddings(data: Path, seed: int) -> dict[str, Task]:
    return dirty(data, seed, "embeddings")


def nsl_kdd(data: Path, seed: int) -> dict[str, Task]:
    traffic = load_nsl_kdd(data, seed)
    return {"NSL-KDD": Task(traffic.train, traffic.test, pd.notna(traffic.test_kinds), seed, novelty=True)}


ADBENCH: dict[str, Tasks] = {"dirty": dirty, "clean": clean, "5 labels": labelled}
OTHERS: dict[str, Tasks] = {
    "ring": ring,
    "noise among clusters": noise_among_clusters,
    "512 noise columns": noise_columns,
    "embeddings": embeddings,
}
