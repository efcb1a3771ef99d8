"""Intrusion detection on NSL-KDD and the CIC-IDS2017 sample: python -m benchmarks.intrusion DATA"""

from collections.abc import Callable

import numpy as np

from benchmarks.harness import parse_arguments, print_table
from benchmarks.intrusion_data import Task, Traffic, load_cic, load_nsl_kdd, make_task, of_service
from benchmarks.intrusion_detectors import OURS, PEERS, USE_LABELS, ours_by_service
from hiforest.analysis.evaluation import Evaluation, evaluate
from hiforest.model.groups import SMALLEST_GROUP

LABELS = 10
LABEL_COUNTS = [2**power for power in range(10)]
FEWEST_TEST_ROWS = 10

Detectors = dict[str, Callable[[Task], np.ndarray]]
Draws = list[Traffic]  # one for each seed


def run(detector: Callable[[Task], np.ndarray], draws: Draws, labels: int, dirty: bool = False) -> list[Evaluation]:
    return [
        evaluate(detector(make_task(traffic, seed, labels, dirty)), traffic.test_kinds)
        for seed, traffic in enumerate(draws)
    ]


def mean_auc(results: list[Evaluation]) -> str:
    return f"{np.mean([result.overall.roc_auc for result in results]):.3f}"


def floors(nsl: Draws, detectors: Detectors) -> None:
    labels = len(nsl[0].attacks) // 100
    print_table(
        f"NSL-KDD: fitted on the normal training rows, with 1% of attacks ({labels}) as labels",
        ["detector", "ROC AUC on KDDTest+"],
        [[name, mean_auc(run(detector, nsl, labels))] for name, detector in detectors.items()],
    )


def table_6(nsl: Draws, cic: Draws, detectors: Detectors) -> None:
    tasks = {}
    for service, rows in nsl[0].normal["service"].value_counts().items():
        traffic = of_service(nsl[0], service)
        attacks = np.count_nonzero(traffic.test_kinds)
        if (
            rows >= SMALLEST_GROUP
            and len(traffic.attacks)
            and min(attacks, len(traffic.test) - attacks) >= FEWEST_TEST_ROWS
        ):
            tasks[f"NSL-KDD {service}"] = [traffic] * len(nsl)
    tasks["CIC-IDS2017 sample"] = cic
    print_table(
        f"ROC AUC of one model for each service, with up to {LABELS} labelled attacks",
        ["traffic", "training rows", "test attacks", *detectors],
        [
            [name, len(draws[0].normal), np.count_nonzero(draws[0].test_kinds)]
            + [mean_auc(run(detector, draws, LABELS)) for detector in detectors.values()]
            for name, draws in tasks.items()
        ],
    )


def label_curve(name: str, draws: Draws, detectors: Detectors, counts: list[int]) -> None:
    print_table(
        f"{name}: ROC AUC against the number of labelled attacks",
        ["detector", *map(str, counts)],
        [
            [title, *(mean_auc(run(detector, draws, count)) for count in counts)]
            for title, detector in detectors.items()
            if title in USE_LABELS
        ],
    )


def analyst_view(name: str, draws: Draws, detectors: Detectors, dirty: bool) -> None:
    kinds = sorted(set(draws[0].test_kinds) - {None})
    rows = []
    for title, detector in detectors.items():
        results = run(detector, draws, LABELS, dirty)
        parts = [[result.overall for result in results]]
        parts += [[part for result in results for part in result.kinds if part.name == kind] for kind in kinds]
        cells = (f"{np.mean([m.in_top for m in part]):.1f} / {np.mean([m.recall for m in part]):.1%}" for part in parts)
        rows.append([title, mean_auc(results), *cells])
    print_table(
        f"{name}, {'5% dirty' if dirty else 'clean'} training rows, {LABELS} labels: "
        "attacks in the top 100 / recall at 1% false alarms",
        ["detector", "ROC AUC", "all attacks", *kinds],
        rows,
    )


def main() -> None:
    arguments = parse_arguments(__doc__)
    seeds = range(1 if arguments.quick else 3)
    nsl = [load_nsl_kdd(arguments.data)] * len(seeds)
    cic = [load_cic(arguments.data, seed) for seed in seeds]
    detectors = OURS if arguments.ours else PEERS | OURS
    with_groups = detectors | {"ours, by service": ours_by_service}

    floors(nsl, with_groups)
    table_6(nsl, cic, detectors)
    for name, draws in (("NSL-KDD", nsl), ("CIC-IDS2017 sample", cic)):
        label_curve(name, draws, detectors, LABEL_COUNTS[::3] if arguments.quick else LABEL_COUNTS)
        for dirty in (False, True):
            analyst_view(name, draws, with_groups, dirty)


if __name__ == "__main__":
    main()
