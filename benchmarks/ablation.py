"""What each ingredient of the default score is worth: python -m benchmarks.ablation DATA

Each line takes one ingredient out. Cells are the change in mean ROC AUC, in points, over seeds 0 to 2; the protocols
are those of the ranking benchmark. "Sets" counts the ADBench sets and settings that lose, and that gain, half a point
or more.
"""

from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.detectors import Task, hybrid
from benchmarks.harness import parse_arguments, print_table
from benchmarks.tasks import ADBENCH, OTHERS, nsl_kdd

# Names in hiforest.model, and what takes their place.
WITHOUT: dict[str, dict[str, Any]] = {
    "isolation in the blend": {"blending._ALPHA1": 0.0},
    "centroids of several rows": {"ground._FEWEST_CENTROID_ROWS": 2, "ground._MOST_CENTROID_ROWS": 2},
    "setting the oddest rows aside": {"ground._MOST_TRIMMED": 0.0},
    "weighing columns again without them": {"ground._MOST_REWEIGHT": 1},
    "moving centroids toward the whole pool": {"ground._refined": lambda forest, *_: forest},
    "the nearest centroid, for clean data": {"ground._NEAREST_SHARE": 0.0},
    "bent tails": {"scales._TAIL_END": 1e14},
    "a root scale for columns that span decades": {"scales._DECADES": np.inf},
    "more weight for rare departures": {"scales._RARITY_POWER": 0.0},
    "less weight for noise columns": {"ground.structure_weights": lambda scaled: np.ones(scaled.shape[1])},
    "column weights from labels": {"likeness._LEAST_WEIGHT": 100.0},
    "border rows in the discriminant": {"contrast._BORDER_LANDMARKS": 0},
    "trust in oddness, for kinds without a label": {"rules._ODDNESS": 0.0, "rules._LEAD": 1e-6},
}


def areas(draws: list[dict[str, Task]]) -> np.ndarray:
    """For each set, the mean over the seeds."""
    found = [[roc_auc_score(task.anomalous, hybrid(task)) for task in tasks.values()] for tasks in draws]
    return 100 * np.mean(found, axis=0)


def main() -> None:
    arguments = parse_arguments(__doc__)
    makers = ADBENCH | OTHERS | {"NSL-KDD": nsl_kdd}
    seeds = range(1 if arguments.quick else 3)
    settings = [[make(arguments.data, seed) for seed in seeds] for make in makers.values()]
    full, lines = [areas(draws) for draws in settings], []
    for name, replacements in WITHOUT.items():
        with ExitStack() as stack:
            for target, replacement in replacements.items():
                stack.enter_context(patch(f"hiforest.model.{target}", replacement))
            changes = [areas(draws) - before for draws, before in zip(settings, full, strict=True)]
        by_set = np.concatenate(changes[: len(ADBENCH)])
        cells = [f"{change.mean():+.1f}" if abs(change.mean()) >= 0.05 else "0" for change in changes]
        lines.append([name, *cells, f"{np.sum(by_set <= -0.5)} / {np.sum(by_set >= 0.5)}"])
    print_table("Change in mean ROC AUC without each ingredient", ["without", *makers, "sets"], lines)


if __name__ == "__main__":
    main()
