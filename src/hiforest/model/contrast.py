"""A discriminant between known anomalies and ordinary rows: logistic regression on the distances to some of each."""

from typing import NamedTuple

import numpy as np

from hiforest.model.metric import distances_between

_LANDMARKS, _BORDER_LANDMARKS = 32, 32
_SMOOTHING = 0.003
_ORDINARY_WEIGHT = 3.0
_SUSPECT_SHARE = 0.02
_STEPS = 5


class Contrast(NamedTuple):
    points: np.ndarray
    factors: np.ndarray  # on the distances to the points; they sum to 0, so the discriminant levels off far out
    flattery: np.ndarray  # for each ordinary row, how much higher it would stand had the fit not seen it


def learn_contrast(landmarks: np.ndarray, anomalies: np.ndarray, ordinary: np.ndarray, *, trusted: bool) -> Contrast:
    """All rows here are weighted. The `landmarks` are those of the anomalies that become points.

    A first fit finds the ordinary rows that are most like the anomalies, and a second draws the border past them.
    Unless the ordinary rows are `trusted`, the very likest may be anomalies without a label, and are left out.
    """
    points = np.vstack([landmarks, ordinary[:_LANDMARKS]])
    between = distances_between(points, points)
    # Far anomalies beside near identical ordinary rows would leave the equations singular.
    unit = max(np.median(between[len(landmarks) :, len(landmarks) :]), between.max() / 100) or 1.0
    factors, flattery = _fitted(points, anomalies, ordinary, unit)
    likest = np.argsort(-(distances_between(ordinary, points) @ factors + flattery), stable=True)
    likest = likest[0 if trusted else int(_SUSPECT_SHARE * len(likest)) :]
    points = np.vstack([points, ordinary[likest[likest >= _LANDMARKS][: 2 * _BORDER_LANDMARKS : 2]]])
    flattery = np.zeros(len(ordinary))
    factors, flattery[likest] = _fitted(points, anomalies, ordinary[likest], unit)
    return Contrast(points, factors, flattery)


def _fitted(
    points: np.ndarray, anomalies: np.ndarray, ordinary: np.ndarray, unit: float
) -> tuple[np.ndarray, np.ndarray]:
    """The factors by Newton's method, and the flattery from each row's leverage."""
    distances = distances_between(np.vstack([points, anomalies, ordinary]), points) / unit
    of_points, of_rows = np.split(distances - distances.mean(axis=1, keepdims=True), [len(points)])
    features = np.column_stack([of_rows, np.ones(len(of_rows))])
    is_anomaly = np.arange(len(features)) < len(anomalies)
    weights = np.where(is_anomaly, 1 / len(anomalies), _ORDINARY_WEIGHT / len(ordinary))
    roughness = _SMOOTHING * (np.pad(of_points.mean(axis=0) - of_points, (0, 1)) + 1e-4 * np.eye(len(points) + 1))
    factors = np.zeros(len(roughness))
    for _ in range(_STEPS):
        chances = (1 + np.tanh(features @ factors / 2)) / 2
        spread = features * np.sqrt(weights * chances * (1 - chances))[:, None]
        inverse = np.linalg.inv(spread.T @ spread + roughness)
        factors += inverse @ ((weights * (is_anomaly - chances)) @ features - roughness @ factors)
    pulls = weights * chances * np.einsum("ij,ij->i", features @ inverse, features)
    flattery = pulls / np.maximum(1 - pulls * (1 - chances), 0.05)
    return (factors[:-1] - factors[:-1].mean()) / unit, flattery[len(anomalies) :]
