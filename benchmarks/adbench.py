"""ADBench's sets, cut to a size at which every peer can run."""

from pathlib import Path

import numpy as np

MOST_ROWS, FEWEST_ANOMALIES = 5000, 20


def load_set(path: Path, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their anomaly mask, shuffled. A larger set is cut class by class."""
    with np.load(path) as arrays:
        rows, anomalous = arrays["X"], arrays["y"] == 1
    random = np.random.default_rng(seed)
    normal, anomalies = (random.permutation(np.flatnonzero(mask)) for mask in (~anomalous, anomalous))
    if len(rows) > MOST_ROWS:
        anomalies = anomalies[: max(FEWEST_ANOMALIES, round(MOST_ROWS * anomalous.mean()))]
        normal = normal[: MOST_ROWS - len(anomalies)]
    kept = random.permutation(np.concatenate([normal, anomalies]))
    return rows[kept], anomalous[kept]
