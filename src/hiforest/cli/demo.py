"""`hiforest demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

from hiforest.cli.options import FitOptions, Json, ReadOptions, Seed

if TYPE_CHECKING:
    from hiforest.datasets import Dataset

FOLDER = Path("hiforest-demo")
CORRUPTED = "corrupted"


def demo(seed: Seed = 0, as_json: Json = False) -> None:
    """Try it on built-in data: find the outliers, cluster with and without them, and write the report.

    The data is five clusters of extracted features, with 3% of the rows corrupted. All files go into the
    folder hiforest-demo.

    \b
    Examples:
      hiforest demo
    """
    from hiforest.analysis.clustering import Recipe
    from hiforest.cli.cluster_job import Destinations, cluster_file, cluster_summary, say_contrast
    from hiforest.cli.summary import summarise
    from hiforest.cli.terminal import say
    from hiforest.datasets import make_features
    from hiforest.wording import count

    source, data = FOLDER / "data.csv", make_features(random_state=seed)
    written = Destinations(*(FOLDER / name for name in ("clusters.csv", "outliers.csv", "report.html", "clean.csv")))
    FOLDER.mkdir(exist_ok=True)
    _write(data, source)
    corrupted = int(data.is_outlier.sum())
    if not as_json:
        say(f"Made {source}: {len(data.X):,} rows of {data.X.shape[1]} features in five clusters.")
        say(f"{corrupted} rows are corrupted, by a spike, a wrong gain or noise.")
    job, tally, found = cluster_file(
        source,
        ReadOptions(),
        FitOptions(seed=seed),
        Recipe(seed=seed),
        written,
        "truth",
        truth_marks_outliers=True,
    )
    caught = sum(group.removed for group in tally.groups() if group[:2] == ("truth", CORRUPTED))
    lost = tally.flagged - caught
    if as_json:
        checked = {"corrupted": corrupted, "corrupted_found": caught, "good_rows_lost": lost}
        summarise(job, tally, source, "Removed", as_json, cluster_summary(found) | checked)
        return
    say()
    verdict = f"{caught} of the corrupted rows and {count(lost, 'good row')}"
    say(f"Removed {count(tally.flagged, 'outlier')}: {verdict}. Some of the reasons:")
    for example in sorted((cause.example for cause in tally.causes()), key=len)[:3]:
        say(f"  {example}")
    say()
    say_contrast(found)
    say()
    say(f"Open {written.report} in a browser to see why; the tables are beside it.")
    say("Then try your own:")
    say("  hiforest clean yours.csv -o clean.csv --report report.html")


def _write(data: "Dataset", path: Path) -> None:
    import pyarrow as pa

    from hiforest.tables.outputs import Outputs

    columns = {
        "id": range(1, len(data.X) + 1),
        **{f"feature_{place:02}": column.round(3) for place, column in enumerate(data.X.T, start=1)},
        "truth": [CORRUPTED if label < 0 else "ABCDE"[label] for label in data.labels],
    }
    table = pa.table(columns)
    with Outputs() as outputs:
        outputs.table(path, table.schema).write(table)
