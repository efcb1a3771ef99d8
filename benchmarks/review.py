"""Anomalies found in 50 reviews answered by the true labels: python -m benchmarks.review DATA

Each ADBench set is cut to 5,000 rows, and each detector is fitted on them with its defaults and without labels. The
fixed ranking shows its top 50 rows and learns nothing. Figures are means over three seeds.
"""

import warnings

import numpy as np

from benchmarks.adbench import load_set
from benchmarks.harness import parse_arguments, print_table
from hiforest.model.fitting import fit_model
from hiforest.model.settings import Settings
from hiforest.review import Review

REVIEWS = 50


def fixed_ranking(rows: np.ndarray, anomalous: np.ndarray, seed: int) -> int:
    scores = fit_model(rows, Settings(seed=seed)).score(rows)
    return int(anomalous[np.argsort(-scores, kind="stable")[:REVIEWS]].sum())


def review_loop(rows: np.ndarray, anomalous: np.ndarray, seed: int) -> int:
    review = Review(fit_model(rows, Settings(seed=seed)), rows)
    for _, question in zip(range(REVIEWS), review, strict=False):
        review.answer(question.row, "anomaly" if anomalous[question.row] else "normal")
    return len(review.rows("anomaly"))


def pine_forest(rows: np.ndarray, anomalous: np.ndarray, seed: int) -> int:
    """coniferest's own review loop, with its defaults."""
    from coniferest.label import Label
    from coniferest.pineforest import PineForest
    from coniferest.session import Session
    from coniferest.session.callback import TerminateAfter

    warnings.filterwarnings("ignore", "population should be greater")  # sets of under 256 rows
    session = Session(
        np.ascontiguousarray(rows, float),
        np.arange(len(rows)),
        model=PineForest(random_seed=seed),
        decision_callback=lambda row, *_: Label.ANOMALY if anomalous[row] else Label.REGULAR,
        on_decision_callbacks=[TerminateAfter(REVIEWS)],
    ).run()
    return len(session.known_anomalies)


def main() -> None:
    arguments = parse_arguments(__doc__)
    seeds = range(1 if arguments.quick else 3)
    methods = {"ours, fixed ranking": fixed_ranking, "ours, with review": review_loop}
    if not arguments.ours:
        methods["PineForest"] = pine_forest
    found = {}
    for path in sorted((arguments.data / "adbench").glob("*.npz")):
        draws = [(*load_set(path, seed), seed) for seed in seeds]
        counts = [np.mean([method(*draw) for draw in draws]) for method in methods.values()]
        found[path.stem] = [min(REVIEWS, draws[0][1].sum()), *counts]
    found["**in all**"] = np.sum(list(found.values()), axis=0)
    print_table(
        f"Anomalies found in {REVIEWS} reviews",
        ["set", "at most", *methods],
        [[name, int(most), *(f"{count:.1f}" for count in counts)] for name, (most, *counts) in found.items()],
    )


if __name__ == "__main__":
    main()
