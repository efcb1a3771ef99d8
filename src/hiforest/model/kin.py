"""Find the training rows that pass for ordinary but are of a known anomaly's kind. All rows here are weighted."""

import numpy as np

from hiforest.model.metric import distances_between
from hiforest.model.threshold import fence, middle_and_spread, past_the_tail

_NEAR = 0.25  # of an anomaly's distance from the ordinary rows
_CROWDED = 1.2
_MOST_DIMENSIONS = 10
_COMPARED_ROWS = 64
_REACH = 2.0


def kin_among(rows: np.ndarray, anomalies: np.ndarray, radius: float) -> np.ndarray:
    """Nearness alone is not enough: among few columns, many ordinary rows are near any anomaly."""
    kin = _crowding(rows, anomalies, radius)
    if np.count_nonzero(~kin) < len(rows) / 4:  # the anomalies are among the bulk of the rows
        kin[:] = False
    others = rows[~kin]
    kin[~kin] = _past_a_gap(_leaning(others, anomalies, others), _leaning(anomalies, anomalies, others))
    return kin


def _crowding(rows: np.ndarray, anomalies: np.ndarray, radius: float) -> np.ndarray:
    """The rows near an anomaly, where those are more than the shell around them would lead one to expect."""
    reaches = _NEAR * np.hypot(np.linalg.norm(anomalies - rows.mean(axis=0), axis=1), radius)
    distances = distances_between(rows, anomalies)
    near = distances < reaches
    inside = np.count_nonzero(near, axis=0)
    variances = rows.var(axis=0) + 1e-12
    dimensions = min(variances.sum() ** 2 / (variances**2).sum(), _MOST_DIMENSIONS)
    expected = (np.count_nonzero(distances < 2 * reaches, axis=0) - inside) / (2**dimensions - 1)
    return near @ (inside > _CROWDED * expected + 2 * np.sqrt(expected))


def _leaning(rows: np.ndarray, anomalies: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """How much nearer, on average, each row is to the anomalies than to the ordinary rows."""
    to_anomalies, to_ordinary = (
        distances_between(rows, to).mean(axis=1) for to in (anomalies, ordinary[:_COMPARED_ROWS])
    )
    return to_ordinary - to_anomalies


def _past_a_gap(values: np.ndarray, of_anomalies: np.ndarray) -> np.ndarray:
    """The values that lie past the end of the others' tail, and at least halfway to the anomalies'."""
    middle, spread = middle_and_spread(values)
    excesses = (values - middle) / spread
    end = 10 * np.log(fence(np.exp(np.clip(excesses / 10, -30, 30)), _REACH))  # a fence takes positive values
    return (excesses > past_the_tail(excesses, max(end, 1))) & (values > (middle + np.median(of_anomalies)) / 2)
