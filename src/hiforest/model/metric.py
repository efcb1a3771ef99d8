"""Learn how much each feature weighs in a distance, and the projection of a wide table."""

import numpy as np

from hiforest.forest.space import PROJECTED, PROJECTION_GRID, Metric, weighted_metric

_FEWEST_PROJECTED, MOST_UNPROJECTED = 16, 64
_NEARLY_NOTHING, _DROP = 0.1, 12
_UNUSUAL_SHAPE = 9  # median gaps
_LEAST_DEPENDENCE = 0.25
_STUDIED_ROWS = 1024
_NOISE_BUDGET = 16  # all the noise columns together weigh as much as this many others
_MOST_CORRELATED = 4096  # the work is quadratic in the columns


def learn_metric(scaled: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> Metric:
    metric = weighted_metric(weights)
    studied = np.clip(scaled[:_STUDIED_ROWS], -100, 100) * metric.weights
    wide = scaled.shape[1] > MOST_UNPROJECTED
    directions = _main_directions(studied, random) if wide else _spanning_directions(studied)
    if not len(directions):
        return metric
    projection = np.zeros((len(directions), PROJECTED), np.float32)  # the last coordinate is the residual
    projection[:, : directions.shape[1]] = directions * _lasting(studied, directions)
    return metric._replace(projection=np.rint(projection * PROJECTION_GRID) / PROJECTION_GRID)


def structure_weights(scaled: np.ndarray) -> np.ndarray:
    """Turn down columns that depend on no other and look like one another, when they are many and some are not so."""
    scaled = scaled[:_STUDIED_ROWS]
    rows, width = scaled.shape
    if not _NOISE_BUDGET < width <= _MOST_CORRELATED:
        return np.ones(width)
    centred = np.clip(scaled, -4, 4)
    centred -= centred.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    correlations = np.abs(centred.T @ centred)
    np.fill_diagonal(correlations, 0)
    # The largest of all pairs of independent columns seldom passes this.
    dependent = correlations.max(axis=1) > max((np.sqrt(4 * np.log(width)) + 1.5) / np.sqrt(rows), _LEAST_DEPENDENCE)
    dense = np.count_nonzero(scaled, axis=0) > rows / 4
    noise = dense & ~dependent
    if np.count_nonzero(noise) > 4 * _NOISE_BUDGET:
        noise[noise] = ~_unusually_shaped(centred[:, noise])
    structured = int(np.count_nonzero(dense & ~noise))
    if not structured or not noise.any():
        return np.ones(width)
    return np.where(noise, np.sqrt(min(1, max(_NOISE_BUDGET, structured) / np.count_nonzero(noise))), 1)


def _unusually_shaped(centred: np.ndarray) -> np.ndarray:
    """Columns whose skew or kurtosis stands far out from the others', as that of a column of clusters does."""
    squares = centred * centred
    shapes = np.array([np.einsum("ij,ij->j", squares, centred), np.einsum("ij,ij->j", squares, squares)])
    gaps = np.abs(shapes - np.median(shapes, axis=1, keepdims=True))
    return np.max(gaps > _UNUSUAL_SHAPE * np.median(gaps, axis=1, keepdims=True), axis=0)


def _main_directions(weighted: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """By a randomised SVD."""
    basis = random.standard_normal((weighted.shape[1], PROJECTED + 8), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(weighted.T @ (weighted @ basis))[0]
    reduced = weighted @ basis
    return basis @ np.linalg.eigh(reduced.T @ reduced)[1][:, :-PROJECTED:-1]


def _spanning_directions(weighted: np.ndarray) -> np.ndarray:
    """The few directions that hold nearly all of a narrow table, or none. Only then does a residual tell anything."""
    dense = int(np.count_nonzero(np.count_nonzero(weighted, axis=0) > len(weighted) / 2))
    if _FEWEST_PROJECTED <= dense <= len(weighted) / 4:
        variances, directions = np.linalg.eigh(weighted.T @ weighted)
        ranks = np.arange(1, dense // 3 + 1)
        drops = variances[-ranks] > _DROP * variances[-ranks - 1]
        if (drops & (np.cumsum(variances)[-ranks - 1] < _NEARLY_NOTHING * variances.sum())).any():
            return directions[:, : -1 - min(dense // 2, PROJECTED - 1) : -1]
    return np.empty((0, 0))


def _lasting(weighted: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Which directions fresh rows will share: not those that chance explains, nor weak ones that a few rows make up."""
    rows, width = weighted.shape
    squares = np.sort((directions.T @ weighted.T) ** 2, axis=1)
    totals, of_few = squares.sum(axis=1), squares[:, -1 - rows // 30 :].sum(axis=1)
    noise = (np.vdot(weighted, weighted) - totals.sum()) / (max(rows - len(totals), 1) * (width - len(totals)))
    by_chance = totals < 1.1 * noise * (np.sqrt(rows) + np.sqrt(width)) ** 2  # the Marchenko-Pastur edge
    return ~by_chance & ((of_few < 0.5 * totals) | (totals > 0.02 * totals.sum()))


def distances_between(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    squares = rows @ (-2 * points.T)
    squares += (rows**2).sum(axis=1)[:, None]
    squares += (points**2).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
