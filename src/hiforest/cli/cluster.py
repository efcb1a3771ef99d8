"""`hiforest cluster`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from hiforest.cli.options import (
    Device,
    FitOptions,
    Input,
    Json,
    Outliers,
    Output,
    ReadOptions,
    Report,
    parse_share,
)

Method = Annotated[
    Literal["kmeans", "hdbscan"],
    Option(case_sensitive=False, help="hdbscan follows any shape, and leaves rows between clusters in none."),
]
ClusterCount = Annotated[
    int | None,
    Option("--clusters", "-k", metavar="N", min=1, max=1000, help="For k-means; chosen if not given."),
]
MinClusterShare = Annotated[
    str | None,
    Option(metavar="SHARE", help="For hdbscan: the smallest cluster, about 1% of the rows if not given."),
]
Components = Annotated[int, Option(metavar="N", min=1, help="The most principal components to cluster on.")]
Truth = Annotated[
    str | None, Option(metavar="COLUMN", help="Known classes to check the clusters against. Never a feature.")
]


def cluster(
    source: Input,
    reading: ReadOptions,
    fitting: FitOptions,
    output: Output = Path("-"),
    method: Method = "kmeans",
    clusters: ClusterCount = None,
    min_cluster_share: MinClusterShare = None,
    components: Components = 20,
    truth: Truth = None,
    outliers: Outliers = None,
    report: Report = None,
    as_json: Json = False,
    device: Device = "cpu",
) -> None:
    """Set the outliers aside, reduce the rest with PCA, and cluster them.

    Every row is written, with `cluster` and `is_outlier` added. Clusters count from 0, largest first, and an
    outlier's is -1. The report shows the clusters with and without cleaning.

    \b
    Examples:
      hiforest cluster features.csv -o clusters.csv --report report.html
      hiforest cluster digits.csv -o clusters.csv -k 10 --truth class
      hiforest cluster trips.parquet -o clusters.parquet --method hdbscan --ignore vendor
    """
    from hiforest.analysis.clustering import Recipe
    from hiforest.cli.cluster_job import (
        Destinations,
        cluster_file,
        cluster_summary,
        say_clusters,
        say_contrast,
    )
    from hiforest.cli.summary import check_json, say_written, summarise
    from hiforest.tables.opening import STANDARD_STREAM

    check_json(as_json, output, outliers)
    if output == STANDARD_STREAM and sys.stdout.isatty():
        raise ValueError("name a file for the rows, as in -o clusters.csv")
    if method == "hdbscan" and clusters is not None:
        raise ValueError("hdbscan finds the number of clusters itself; steer it with --min-cluster-share")
    recipe = Recipe(method, clusters, components=components, seed=fitting.seed)
    if min_cluster_share is not None:
        if method != "hdbscan":
            raise ValueError("--min-cluster-share goes with --method hdbscan")
        recipe = recipe._replace(min_cluster_share=parse_share(min_cluster_share, "--min-cluster-share", 0.5))
    job, tally, found = cluster_file(
        source, reading, fitting, recipe, Destinations(output, outliers, report), truth, device
    )
    summarise(job, tally, source, "Set aside", as_json, cluster_summary(found))
    if not as_json:
        say_clusters(found)
        say_contrast(found)
        say_written(output, outliers, report)
