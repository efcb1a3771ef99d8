"""Set the automatic threshold, and the two alarms, from held-out rows."""

import numpy as np

from hiforest.model.labels import Reference
from hiforest.model.scorer import Blend, Ground, Parts, Scorer
from hiforest.model.settings import Settings
from hiforest.model.threshold import fence, past_the_tail, threshold_for_share

# A plain forest's scores crowd toward 1, so its fence stands nearer.
_REACH = {"robust": 2.0, "paper": 1.8, "plain": 1.2}
_ALARM_REACH = 2.0
_FLAGGED_IN_ONE_COLUMN = 0.003
_SPARSE = 0.15
_KEPT_IF_NORMAL = 0.99


def automatic_fence(scores: np.ndarray, settings: Settings) -> float:
    limit = past_the_tail(scores, fence(scores, _REACH[settings.scoring]))
    return max(limit, float(np.quantile(scores, _KEPT_IF_NORMAL))) if settings.novelty else limit


def robust_fence(ground: Ground, blend: Blend, settings: Settings, reference: Reference, held_out: Parts) -> float:
    scores = blend.of(held_out)
    limit = automatic_fence(scores, settings)
    if np.count_nonzero(reference.rows) < 1.5 * len(reference.rows):
        # Where rows vary in about one column, leaves are so narrow that all else is far. The columns' limits judge.
        within = scores[held_out.peak <= max(held_out.peak.min(), 1)]
        limit = max(limit, threshold_for_share(within, _FLAGGED_IN_ONE_COLUMN))
    lone = Parts(np.median(held_out.isolation), _lone_departure(reference, ground), 0, 0)
    return max(limit, float(blend.of(lone)))


def with_alarms(scorer: Scorer, held_out: Parts) -> Scorer:
    scores = scorer.blend.of(held_out)
    ordinary = Parts(*np.array(held_out)[:, scores <= max(scorer.fence, scores.min())])
    residual_gain = 1 / _residual_limit(ordinary) if len(scorer.ground.forest.metric.projection) else 0.0
    return scorer._replace(peak_gain=1 / _peak_limit(ordinary.peak), residual_gain=residual_gain)


def _lone_departure(reference: Reference, ground: Ground) -> float:
    """How far an ordinary value in a mostly constant column takes a row. That alone makes no outlier."""
    rows = reference.rows[:2048]
    counts = np.count_nonzero(rows, axis=0)
    sparse = (counts >= 10) & (counts < _SPARSE * len(rows))
    sizes = np.abs(rows[:, sparse]) * ground.forest.metric.weights[sparse]
    sizes = sizes[sizes > 0]
    return min(4 * float(np.median(sizes)), 1.2 * float(np.quantile(sizes, 0.97))) if len(sizes) else 0.0


def _peak_limit(peaks: np.ndarray) -> float:
    """Limits learnt from few rows are unsure, so there the rows' own peaks have more say."""
    reach = float(np.interp(len(peaks), (200, 1000), (_ALARM_REACH, 0.5)))
    return past_the_tail(peaks, max(fence(peaks, reach), 1))


def _residual_limit(ordinary: Parts) -> float:
    """A residual counts only where it is also large beside the distances."""
    least = max(2 * float(np.median(ordinary.residual)), float(np.median(ordinary.centroid)) / 3, 1)
    return past_the_tail(ordinary.residual, max(fence(ordinary.residual, _ALARM_REACH), least))
