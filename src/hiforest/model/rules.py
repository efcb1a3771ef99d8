"""Weigh the terms that speak for an anomaly into a few rules, and set how far those reach into the ordinary rows."""

import numpy as np

from hiforest.model.scorer import NearAnomalies, Terms
from hiforest.model.settings import Settings
from hiforest.model.threshold import middle_and_spread

_TAIL, _LEAST_TAIL = 0.995, 0.3
_ODDNESS = 0.5  # in the rule for known kinds
_ISOLATION, _CONTRAST, _LEAD = 0.5, 0.1, 1.1  # in the rule for other kinds
_LEAST_MATCH = 0.25
_COPY = 1.8  # a match this good is an outlier, whatever else holds
_MARGIN = 0.6  # of the way from the ordinary rows to the nearest known anomaly
_FALSE_ALARMS, _FEWEST_FALSE_ALARMS = 0.01, 0.005
_UNSURE_ROWS = 20  # the tail of few rows is unsure
_DESCENT = (0.5, 2.0)  # from no trust to full trust


def with_rules(
    near: NearAnomalies, ordinary: Terms, anomalies: Terms, flagged: float, settings: Settings
) -> NearAnomalies:
    """`flagged` is the share of the training rows that are outliers without labels."""
    rows, known = (np.array([*terms, np.ones(len(terms.match))]) for terms in (ordinary, anomalies))
    oddness, isolation, contrast, match, one = np.eye(len(rows))
    oddness, isolation, contrast = (term / middle_and_spread(term @ rows)[1] for term in (oddness, isolation, contrast))

    def scaled(rule: np.ndarray) -> np.ndarray:
        """0 for a typical row and 1 in the ordinary rows' tail, so that the rules share the false alarms."""
        middle, tail = np.quantile(rule @ rows, [0.5, _TAIL])
        return (rule - middle * one) / max(tail - middle, _LEAST_TAIL)

    # Attacks tend to differ in many columns at once, which isolation sees better than a distance does.
    odd = (1 - _ISOLATION) * oddness + _ISOLATION * isolation if settings.alpha1 == "auto" else oddness
    # The odder the known anomalies are, the more oddness is trusted with the kinds that have no label.
    trust = float(np.clip(np.median(scaled(odd) @ known), 0, 1))
    if settings.alpha2 == "auto":
        rules = [scaled(contrast + _ODDNESS * trust * oddness)]
        rules += [_LEAD * trust * scaled(odd + _CONTRAST * contrast)] if trust else []
    else:
        rules = [scaled(float(settings.alpha2) * oddness + (1 - float(settings.alpha2)) * contrast)]
    nearest = (np.array(rules) @ known).max(axis=0).min()
    if settings.alpha2 != 1:
        rules.append(match / max(np.quantile(match @ rows, _TAIL), _LEAST_MATCH))
    share = max((_FALSE_ALARMS - flagged) * settings.novelty, _FEWEST_FALSE_ALARMS)
    limit = max(_MARGIN * nearest, _passed_by((np.array(rules) @ rows).max(axis=0), share))
    rules = [rule / limit - one for rule in rules]
    if settings.alpha2 != 1:
        rules[-1] = np.maximum(rules[-1], match / _COPY - one)
    descent = np.interp(trust**2, (0, 1), _DESCENT) * np.log(max(near.threshold, 1.1))
    return near._replace(rules=tuple(tuple(rule.tolist()) for rule in rules), descent=float(descent))


def _passed_by(values: np.ndarray, share: float) -> float:
    """A positive limit that at most about this share of fresh values will pass."""
    place = max(int(share * (len(values) + 1)), 1)
    return max(float(np.sort(values)[-place]), 0.1) * (1.001 + _UNSURE_ROWS / len(values))
