"""Cluster a file's sample, then stream every row to its cluster. `cluster` and `demo` both run this."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hiforest.analysis.clustering import NO_CLUSTER, Clustering, Recipe, learn_clustering
from hiforest.analysis.contrast import contrast
from hiforest.analysis.traits import cluster_traits
from hiforest.cli.job import Job
from hiforest.cli.options import FitOptions, ReadOptions
from hiforest.cli.sampled import announce_compiling
from hiforest.cli.summary import write_report
from hiforest.cli.terminal import progress, say, show_table
from hiforest.model.cells import codes
from hiforest.report.clusters import Clusters
from hiforest.report.tally import Tally
from hiforest.tables.names import find_name
from hiforest.tables.opening import open_table
from hiforest.tables.outputs import Outputs
from hiforest.tables.words import tidy
from hiforest.wording import count

_CLUSTERS_SHOWN = 15


class Destinations(NamedTuple):
    every_row: Path
    outliers: Path | None = None
    report: Path | None = None
    kept: Path | None = None


def cluster_file(
    source: Path,
    reading: ReadOptions,
    fitting: FitOptions,
    recipe: Recipe,
    destinations: Destinations,
    truth: str | None = None,
    device: str = "cpu",
    truth_marks_outliers: bool = False,
) -> tuple[Job, Tally, Clusters]:
    announce_compiling()
    fitting.settings()
    with Outputs(source) as outputs:
        outputs.reserve(*destinations)
        with open_table(source, reading) as table:
            if truth:
                truth = find_name(truth, table.names, "--truth")
                reading = replace(reading, ignore=[*reading.ignore, truth])
            job = Job(table, reading, fitting, device)
            job.readings = [replace(each, why="--truth") if each.column == truth else each for each in job.readings]
            found = _cluster_sample(job, recipe, truth)
            label = truth if truth_marks_outliers else job.label
            tally = Tally(job.model, for_report=destinations.report is not None, label=label)
            found = found._replace(sizes=_write_rows(job, found.clustering, tally, outputs, destinations))
        if destinations.report:
            write_report(outputs.file(destinations.report), job, tally, source, removed=True, clusters=found)
    return job, tally, found


def _cluster_sample(job: Job, recipe: Recipe, truth: str | None) -> Clusters:
    model, values, columns = job.model, job.sample.values, job.model.columns
    flagged = job.with_known(job.sample, model.score(values, job.threads, job.device)) > model.threshold
    points, classes = columns.matrix(values), None
    if truth:
        positions, names = codes(tidy(job.sample.text(truth)))
        classes = np.where(np.array([bool(name) for name in names])[positions], positions, -1)
    with progress("Clustering, with and without the outliers", 2 * len(points)) as advance:
        clustering = learn_clustering(points[~flagged], columns, recipe)
        advance(len(points))
        compared = contrast(clustering, recipe, points, columns, flagged, classes)
    traits = cluster_traits(columns, model.typical, values, compared.cleaned.labels)
    return Clusters(columns, recipe, clustering, compared, {}, traits, truth)


def _write_rows(
    job: Job, clustering: Clustering, tally: Tally, outputs: Outputs, destinations: Destinations
) -> dict[int, int]:
    """Give the number of kept rows in each cluster, and last of those in none."""
    added = {"cluster": pa.int64(), "is_outlier": pa.bool_()}
    every_row = outputs.table(destinations.every_row, job.table, added)
    outliers, kept = (
        outputs.table(path, job.table) if path else None for path in (destinations.outliers, destinations.kept)
    )
    sizes = np.zeros(clustering.n_clusters + 1, np.int64)
    for batch, scores in job.scored():
        scores = job.with_known(batch, scores)
        flagged = scores > job.model.threshold
        tally.add(batch.values, scores, batch.left_out)
        labels = np.where(flagged, NO_CLUSTER, clustering.assign(job.model.columns.matrix(batch.values)))
        sizes += np.bincount(labels[~flagged] % len(sizes), minlength=len(sizes))
        every_row.write(batch, {"cluster": labels, "is_outlier": flagged})
        if outliers:
            outliers.write(batch.take(flagged))
        if kept:
            kept.write(batch.take(~flagged))
    numbers = [*range(clustering.n_clusters), NO_CLUSTER]
    return {number: size for number, size in zip(numbers, sizes.tolist(), strict=True) if size}


def cluster_summary(found: Clusters) -> dict[str, Any]:
    """For --json."""
    return {
        "method": found.method(),
        "clusters": [
            {"cluster": label, "rows": rows, "traits": found.trait(label)} for label, rows in found.sizes.items()
        ],
        "without_cleaning": found.contrast.without.quality._asdict(),
        "with_cleaning": found.contrast.cleaned.quality._asdict(),
        "moved_share": found.contrast.moved_share,
    }


def say_clusters(found: Clusters) -> None:
    say(f"Found {count(found.clustering.n_clusters, 'cluster')} ({found.method()}).")
    rows: list[tuple[object, ...]] = [(label, size, found.trait(label)) for label, size in found.sizes.items()]
    if rest := list(found.sizes.values())[_CLUSTERS_SHOWN:]:
        rows[_CLUSTERS_SHOWN:] = [("-", sum(rest), count(len(rest), "other cluster"))]
    show_table(["cluster", "rows", "what sets it apart"], rows)


def say_contrast(found: Clusters) -> None:
    say(found.verdict())
    show_table(["", *found.outcomes()], found.figures())
