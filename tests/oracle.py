"""The method in slow, plain Python. It judges every back end on the same trees, and shares no formula with them."""

import math

import numpy as np


def scaled_cells(features, scaling):
    """Float32 rows, padded with zeros to the scaling's width."""
    cells = np.zeros((len(features), len(scaling.centre)))
    cells[:, : features.shape[1]] = features
    with np.errstate(over="ignore"):
        cells = np.clip((cells - scaling.centre) * scaling.gain, -(2.0**50), 2.0**50).astype(np.float32)
    if len(scaling.bends):
        root = np.sqrt(1 + cells * np.where(cells < 0, *scaling.bends))
        cells = 4 * cells / ((1 + root) * (1 + np.sqrt(root)))
    return cells


def coordinates(features, scaling, metric):
    weighted = scaled_cells(features, scaling) * metric.weights
    if not len(metric.projection):
        return weighted
    rounded = np.rint(weighted.astype(np.float64) * 32) / 32
    projected = np.rint(rounded @ metric.projection.astype(np.float64) * 32) / 32
    left_over = (rounded**2).sum(axis=1) - (projected**2).sum(axis=1)
    projected[:, -1] = np.sqrt(np.maximum(left_over, 0))
    return projected.astype(np.float32)


def descend(points, forest, tree):
    """Yield (node, depth, positions of the points that reach it) for each node, parents first and left to right."""
    nodes = forest.nodes[2 * forest.starts[tree] :]
    pending = [(0, 0, np.arange(len(points)))]
    while pending:
        node, depth, reaching = pending.pop()
        yield nodes[node], depth, reaching
        column, threshold, left, _ = nodes[node]
        if left != node:
            smaller = points[reaching, column] < threshold.view(np.float32)
            pending += [(left + 1, depth + 1, reaching[~smaller]), (left, depth + 1, reaching[smaller])]


def is_leaf(node):
    return node[1].view(np.float32) == np.inf


def leaves(points, forest):
    """Trees x points: the leaves reached, numbered through the whole forest."""
    reached = np.full((forest.tree_count, len(points)), -1)
    for tree in range(forest.tree_count):
        for node, _, reaching in descend(points, forest, tree):
            if is_leaf(node):
                reached[tree, reaching] = forest.starts[tree] + node[3]
    return reached


def sums(features, scaling, forest):
    """What a back end measures, by row: total path, total distance, least distance, peak cell and residual."""
    points = coordinates(features, scaling, forest.metric)
    reached = leaves(points, forest)
    total, least = np.zeros(len(points)), np.full(len(points), np.inf)
    for leaf in reached if forest.centroids.size else ():
        distances = np.linalg.norm(points.astype(np.float64) - forest.centroids[leaf], axis=1)
        distances *= forest.factors[leaf] if len(forest.factors) else 1
        total, least = total + distances, np.minimum(least, distances)
    paths = forest.paths[reached].sum(axis=0, dtype=np.float64)
    cells = scaled_cells(features, scaling)
    peaks = (cells * np.where(cells < 0, *forest.metric.alarms)).max(axis=1)
    return np.array([paths, total, least, peaks, points[:, -1] if len(forest.metric.projection) else 0 * paths])


def measure(features, scaling):
    """The oracle as a back end, for `Scorer.score`. No cell may be missing."""
    return lambda forest, needed=None: sums(features, scaling, forest)


def average_path(rows):
    return 2 * math.fsum(1 / k for k in range(1, rows)) - 2 * (rows - 1) / rows


def published_scores(points, forest, training, anomalies):
    """The paper's isolation, centroid and supervised scores, for trees that were each grown on all of `training`.

    Only the splits come from the forest. Depths, leaf sizes and centroids are worked out afresh.
    """
    paths, to_normal, to_anomalous = np.full((3, forest.tree_count, len(points)), np.nan)
    for tree in range(forest.tree_count):
        routes = zip(*(descend(rows, forest, tree) for rows in (points, training, anomalies)), strict=True)
        for (node, depth, scored), (_, _, members), (_, _, known) in routes:
            if not is_leaf(node):
                continue
            paths[tree, scored] = depth + average_path(len(members))
            to_normal[tree, scored] = np.linalg.norm(points[scored] - training[members].mean(axis=0), axis=1)
            if len(known):
                to_anomalous[tree, scored] = np.linalg.norm(points[scored] - anomalies[known].mean(axis=0), axis=1)
    centroid = to_normal.mean(axis=0)
    anomalous = np.nansum(to_anomalous, axis=0) / np.maximum(np.isfinite(to_anomalous).sum(axis=0), 1)
    supervised = np.divide(centroid, anomalous, out=np.zeros(len(points)), where=anomalous > 0)
    return 2 ** (-paths.mean(axis=0) / average_path(len(training))), centroid, supervised
