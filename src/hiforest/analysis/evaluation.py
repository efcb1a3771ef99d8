"""How well scores rank known anomalies: in all, for each kind and in each group."""

from typing import NamedTuple

import numpy as np

from hiforest.model.containers import Table, row_count
from hiforest.model.groups import AnyModel, GroupedModel
from hiforest.tables.labels import is_known

TOP_ROWS = 100
_CURVE_POINTS = 400


class Measures(NamedTuple):
    """Measures that need both normal rows and anomalies are None where either is absent."""

    name: str
    rows: int
    anomalies: int
    roc_auc: float | None
    average_precision: float | None
    recall: float | None  # at the one threshold that all kinds and groups share
    false_alarm_rate: float | None
    in_top: float  # anomalies among the TOP_ROWS highest scores of all rows; ties share their places
    curve: np.ndarray  # points x (false-alarm rate, recall)


class Evaluation(NamedTuple):
    false_alarm_rate: float
    overall: Measures
    kinds: list[Measures]  # each kind against all normal rows
    groups: list[Measures]


def evaluate(
    scores: np.ndarray, kinds: np.ndarray, groups: np.ndarray | None = None, false_alarm_rate: float = 0.01
) -> Evaluation:
    """`kinds` names each anomaly's kind and is None for a normal row; `groups` names each row's group."""
    if not 0 <= false_alarm_rate < 1:
        raise ValueError(f"The false-alarm rate must be at least 0 and below 1, not {false_alarm_rate}.")
    kinds = np.asarray(kinds, dtype=object)
    anomalous = is_known(kinds)
    if anomalous.all() or not anomalous.any():
        raise ValueError(
            f"Evaluation needs both anomalies and normal rows, but {anomalous.sum():,} of "
            f"{len(anomalous):,} rows are labelled as anomalies."
        )
    normal_scores = np.sort(scores[~anomalous])
    alerts = scores > normal_scores[-1 - int(false_alarm_rate * len(normal_scores) * (1 + 1e-12))]
    top = _share_of_top(scores)

    def measure(name: str, rows: np.ndarray) -> Measures:
        return _measure(name, scores[rows], anomalous[rows], alerts[rows], top[rows])

    normal = np.flatnonzero(~anomalous)
    by_kind = _members(kinds, np.flatnonzero(anomalous))
    by_group = [] if groups is None else _members(groups, np.arange(len(scores)))
    return Evaluation(
        false_alarm_rate,
        measure("all", np.arange(len(scores))),
        [measure(name, np.concatenate([normal, rows])) for name, rows in by_kind],
        [measure(name, rows) for name, rows in by_group],
    )


def was_taught(model: AnyModel, table: Table) -> np.ndarray:
    """Which rows the model has learnt with a label, or cannot tell from such a row."""
    whole = model.overall if isinstance(model, GroupedModel) else model
    taught = {row.tobytes() for rows in (whole.known.anomalies, whole.known.normals) for row in rows}
    if not taught:
        return np.zeros(row_count(table), bool)
    return np.array([row.tobytes() in taught for row in whole._labelled_cells(table)], bool)


def _members(names: np.ndarray, rows: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """The rows of each name, the most common name first."""
    members: dict[str, list[int]] = {}
    for row in rows.tolist():
        members.setdefault(str(names[row]), []).append(row)
    return [(name, np.array(members[name])) for name in sorted(members, key=lambda n: (-len(members[n]), n))]


def _share_of_top(scores: np.ndarray) -> np.ndarray:
    places = min(TOP_ROWS, len(scores))
    lowest = np.partition(scores, -places)[-places]
    above, tied = scores > lowest, scores == lowest
    return above + tied * (places - above.sum()) / tied.sum()


def _measure(name: str, scores: np.ndarray, anomalous: np.ndarray, alerts: np.ndarray, top: np.ndarray) -> Measures:
    area = precision = None
    curve = np.empty((0, 2))
    if anomalous.any() and not anomalous.all():
        # Not through scikit-learn, which takes longer to import than most evaluations to run.
        falling = np.unique(scores)[::-1]
        false, found = (
            np.append(0, len(part) - np.searchsorted(np.sort(part), falling))
            for part in (scores[~anomalous], scores[anomalous])
        )
        false_alarms, recalls = false / false[-1], found / found[-1]
        area = float(np.diff(false_alarms) @ (recalls[1:] + recalls[:-1]) / 2)
        precision = float(np.diff(recalls) @ (found[1:] / (found + false)[1:]))
        # Densest at the start, where an analyst works.
        kept = np.unique(np.geomspace(1, len(recalls), _CURVE_POINTS).round().astype(int)) - 1
        curve = np.column_stack([false_alarms, recalls])[kept]
    recall, false_alarm_rate = (
        float(part.mean()) if len(part) else None for part in (alerts[anomalous], alerts[~anomalous])
    )
    in_top = float(top[anomalous].sum())
    return Measures(name, len(scores), int(anomalous.sum()), area, precision, recall, false_alarm_rate, in_top, curve)
