"""NSL-KDD and the CIC-IDS2017 sample, split for the intrusion benchmark."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hiforest.flows.reading import read_flows

DIRTY_SHARE = 0.05


class Traffic(NamedTuple):
    train: pd.DataFrame  # normal rows, unless `dirty`
    attacks: pd.DataFrame  # from the training part, shuffled: the only source of labels and of dirt
    attack_kinds: np.ndarray
    test: pd.DataFrame
    test_kinds: np.ndarray  # None for a normal row
    seed: int
    dirty: bool = False


def load_nsl_kdd(data: Path, seed: int) -> Traffic:
    """The 20% training file and KDDTest+. Kinds are the four attack families."""
    folder = data / "intrusion" / "nsl-kdd"
    names = list(pd.read_csv(folder / "Field Names.csv", header=None)[0])
    families = pd.read_csv(folder / "attack_families.csv", index_col=0)["category"]
    parts = []
    for file in ("KDDTrain+_20Percent.txt", "KDDTest+.txt"):
        rows = pd.read_csv(folder / file, names=[*names, "attack", "difficulty"])
        parts += [rows[names], _kinds(rows["attack"].map(families))]
    return _traffic(*parts, seed)


def load_cic(data: Path, seed: int) -> Traffic:
    """The sample as `hiforest flows` reads it. A random half of the rows trains, and the other half tests."""
    rows = read_flows(data / "intrusion" / "cic-ids2017" / "cicids_sample.csv").to_pandas()
    kinds = _kinds(rows.pop("flow_label").str.removeprefix("Web Attack - "))
    trains = np.random.default_rng(seed).permutation(len(rows)) < len(rows) // 2
    return _traffic(rows[trains], kinds[trains], rows[~trains], kinds[~trains], seed)


def of_service(traffic: Traffic, service: str) -> Traffic:
    train, attacks, test = (
        (rows["service"] == service).to_numpy() for rows in (traffic.train, traffic.attacks, traffic.test)
    )
    return traffic._replace(
        train=traffic.train[train],
        attacks=traffic.attacks[attacks],
        attack_kinds=traffic.attack_kinds[attacks],
        test=traffic.test[test],
        test_kinds=traffic.test_kinds[test],
    )


def with_dirt(traffic: Traffic) -> Traffic:
    """The last attacks join the training rows without their labels. Labels come from the first."""
    left = len(traffic.attacks) - round(len(traffic.train) * DIRTY_SHARE / (1 - DIRTY_SHARE))
    train = pd.concat([traffic.train, traffic.attacks[left:]]).sample(frac=1, random_state=traffic.seed)
    return traffic._replace(
        train=train, attacks=traffic.attacks[:left], attack_kinds=traffic.attack_kinds[:left], dirty=True
    )


def _kinds(labels: pd.Series) -> np.ndarray:
    return np.where(labels == "normal", None, labels.to_numpy(object))


def _traffic(train: pd.DataFrame, kinds: np.ndarray, test: pd.DataFrame, test_kinds: np.ndarray, seed: int) -> Traffic:
    attacks = np.random.default_rng(seed).permutation(np.flatnonzero(pd.notna(kinds)))
    return Traffic(train[pd.isna(kinds)], train.iloc[attacks], kinds[attacks], test, test_kinds, seed)
