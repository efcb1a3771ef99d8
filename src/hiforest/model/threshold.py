"""Where ordinary values end."""

import numpy as np

_ALWAYS_ORDINARY = 0.75
_POWER = 0.25
_TAIL_LEFT = 0.004


def threshold_for_share(scores: np.ndarray, share: float) -> float:
    """The threshold above which lies the share of scores nearest to `share`. Tied scores get one verdict."""
    wanted = round(share * len(scores))
    place = max(len(scores) - 1 - wanted, 0)
    tied = np.partition(scores, place)[place]
    lower, higher = scores[scores < tied], scores[scores > tied]
    # Midway between two scores, where no back end's rounding can turn a verdict.
    if len(lower) and len(scores) - len(lower) - wanted < wanted - len(higher):
        return float(lower.max() + tied) / 2
    return float(tied + higher.min()) / 2 if len(higher) else float(tied + 1e-4 * abs(tied))


def thinned(values: np.ndarray) -> np.ndarray:
    """The values in order, with few copies of each, so that a block of identical rows cannot shrink a spread."""
    ordered = np.sort(values)
    copies = 1 + np.count_nonzero(np.diff(ordered)) // 50
    return np.concatenate([ordered[:copies], ordered[copies:][ordered[copies:] > ordered[:-copies]]])


def middle_and_spread(values: np.ndarray) -> tuple[float, float]:
    """Both hold with a fifth of the values far out. The spread is positive."""
    ordered = thinned(values)
    low, middle, high = ordered[(np.array([0.1, 0.5, 0.75]) * (len(ordered) - 1)).round().astype(int)]
    return float(middle), max(float(high - low), 1e-3 * abs(float(middle))) or 1.0


def fence(values: np.ndarray, reach: float) -> float:
    """The end of the ordinary values among `values`, which are not negative.

    Start from the lowest three quarters. Put the fence `reach` times their upper spread past their 90th percentile,
    take in what lies within it, and repeat. A tail draws the fence outward; a gap stops it.
    """
    ordered = thinned(values).astype(np.float64) ** _POWER
    reach *= 1 + 6 / len(ordered) ** 0.75  # the quantiles of a few values are unsure
    kept, inside = 0, int(np.ceil(_ALWAYS_ORDINARY * len(ordered)))
    limit = 0.0
    while inside > kept:
        kept = inside
        middle, high = ordered[(kept - 1) // 2], ordered[int(np.ceil(0.9 * (kept - 1)))]
        limit = max(limit, high + reach * (high - middle), ordered[kept - 1])
        inside = int(np.searchsorted(ordered, limit, side="right"))
    place = int(np.ceil(_ALWAYS_ORDINARY * len(values))) - 1
    # The margin is for rounding, here and in other back ends.
    return max(float(limit) ** (1 / _POWER), float(np.partition(values, place)[place])) * (1 + 1e-4)


def past_the_tail(values: np.ndarray, limit: float) -> float:
    """Move a limit outward while the values around it keep thinning, as a tail does and scattered outliers do not."""
    ordered = thinned(values)
    middle = float(ordered[len(ordered) // 2])
    for _ in range(16 if limit > middle else 0):
        edges = middle + (limit - middle) * np.array([0.5, 1, 2, 4])
        before, here, after = np.diff(np.searchsorted(ordered, edges, side="right"))
        thins = here <= before + before**0.5 and after <= min(here + here**0.5, before / 2 + before**0.5)
        if not thins or here <= max(_TAIL_LEFT * len(ordered), 1):
            break
        limit = middle + (limit - middle) * 2**0.5
    return limit


def p_values(calibration: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Conformal p-values, from the sorted scores of held-out rows."""
    return (1 + len(calibration) - np.searchsorted(calibration, scores)) / (1 + len(calibration))
