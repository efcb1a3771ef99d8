"""Cluster a file's sample, then stream every row to its cluster. `cluster` and `demo` both run this."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hiforest.analysis.clustering import NO_CLUSTER, Clustering, Recipe, learn_clustering
from hiforest.analysis.contrast import Clusters, contrast
from hiforest.analysis.features import features
from hiforest.analysis.traits import cluster_traits
from hiforest.cli.job import Job
from hiforest.cli.options import FitOptions, ReadOptions
from hiforest.cli.sampled import announce_compiling
from hiforest.cli.summary import write_report
from hiforest.cli.terminal import say, show_table
from hiforest.model.cells import codes
from hiforest.report.tally import Tally
from hiforest.tables.names import find_name
from hiforest.tables.opening import open_table
from hiforest.tables.outputs import Outputs
from hiforest.tables.words import tidy
from hiforest.wording import count, percent, shortened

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
            clustering, found = _cluster_sample(job, recipe, truth)
            label = truth if truth_marks_outliers else job.label
            tally = Tally(job.model, for_report=destinations.report is not None, label=label)
            found = found._replace(sizes=_write_rows(job, clustering, tally, outputs, destinations))
        if destinations.report:
            write_report(outputs.file(destinations.report), job, tally, source, removed=True, clusters=found)
    return job, tally, found


def _cluster_sample(job: Job, recipe: Recipe, truth: str | None) -> tuple[Clustering, Clusters]:
    model, values = job.model, job.sample.values
    flagged = job.with_known(job.sample, model.score(values, job.threads, job.device)) > model.threshold
    points = features(model.columns, values)
    clustering = learn_clustering(points[~flagged], model.columns.bounded, recipe)
    labels = np.where(flagged, NO_CLUSTER, clustering.assign(points))
    classes = None
    if truth:
        positions, names = codes(tidy(job.sample.text(truth)))
        classes = np.where(np.array([bool(name) for name in names])[positions], positions, -1)
    return clustering, Clusters(
        method=_in_words(recipe, clustering),
        sizes={},
        traits=cluster_traits(model.columns, model.typical, values, labels),
        contrast=contrast(clustering, recipe, points, model.columns.bounded, flagged, classes),
        truth=truth,
    )


def _in_words(recipe: Recipe, clustering: Clustering) -> str:
    components = count(len(clustering.reduction.axes), "principal component")
    if recipe.method == "hdbscan":
        return f"HDBSCAN on {components}"
    chosen = "" if recipe.clusters else ", k chosen by silhouette"
    return f"k-means on {components}{chosen}"


def _write_rows(
    job: Job, clustering: Clustering, tally: Tally, outputs: Outputs, destinations: Destinations
) -> dict[int, int]:
    """Give the number of kept rows in each cluster, and last of those in none."""
    added = {"cluster": pa.int64(), "is_outlier": pa.bool_()}
    every_row = outputs.table(destinations.every_row, job.table, added)
    outliers, kept = (
        outputs.table(path, job.table) if path else None for path in (destinations.outliers, destinations.kept)
    )
    sizes: Counter[int] = Counter()
    for batch, scores in job.scored():
        scores = job.with_known(batch, scores)
        flagged = scores > job.model.threshold
        tally.add(batch.values, scores, batch.left_out)
        labels = np.where(flagged, NO_CLUSTER, clustering.assign(features(job.model.columns, batch.values)))
        sizes.update(labels[~flagged].tolist())
        every_row.write(batch, {"cluster": labels, "is_outlier": flagged})
        if outliers:
            outliers.write(batch.take(flagged))
        if kept:
            kept.write(batch.take(~flagged))
    return dict(sorted(sizes.items(), key=lambda size: (size[0] == NO_CLUSTER, size[0])))


def cluster_summary(found: Clusters) -> dict[str, Any]:
    """For --json."""
    return {
        "method": found.method,
        "clusters": [
            {"cluster": label, "rows": rows, "traits": found.traits.get(label)} for label, rows in found.sizes.items()
        ],
        "without_cleaning": found.contrast.without.quality._asdict(),
        "with_cleaning": found.contrast.cleaned.quality._asdict(),
    }


def say_clusters(found: Clusters) -> None:
    say(f"Found {count(found.contrast.cleaned.quality.clusters, 'cluster')} ({found.method}).")
    room = max(shutil.get_terminal_size().columns - 24, 40)
    rows: list[tuple[object, ...]] = [
        (
            label,
            size,
            shortened(found.traits.get(label, "kept, but in no cluster" if label < 0 else ""), room),
        )
        for label, size in found.sizes.items()
    ]
    if rest := list(found.sizes.values())[_CLUSTERS_SHOWN:]:
        rows[_CLUSTERS_SHOWN:] = [("-", sum(rest), count(len(rest), "other cluster"))]
    show_table(["cluster", "rows", "what sets it apart"], rows)


def say_contrast(found: Clusters) -> None:
    without, cleaned = (outcome.quality for outcome in found.contrast)
    say("What cleaning changed:")
    lines = [
        ("clusters", without.clusters, cleaned.clusters),
        ("clusters made mostly of outliers", without.outlier_clusters, cleaned.outlier_clusters),
        ("kept rows in the largest cluster", percent(without.largest_share), percent(cleaned.largest_share)),
        ("separation (silhouette, 1 is best)", _figure(without.silhouette), _figure(cleaned.silhouette)),
    ]
    if found.truth:
        name = f"agreement with {shortened(found.truth, 30)!r} (1 is best)"
        lines.append((name, _figure(without.agreement), _figure(cleaned.agreement)))
    show_table(["", "without cleaning", "with cleaning"], lines)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:z.2f}"
