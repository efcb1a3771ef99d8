"""Intrusion detection on NSL-KDD and the CIC-IDS2017 sample: python -m benchmarks.intrusion DATA

NSL-KDD trains on the normal rows of the 20% training file and tests on KDDTest+. The CIC sample has no times, so it
is halved at random. Labels are training attacks drawn at random, and dirt is other training attacks. Figures are means
over three seeds. Nothing is tuned: the SVMs get 4,000 training rows and scikit-learn's default kernel; IF, HIF1 and
HIF2 have the paper's 1,024 trees of 512 rows and its usual weights, where the paper reports the best on a grid; ours
has its defaults, with `novelty=True` on clean training rows. Peers get one-hot categories and standardised numbers.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from benchmarks.harness import parse_arguments, print_table
from benchmarks.intrusion_data import Traffic, load_cic, load_nsl_kdd, of_service, with_dirt
from benchmarks.intrusion_detectors import BY_SERVICE, OURS, PEERS, Scores
from hiforest.analysis.evaluation import Evaluation, evaluate

LABELS = 10
LABEL_COUNTS = [2**power for power in range(10)]
FEWEST_TRAINING_ROWS, FEWEST_TEST_ROWS = 100, 10

Detector = tuple[Callable[[Traffic], Scores], bool]
Detectors = dict[str, Detector]


class Trial:
    """One draw of some traffic for each seed. A detector is fitted on each draw once."""

    def __init__(self, name: str, draws: list[Traffic]) -> None:
        self.name, self.draws = name, draws
        self._fitted = cache(lambda fit: list(map(fit, draws)))

    def run(self, detector: Detector, labels: int) -> list[Evaluation]:
        fit, uses_labels = detector
        fitted = zip(self._fitted(fit), self.draws, strict=True)
        return [evaluate(scores(labels * uses_labels), traffic.test_kinds) for scores, traffic in fitted]

    def auc(self, detector: Detector, labels: int) -> str:
        return mean_auc(self.run(detector, labels))


def mean_auc(results: list[Evaluation]) -> str:
    return f"{np.mean([result.overall.roc_auc for result in results]):.3f}"


def floors(nsl: Trial, detectors: Detectors) -> None:
    labels = len(nsl.draws[0].attacks) // 100
    print_table(
        f"NSL-KDD: fitted on the normal training rows, with 1% of attacks ({labels}) as labels",
        ["detector", "ROC AUC on KDDTest+"],
        [[name, nsl.auc(detector, labels)] for name, detector in detectors.items()],
    )


def table_6(nsl: Trial, cic: Trial, detectors: Detectors) -> None:
    trials, sizes = [], nsl.draws[0].train["service"].value_counts()
    for service in sizes.index[sizes >= FEWEST_TRAINING_ROWS]:
        draws = [of_service(traffic, service) for traffic in nsl.draws]
        attacks = np.count_nonzero(draws[0].test_kinds)
        if len(draws[0].attacks) and min(attacks, len(draws[0].test) - attacks) >= FEWEST_TEST_ROWS:
            trials.append(Trial(f"NSL-KDD {service}", draws))
    print_table(
        f"ROC AUC of one model for each service, with up to {LABELS} labelled attacks",
        ["traffic", "training rows", "test attacks", *detectors],
        [
            [trial.name, len(trial.draws[0].train), np.count_nonzero(trial.draws[0].test_kinds)]
            + [trial.auc(detector, LABELS) for detector in detectors.values()]
            for trial in [*trials, cic]
        ],
    )


def label_curve(trial: Trial, detectors: Detectors, counts: list[int]) -> None:
    print_table(
        f"{trial.name}: ROC AUC against the number of labelled attacks",
        ["detector", *map(str, counts)],
        [
            [title, *(trial.auc(detector, count) for count in counts)]
            for title, detector in detectors.items()
            if detector[1]
        ],
    )


def analyst_view(trial: Trial, detectors: Detectors) -> None:
    kinds = sorted(set(trial.draws[0].test_kinds) - {None})
    rows = []
    for title, detector in detectors.items():
        results = trial.run(detector, LABELS)
        parts = [[result.overall for result in results]]
        parts += [[part for result in results for part in result.kinds if part.name == kind] for kind in kinds]
        cells = (f"{np.mean([m.in_top for m in part]):.1f} / {np.mean([m.recall for m in part]):.1%}" for part in parts)
        rows.append([title, mean_auc(results), *cells])
    print_table(
        f"{trial.name}, {'5% dirty' if trial.draws[0].dirty else 'clean'} training rows, {LABELS} labels: "
        "attacks in the top 100 / recall at 1% false alarms",
        ["detector", "ROC AUC", "all attacks", *kinds],
        rows,
    )


def main() -> None:
    arguments = parse_arguments(__doc__)
    seeds = range(1 if arguments.quick else 3)
    nsl = Trial("NSL-KDD", [load_nsl_kdd(arguments.data, seed) for seed in seeds])
    cic = Trial("CIC-IDS2017 sample", [load_cic(arguments.data, seed) for seed in seeds])
    detectors = OURS if arguments.ours else PEERS | OURS

    floors(nsl, detectors | BY_SERVICE)
    table_6(nsl, cic, detectors)
    for trial in (nsl, cic):
        label_curve(trial, detectors, LABEL_COUNTS[::3] if arguments.quick else LABEL_COUNTS)
        analyst_view(trial, detectors | BY_SERVICE)
        analyst_view(Trial(trial.name, list(map(with_dirt, trial.draws))), detectors | BY_SERVICE)


if __name__ == "__main__":
    main()
