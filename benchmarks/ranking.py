"""How well each detector ranks outliers: python -m benchmarks.ranking DATA

Each cell is the mean ROC AUC / average precision, in percent, over the sets and seeds 0 to 2. tasks.py has the
protocols. Every detector runs with its defaults. Those that measure distances get standardised columns; ours gets raw
ones.
"""

import warnings
from collections.abc import Iterable

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.detectors import OURS, PEERS, Detector, Task
from benchmarks.harness import parse_arguments, print_table
from benchmarks.tasks import ADBENCH, OTHERS


def mean_quality(detector: Detector, tasks: Iterable[Task]) -> np.ndarray:
    """ROC AUC and average precision, in percent."""
    results = [(task.anomalous, detector(task)) for task in tasks]
    return 100 * np.mean([[roc_auc_score(*result), average_precision_score(*result)] for result in results], axis=0)


def main() -> None:
    arguments = parse_arguments(__doc__)
    warnings.filterwarnings("ignore", module="sklearn|pyod|coniferest")
    seeds = range(1 if arguments.quick else 3)
    detectors = OURS if arguments.ours else OURS | PEERS
    for title, settings in {"ADBench": ADBENCH, "Other ranking tasks": OTHERS}.items():
        tasks = [[task for seed in seeds for task in make(arguments.data, seed).values()] for make in settings.values()]
        print_table(
            title,
            ["detector", *settings],
            (
                [name, *("{:.1f} / {:.1f}".format(*mean_quality(detector, setting)) for setting in tasks)]
                for name, detector in detectors.items()
            ),
        )


if __name__ == "__main__":
    main()
