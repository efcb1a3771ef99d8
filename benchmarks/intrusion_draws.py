"""Ours against each peer over many draws of ten labelled attacks: python -m benchmarks.intrusion_draws DATA

Which attacks are drawn moves recall by more than the best detectors differ, so three draws cannot rank them. The
protocol is that of intrusion.py, on seeds 100 to 119, which had no part in choosing the defaults.
"""

import numpy as np

from benchmarks.harness import parse_arguments, print_table
from benchmarks.intrusion import LABELS, Detector, Trial
from benchmarks.intrusion_data import Traffic, load_cic, load_nsl_kdd, with_dirt
from benchmarks.intrusion_detectors import OURS, PEERS


def measures(draws: list[Traffic], detectors: dict[str, Detector]) -> np.ndarray:
    """Detectors x draws x (attacks in the top 100, recall at 1% false alarms)."""
    found = []
    for draw in draws:
        trial = Trial("", [draw])  # one at a time, since a trial keeps its fitted detectors
        results = (trial.run(detector, LABELS)[0].overall for detector in detectors.values())
        found.append([(result.in_top, result.recall) for result in results])
    return np.swapaxes(found, 0, 1)


def record(ours: np.ndarray, theirs: np.ndarray) -> str:
    return " / ".join(str(np.count_nonzero(np.sign(ours - theirs) == sign)) for sign in (1, 0, -1))


def main() -> None:
    arguments = parse_arguments(__doc__)
    seeds = range(100, 102 if arguments.quick else 120)
    detectors = {"ours": OURS["ours"]} | ({} if arguments.ours else PEERS)
    for name, load in (("NSL-KDD", load_nsl_kdd), ("CIC-IDS2017 sample", load_cic)):
        clean = [load(arguments.data, seed) for seed in seeds]
        for state, draws in (("clean", clean), ("5% dirty", list(map(with_dirt, clean)))):
            found = measures(draws, detectors)
            print_table(
                f"{name}, {state} training rows, {LABELS} labels: means, and the draws that ours won / tied / lost",
                ["detector", "attacks in the top 100", "draws", "recall at 1% false alarms", "draws"],
                [
                    [
                        title,
                        f"{top.mean():.1f}",
                        record(found[0, :, 0], top),
                        f"{recall.mean():.2%}",
                        record(found[0, :, 1], recall),
                    ]
                    for title, (top, recall) in zip(detectors, found.swapaxes(1, 2), strict=True)
                ],
            )


if __name__ == "__main__":
    main()
