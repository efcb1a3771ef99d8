"""NSL-KDD and the CIC-IDS2017 sample, split for the intrusion benchmark."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

DIRTY_SHARE = 0.05


class Traffic(NamedTuple):
    normal: pd.DataFrame  # training rows
    attacks: pd.DataFrame  # training rows: the only source of labels and of dirt
    attack_kinds: np.ndarray
    test: pd.DataFrame
    test_kinds: np.ndarray  # None for a normal row


class Task(NamedTuple):
    train: pd.DataFrame
    dirty: bool
    known: pd.DataFrame
    known_kinds: list[str]
    test: pd.DataFrame
    seed: int


def load_nsl_kdd(data: Path) -> Traffic:
    """The 20% training file and KDDTest+. Kinds are the four attack families."""
    folder = data / "intrusion" / "nsl-kdd"
    names = list(pd.read_csv(folder / "Field Names.csv", header=None)[0])
    families = pd.read_csv(folder / "attack_families.csv", index_col=0)["category"]
    parts = []
    for file in ("KDDTrain+_20Percent.txt", "KDDTest+.txt"):
        rows = pd.read_csv(folder / file, names=[*names, "attack", "difficulty"])
        parts += [rows[names], _kinds(rows["attack"].map(families))]
    return _traffic(*parts)


def load_cic(data: Path, seed: int) -> Traffic:
    """The sample as `hiforest flows` reads it. A random half of the rows trains, and the other half tests."""
    from hiforest.flows.reading import read_flows

    rows = read_flows(data / "intrusion" / "cic-ids2017" / "cicids_sample.csv").to_pandas()
    kinds = _kinds(rows.pop("flow_label").str.replace(r"^Web Attack \S+ ", "", regex=True))
    trains = np.random.default_rng(seed).permutation(len(rows)) < len(rows) // 2
    return _traffic(rows[trains], kinds[trains], rows[~trains], kinds[~trains])


def of_service(traffic: Traffic, service: str) -> Traffic:
    normal, attacks, test = (
        (rows["service"] == service).to_numpy() for rows in (traffic.normal, traffic.attacks, traffic.test)
    )
    return Traffic(
        traffic.normal[normal],
        traffic.attacks[attacks],
        traffic.attack_kinds[attacks],
        traffic.test[test],
        traffic.test_kinds[test],
    )


def make_task(traffic: Traffic, seed: int, labels: int = 0, dirty: bool = False) -> Task:
    """Labels and dirt are different training attacks, drawn at random."""
    order = np.random.default_rng(seed).permutation(len(traffic.attacks))
    train, known = traffic.normal, order[:labels]
    if dirty:
        dirt = order[labels:][::-1][: round(len(train) * DIRTY_SHARE / (1 - DIRTY_SHARE))]
        train = pd.concat([train, traffic.attacks.iloc[dirt]]).sample(frac=1, random_state=seed)
    return Task(train, dirty, traffic.attacks.iloc[known], list(traffic.attack_kinds[known]), traffic.test, seed)


def _kinds(labels: pd.Series) -> np.ndarray:
    return np.where(labels == "normal", None, labels.to_numpy(object))


def _traffic(train: pd.DataFrame, kinds: np.ndarray, test: pd.DataFrame, test_kinds: np.ndarray) -> Traffic:
    attack = pd.notna(kinds)
    return Traffic(train[~attack], train[attack], kinds[attack], test, test_kinds)
