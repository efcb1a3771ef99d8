"""The ring experiment of the Hybrid Isolation Forest paper: python -m benchmarks.paper DATA

512 trees of 64 rows, five labelled anomalies for HIF2, and the mean ROC AUC of ten draws. As in the paper, alpha1 and
alpha2 are at their best for the test rows, on a grid with steps of 0.1. DATA is not read.
"""

from itertools import product

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.harness import parse_arguments, print_table
from hiforest import HybridIsolationForest, IsolationForest, datasets

SIZE = {"n_estimators": 512, "max_samples": 64}
GRID = np.linspace(0, 1, 11)
PUBLISHED = {"IF": 0.793, "IF, centre cluster only": 0.44, "HIF1, best alpha": 0.937, "HIF2, best alphas": 0.944}


def areas(seed: int) -> dict[str, float]:
    ring = datasets.make_ring(random_state=seed)

    def area(labelled: bool, **alphas: float) -> float:
        forest = HybridIsolationForest(scoring="paper", random_state=seed, **SIZE, **alphas).fit(ring.train)
        if labelled:
            forest.add_anomalies(ring.known)
        return roc_auc_score(ring.is_outlier, forest.anomaly_score(ring.test))

    plain = IsolationForest(random_state=seed, **SIZE).fit(ring.train).anomaly_score(ring.test)
    centre = np.isin(ring.groups, (0, 2))
    return {
        "IF": roc_auc_score(ring.is_outlier, plain),
        "IF, centre cluster only": roc_auc_score(ring.is_outlier[centre], plain[centre]),
        "HIF1, default alpha": area(False),
        "HIF1, best alpha": max(area(False, alpha1=first) for first in GRID),
        "HIF2, default alphas": area(True),
        "HIF2, best alphas": max(area(True, alpha1=first, alpha2=second) for first, second in product(GRID, GRID)),
    }


def main() -> None:
    draws = [areas(seed) for seed in range(2 if parse_arguments(__doc__).quick else 10)]
    lines = [[name, f"{np.mean([draw[name] for draw in draws]):.3f}", PUBLISHED.get(name, "")] for name in draws[0]]
    print_table("The paper's ring", ["detector", "ours", "published"], lines)


if __name__ == "__main__":
    main()
